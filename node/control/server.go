// Package control lets commands drive a running node, through a Unix socket in
// its home that only its user can open. Package [api] declares the operations,
// and docs/api.md tells programs in other languages how to call them.
//
// An app that embeds a node calls [Serve], so that the idrelay command works on its home.
package control

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/net/netutil"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/edge"
	"idrelay/node/internal/hint"
	"idrelay/node/internal/home"
	"idrelay/node/internal/ops"
)

// The results that package node has no type for.
type (
	// GroupInfo names a group.
	GroupInfo = ops.GroupInfo
	// Entry is one line of a log.
	Entry = ops.Entry
	// Conversation is one line of a list of channels.
	Conversation = ops.Conversation
	// Bytes are text, or else base64.
	Bytes = ops.Bytes
	// Transfer is the result of an export or an import.
	Transfer = ops.Transfer
	// SentFile is the result of sending a file.
	SentFile = ops.SentFile
	// CallInfo says who is in a call.
	CallInfo = ops.CallInfo
	// JoinedCall is the first result of joining a call.
	JoinedCall = ops.JoinedCall
	// Pong is the result of a ping.
	Pong = ops.Pong
	// Update is one line of a live session.
	Update = ops.Update
	// Status is a node.Status, with where the node is served and how busy its socket is.
	Status = ops.Status
)

func socketIn(dir string) string { return filepath.Join(dir, home.ScratchName, "control.sock") }

// Serve lets commands drive a node until ctx ends. End it before closing the node.
func Serve(ctx context.Context, n *node.Node) error { return NewServer(n).Serve(ctx, func() {}) }

// EntryOf returns an entry as the operation log gives it.
func EntryOf(g *node.Group, e node.Entry) Entry { return new(ops.Encoder).Entry(g, e) }

// A Server serves one node's operations.
type Server struct {
	mux  *ops.Mux
	door *door
}

// NewServer returns a server with the node's own operations.
func NewServer(n *node.Node) *Server {
	s := &Server{mux: ops.NewMux(n), door: newDoor(fileLimit())}
	s.mux.Admit, s.mux.Amend = s.door.admit, s.door.report
	s.mux.Add(api.All()...)
	return s
}

// A Wording has a program's own words for the steps that the library's messages name, such as
// "Group.Members" in "see [Group.Members]". Its method Reword puts them into a text.
type Wording = hint.Wording

// Extras are what the program around a node adds to its operations. Each may be left out.
type Extras struct {
	// Wording is for the steps in errors, warnings and remedies.
	Wording Wording
	// Edge serves the group that the edge's operations take when none is named.
	Edge *edge.Hub
	// Amend adds to each status.
	Amend func(*Status)
}

// Extend gives a server its extras. Call it at most once, before Serve.
func (s *Server) Extend(extras Extras) {
	s.mux.Reword = extras.Wording.Reword
	if extras.Edge != nil {
		s.mux.EdgeGroup = extras.Edge.Group
	}
	if extras.Amend != nil {
		s.mux.Amend = func(status *Status) {
			s.door.report(status)
			extras.Amend(status)
		}
	}
}

// Status returns what api.Status gives a client that names no group.
func (s *Server) Status() Status { return s.mux.Status("") }

// Handle adds or replaces an operation, before Serve. It is given the request
// and the name of the group that the caller chose, and returns its results.
func Handle[Request, Result any](s *Server, name string, op func(ctx context.Context, group string, r Request) ([]Result, error)) {
	replaced, _ := s.mux.Find(ops.Prefix + name)
	s.mux.Add(ops.List(ops.Spec{Name: name, NodeWide: true, Stay: replaced.Stay}, func(c *ops.Call, request Request) ([]Result, error) {
		return op(c, c.GroupName, request)
	}).Spec())
}

// Serve calls ready once commands can connect, and serves them until ctx ends.
func (s *Server) Serve(ctx context.Context, ready func()) error {
	listener, cleanUp, err := listen(socketIn(s.mux.Node.Home()))
	if err != nil {
		return err
	}
	defer cleanUp()
	calls, endCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	server := &http.Server{Handler: s.mux, BaseContext: func(net.Listener) context.Context { return calls }, ReadHeaderTimeout: 10 * time.Second}
	server.SetKeepAlivesEnabled(false)
	// Connections beyond the limit wait in the kernel, where they take none of the process's files.
	listener = netutil.LimitListener(listener, s.door.connections)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	ready()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	endCalls(errors.New("the node is stopping"))
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 500*time.Millisecond)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
	return err
}
