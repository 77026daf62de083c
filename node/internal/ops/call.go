// Package ops says what an operation is, and serves operations over HTTP, for the
// command line and the console alike. Package api declares the node's.
//
// A request is POST /v1/NAME with a JSON object, followed by raw input for the
// operations that take any. The response is one JSON object a line, or raw
// bytes. An error before the first byte is a status of 400 and {"error"}; a
// later one is the same object in the Outcome trailer. That is how the command
// line and the console call. Other programs use the form under [PublicPrefix].
package ops

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"idrelay/node"
)

const (
	// Prefix is the path that every operation is under.
	Prefix = "/v1/"
	// Trailer carries the Outcome of a response that had already begun.
	Trailer = "Outcome"

	progressSpacing = 100 * time.Millisecond
)

// An Outcome is how an operation ended.
type Outcome struct {
	Error string `json:"error,omitempty"`
	// Result is set by an operation whose output is raw bytes.
	Result json.RawMessage `json:"result,omitempty"`
}

// Progress is a line that reports on a long operation, between its results.
type Progress struct {
	Progress struct {
		Done  uint64 `json:"done"`
		Total uint64 `json:"total"`
	} `json:"progress"`
}

// A response is the HTTP one that a call writes to, if it has one.
type response interface {
	io.Writer
	begin() error
	begun() bool
	finish() (began bool)
}

// A Call is one operation under way.
type Call struct {
	context.Context
	Env
	// Input is what follows the request's JSON.
	Input *bufio.Reader
	// GroupName is the group that the caller chose, if any.
	GroupName string
	// Group is the group to act on. It is nil in a NodeWide operation.
	Group *node.Group

	// public is set under PublicPrefix, where an item is a line and there is no progress.
	public   bool
	outcome  Outcome
	reported time.Time
	out      response
	encoder  *json.Encoder
	draining sync.WaitGroup
}

// Emit sends one line. A handler calls it only for the types that its Spec lists under Also.
func (c *Call) Emit(result any) error { return c.encoder.Encode(result) }

// Begin tells the client that an operation which may be silent for long is under way.
func (c *Call) Begin() error {
	if c.public {
		return c.out.begin()
	}
	return c.Emit(Progress{})
}

// Progress is a node.Progress that tells the client, though not too often.
func (c *Call) Progress(done, total uint64) {
	if !c.public && time.Since(c.reported) >= progressSpacing {
		c.reported = time.Now()
		var p Progress
		p.Progress.Done, p.Progress.Total = done, total
		_ = c.Emit(p) // the call's context ends if the client has gone
	}
}
