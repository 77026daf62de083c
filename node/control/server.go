// Package control lets commands drive a running node, through a Unix socket in
// its home that only its user can open. The operations are the command line's;
// docs/cli.md lists their results.
//
// This package is a part of the node. Apps use [idrelay/node].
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
	"idrelay/node/internal/home"
	"idrelay/node/internal/ops"
)

// The results that package node has no type for.
type (
	// GroupInfo names a group.
	GroupInfo = ops.GroupInfo
	// Entry is one line of a log.
	Entry = ops.Entry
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
)

func socketIn(dir string) string { return filepath.Join(dir, home.ScratchName, "control.sock") }

// A Server serves one node's operations.
type Server struct {
	node *node.Node
	mux  *ops.Mux
	door *door
}

// NewServer returns a server with the node's own operations.
func NewServer(n *node.Node) *Server {
	s := &Server{node: n, mux: ops.New(n), door: newDoor(fileLimit())}
	s.mux.Admit = s.door.admit
	return s
}

// Handle adds or replaces an operation, before Serve. It is given the request
// and the name of the group that the caller chose, and returns its results.
func Handle[Request, Result any](s *Server, name string, op func(ctx context.Context, group string, r Request) ([]Result, error)) {
	ops.Handle(s.mux, name, func(c *ops.Call, request Request) error {
		results, err := op(c, c.GroupName, request)
		if err != nil {
			return err
		}
		return ops.EmitAll(c, results)
	})
}

// Serve calls ready once commands can connect, and serves them until ctx ends.
func (s *Server) Serve(ctx context.Context, ready func()) error {
	listener, cleanUp, err := listen(socketIn(s.node.Home()))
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
