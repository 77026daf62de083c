// Package api declares each operation that a running node offers, as one value: its route, the types
// of its arguments and results, and its handler. The control socket serves them all, the console those
// that are marked for it, and [idrelay/node/control.Start] calls one.
//
// The files that are not built for js hold what a browser has no use for, and should not download.
//
// It is outside an internal folder only so that the command line can import it. Its
// names mirror the routes and their JSON, and export nothing else. Apps use [idrelay/node].
package api

import (
	"cmp"
	"slices"

	"idrelay/node/internal/ops"
)

type (
	// An Op is an operation that takes an A and gives results of type R. Its method Spec describes it.
	Op[A, R any] = ops.Op[A, R]
	// A Spec has an operation's Name, Doc, Args, Result, Input, Output and more, for code that handles any.
	Spec = ops.Spec
	// None is the arguments of an operation that has none.
	None struct{}
)

// declared is complete once the package has been initialised.
var declared []Spec

func declare[A, R any](op Op[A, R]) Op[A, R] {
	declared = append(declared, op.Spec())
	return op
}

// All returns every operation, by name.
func All() []Spec {
	return slices.SortedFunc(slices.Values(declared), func(a, b Spec) int { return cmp.Compare(a.Name, b.Name) })
}
