package ops

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"idrelay/node"
)

// An Env is what operations act on.
type Env struct {
	Node *node.Node
	// Reword puts the hints in a text of the library's into the words of whoever serves it.
	Reword func(string) string
	// EdgeGroup, if set, returns the group that the node's edge serves, or nil.
	EdgeGroup func() *node.Group
	// Amend, if set, adds to a status what the node itself cannot know.
	Amend func(*Status)
}

// A Mux routes requests to operations.
type Mux struct {
	Env
	// Admit, if set, may refuse a call. It hears of the end of one that it let in.
	Admit func(Stay) (leave func(), err error)

	ops map[string]Spec
}

// NewMux returns a Mux with no operations, which leaves hints as they are.
func NewMux(n *node.Node) *Mux {
	return &Mux{Env: Env{Node: n, Reword: func(text string) string { return text }}, ops: map[string]Spec{}}
}

// Add adds operations, in place of any with the same names.
func (m *Mux) Add(specs ...Spec) {
	for _, spec := range specs {
		m.ops[Prefix+spec.Name] = spec
	}
}

// Find returns the operation at a path.
func (m *Mux) Find(path string) (spec Spec, ok bool) {
	spec, ok = m.ops[path]
	return spec, ok
}

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	_ = controller.EnableFullDuplex() // HTTP/2 needs no asking
	if name, public := strings.CutPrefix(r.URL.Path, PublicPrefix); public {
		m.servePublic(w, r, name)
		return
	}
	w.Header().Set("Trailer", Trailer)
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/x-ndjson")
	}
	c := m.newCall(w, r)
	if err := m.serve(c, r); err != nil {
		c.outcome = Outcome{Error: m.Reword(err.Error())}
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
	c.draining.Wait()
}

func (m *Mux) newCall(w http.ResponseWriter, r *http.Request) *Call {
	c := &Call{Context: r.Context(), Env: m.Env, out: newOutput(w), reported: time.Now()}
	c.encoder = json.NewEncoder(c.out)
	c.encoder.SetEscapeHTML(false)
	return c
}

func (m *Mux) serve(c *Call, r *http.Request) error {
	op, ok := m.ops[r.URL.Path]
	if !ok || r.Method != http.MethodPost {
		return fmt.Errorf("the running node has no operation %s; restart it with this version of idrelay", r.URL.Path)
	}
	var raw json.RawMessage
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
	if err := decoder.Decode(&raw); err != nil {
		return fmt.Errorf("the request is not JSON of at most %d bytes: %w", maxRequest, err)
	}
	c.Input = bufio.NewReaderSize(io.MultiReader(decoder.Buffered(), r.Body), inputBuffer)
	if op.Input == NoInput {
		// The server notices a client that goes away only once the request has been read to its end.
		c.draining.Go(func() { _, _ = io.CopyN(io.Discard, c.Input, maxRequest) })
	}
	return m.run(c, op, raw)
}

// run calls an operation with its arguments, if there is room for it.
func (m *Mux) run(c *Call, op Spec, raw json.RawMessage) error {
	var common struct {
		Group  string
		Follow bool
	}
	if err := json.Unmarshal(raw, &common); err != nil {
		return err
	}
	if m.Admit != nil {
		if common.Follow && op.Stay == Task {
			op.Stay = Follower
		}
		leave, err := m.Admit(op.Stay)
		if err != nil {
			return busyError{err}
		}
		defer leave()
	}
	c.GroupName = common.Group
	return op.serve(c, raw)
}
