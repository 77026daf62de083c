package main

import (
	"context"
	"log/slog"
	"net"

	"idrelay/node"
	"idrelay/node/console"
)

// A consoleFace is the console's port, and the host by which the user named it.
type consoleFace struct {
	*face
	host string
}

// openConsole takes the console's port. With no host it is on loopback, since it acts as the owner.
func openConsole(ctx context.Context, address string) (consoleFace, error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil && host == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	f, err := openFace(ctx, "console", address)
	return consoleFace{f, host}, err
}

// start serves a node's console, if there is one to serve. The URL is a secret, and is never logged.
func (f consoleFace) start(n *node.Node, logger *slog.Logger) (url string, stop func()) {
	if f.face == nil {
		return "", func() {}
	}
	address := f.hostPort()
	if _, port, _ := net.SplitHostPort(address); f.host != "" && net.ParseIP(f.host) == nil {
		address = net.JoinHostPort(f.host, port)
	}
	if !f.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		logger.Warn("the console is open to the network without encryption, and its URL gives full control; prefer --console :PORT and an SSH tunnel")
	}
	handler := console.New(n, console.Options{Address: address})
	handler.SetWording(hints)
	return handler.URL(), f.serve(handler, nil, logger)
}
