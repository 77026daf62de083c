// Package control lets commands drive a running node, through a Unix socket in
// its home that only its user can open. The operations are the command line's;
// docs/cli.md lists their results.
//
// This package is a part of the node, and may change in any release. Apps use [idrelay/node].
package control

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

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

// maxSocketPath is what fits in a socket address on every platform.
const maxSocketPath = 100

func socketIn(dir string) string { return filepath.Join(dir, home.ScratchName, "control.sock") }

// A Server serves one node's operations.
type Server struct {
	node *node.Node
	mux  *ops.Mux
}

// NewServer returns a server with the node's own operations.
func NewServer(n *node.Node) *Server { return &Server{node: n, mux: ops.New(n)} }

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

// listen makes the socket at path or, if that is too long for a socket, in a
// private temporary directory with a link at path.
func listen(path string) (_ net.Listener, cleanUp func(), err error) {
	actual, cleanUp := path, func() { _ = os.Remove(path) }
	if len(path) > maxSocketPath {
		dir, err := os.MkdirTemp("", "idrelay")
		if err != nil {
			return nil, nil, err
		}
		actual, cleanUp = filepath.Join(dir, "s"), func() { _, _ = os.Remove(path), os.RemoveAll(dir) }
		if err := os.Symlink(actual, path); err != nil {
			cleanUp()
			return nil, nil, err
		}
	}
	listener, err := net.Listen("unix", actual)
	if err == nil {
		err = os.Chmod(actual, 0o600)
	}
	if err != nil {
		cleanUp()
		return nil, nil, err
	}
	return listener, cleanUp, nil
}
