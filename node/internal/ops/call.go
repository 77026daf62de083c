// Package ops serves a node's API as operations over HTTP, for the command
// line and the console alike.
//
// A request is POST /v1/NAME with a JSON object, followed by raw input for the
// operations that take any. The response is one JSON object a line, or raw
// bytes. An error before the first byte is a status of 400 and {"error"}; a
// later one is the same object in the Outcome trailer.
package ops

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"idrelay/node"
)

const (
	// Prefix is the path that every operation is under.
	Prefix = "/v1/"
	// Trailer carries the Outcome of a response that had already begun.
	Trailer = "Outcome"

	// maxRequest holds the 64 KiB of text around a ticket, even if JSON escapes every byte.
	maxRequest      = 512 << 10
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

// A Call is one operation under way.
type Call struct {
	context.Context
	Node *node.Node
	// Input is what follows the request's JSON.
	Input *bufio.Reader
	// GroupName is the group that the caller chose, if any.
	GroupName string

	outcome  Outcome
	reported time.Time
	out      *output
	encoder  *json.Encoder
}

// Group returns the group that the request names, or the only one.
func (c *Call) Group() (*node.Group, error) { return c.Node.Group(c.GroupName) }

// Emit sends one result.
func (c *Call) Emit(result any) error { return c.encoder.Encode(result) }

// Begin tells the client that an operation which may be silent for long is under way.
func (c *Call) Begin() error { return c.Emit(Progress{}) }

// Write sends raw bytes.
func (c *Call) Write(p []byte) (int, error) { return c.out.Write(p) }

// Conclude sets the result of an operation that has written raw bytes.
func (c *Call) Conclude(result any) (err error) {
	c.outcome.Result, err = json.Marshal(result)
	return err
}

// Progress is a node.Progress that tells the client, though not too often.
func (c *Call) Progress(done, total uint64) {
	if time.Since(c.reported) >= progressSpacing {
		c.reported = time.Now()
		var p Progress
		p.Progress.Done, p.Progress.Total = done, total
		_ = c.Emit(p) // the call's context ends if the client has gone
	}
}

// A Mux routes requests to operations.
type Mux struct {
	// Admit, if set, may refuse a call. It hears of the end of one that it let in.
	Admit func(Stay) (leave func(), err error)

	node *node.Node
	ops  map[string]func(*Call, json.RawMessage) error
}

// Handle adds an operation whose request is an R.
func Handle[R any](m *Mux, name string, op func(*Call, R) error) {
	m.ops[Prefix+name] = func(c *Call, raw json.RawMessage) error {
		var request R
		if err := json.Unmarshal(raw, &request); err != nil {
			return err
		}
		return op(c, request)
	}
}

// inGroup adds an operation on the request's group.
func inGroup[R any](m *Mux, name string, op func(*Call, *node.Group, R) error) {
	Handle(m, name, func(c *Call, request R) error {
		g, err := c.Group()
		if err != nil {
			return err
		}
		return op(c, g, request)
	})
}

// answer emits a result, unless there is an error instead.
func answer(c *Call, result any, err error) error {
	if err != nil {
		return err
	}
	return c.Emit(result)
}

// EmitAll sends each of a list of results.
func EmitAll[T any](c *Call, results []T) error {
	for _, result := range results {
		if err := c.Emit(result); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	_ = controller.EnableFullDuplex() // HTTP/2 needs no asking
	w.Header().Set("Trailer", Trailer)
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/x-ndjson")
	}
	c := &Call{Context: r.Context(), Node: m.node, out: newOutput(w), reported: time.Now()}
	c.encoder = json.NewEncoder(c.out)
	c.encoder.SetEscapeHTML(false)
	if err := m.serve(c, r); err != nil {
		c.outcome = Outcome{Error: err.Error()}
	}
	began := c.out.finish()
	outcome, _ := json.Marshal(c.outcome)
	if !began && c.outcome.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write(outcome)
	} else if !began {
		_ = controller.Flush()
	}
	w.Header().Set(Trailer, string(outcome))
	// Input that nobody will read must not hold up the answer.
	_ = controller.SetReadDeadline(time.Now())
}

func (m *Mux) serve(c *Call, r *http.Request) error {
	op := m.ops[r.URL.Path]
	if op == nil || r.Method != http.MethodPost {
		return fmt.Errorf("the running node has no operation %s; restart it with this version of idrelay", r.URL.Path)
	}
	var raw json.RawMessage
	var common struct {
		Group  string
		Follow bool
	}
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
	if err := decoder.Decode(&raw); err != nil {
		return fmt.Errorf("the request is not JSON of at most %d bytes: %w", maxRequest, err)
	}
	if err := json.Unmarshal(raw, &common); err != nil {
		return err
	}
	if m.Admit != nil {
		leave, err := m.Admit(stayOf(strings.TrimPrefix(r.URL.Path, Prefix), common.Follow))
		if err != nil {
			return err
		}
		defer leave()
	}
	c.GroupName = common.Group
	c.Input = bufio.NewReaderSize(io.MultiReader(decoder.Buffered(), r.Body), 64<<10)
	return op(c, raw)
}
