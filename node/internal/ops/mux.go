package ops

import (
	"encoding/json"
	"errors"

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

var errNoOperation = errors.New("this node has no such operation")

// A busyError is a Mux's Admit saying no.
type busyError struct{ error }
