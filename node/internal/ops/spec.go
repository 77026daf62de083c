package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
)

// A Spec says all about an operation that a client or a document needs to know.
type Spec struct {
	// Name is the route, under /v1/, and Doc says in a line what the operation does.
	Name, Doc string
	// NodeWide is set if it needs no group. Any other acts on the group that the request names, or the only one.
	NodeWide bool
	// Console is set if the web console may call it.
	Console bool
	// Input is what follows the arguments, if anything.
	Input Input
	// Line is the type of each line of a JSONInput.
	Line reflect.Type
	// Stay is how long a call may last.
	Stay Stay
	// Also holds the types of any lines, other than progress, that can come among the results.
	Also []reflect.Type

	// Args, Result and Output follow from the handler.
	Args, Result reflect.Type
	Output       Output

	serve func(*Call, json.RawMessage) error
}

// An Input is the form of the bytes that an operation reads.
type Input string

// The inputs.
const (
	NoInput Input = ""
	// RawInput is any bytes, up to the end of the request.
	RawInput Input = "raw"
	// ItemInput is any number of items, each after its length as a uvarint, or under PublicPrefix each on a line.
	ItemInput Input = "items"
	// JSONInput is any number of lines, each a JSON object.
	JSONInput Input = "json"
)

// An Output is the form of an operation's answer.
type Output string

// The outputs.
const (
	// OneResult is one line of JSON, and ManyResults is any number of them.
	OneResult   Output = "one"
	ManyResults Output = "many"
	// RawOutput is any bytes. The result follows them, in the trailer.
	RawOutput Output = "raw"
)

// A Stay says how long a call may hold its connection, and so how early it is refused when they run short.
type Stay string

// The stays.
const (
	// Task ends by itself, or with its input.
	Task Stay = ""
	// Glance must answer when nothing else does.
	Glance Stay = "glance"
	// Follower goes on until its client leaves. A request that sets "follow" is one too.
	Follower Stay = "follower"
)

// An Op is an operation that takes an A and gives results of type R.
type Op[A, R any] struct{ spec *Spec }

// Spec describes the operation.
func (op Op[A, R]) Spec() Spec { return *op.spec }

func newOp[A, R any](spec Spec, output Output, handle func(*Call, A) error) Op[A, R] {
	spec.Args, spec.Result, spec.Output = reflect.TypeFor[A](), reflect.TypeFor[R](), output
	spec.serve = func(c *Call, raw json.RawMessage) (err error) {
		var args A
		if err = readable(json.Unmarshal(raw, &args)); err == nil && !spec.NodeWide {
			c.Group, err = c.Node.Group(c.GroupName)
		}
		if err != nil {
			return err
		}
		return handle(c, args)
	}
	return Op[A, R]{&spec}
}

// One makes an operation with one result.
func One[A, R any](spec Spec, handle func(*Call, A) (R, error)) Op[A, R] {
	return newOp[A, R](spec, OneResult, func(c *Call, args A) error {
		result, err := handle(c, args)
		if err != nil {
			return err
		}
		return c.Emit(result)
	})
}

// Stream makes an operation that sends its results as they come.
func Stream[A, R any](spec Spec, handle func(c *Call, args A, emit func(R) error) error) Op[A, R] {
	return newOp[A, R](spec, ManyResults, func(c *Call, args A) error {
		return handle(c, args, func(result R) error { return c.Emit(result) })
	})
}

// List makes an operation that has all its results at once.
func List[A, R any](spec Spec, handle func(*Call, A) ([]R, error)) Op[A, R] {
	return Stream(spec, func(c *Call, args A, emit func(R) error) error {
		results, err := handle(c, args)
		for i := 0; i < len(results) && err == nil; i++ {
			err = emit(results[i])
		}
		return err
	})
}

// Raw makes an operation that writes bytes, and then has one result.
func Raw[A, R any](spec Spec, handle func(*Call, A, io.Writer) (R, error)) Op[A, R] {
	return newOp[A, R](spec, RawOutput, func(c *Call, args A) error {
		result, err := handle(c, args, c.out)
		if err == nil {
			c.outcome.Result, err = json.Marshal(result)
		}
		return err
	})
}

// readable says which argument does not fit, without the names of Go's types.
func readable(err error) error {
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be the %.80s that was given", misfit.Field, misfit.Value)
	}
	return err
}
