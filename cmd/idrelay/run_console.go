package main

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"idrelay/node"
	"idrelay/node/console"
)

type consoleOptions struct {
	address     string
	certificate certificateOptions
}

func (o *consoleOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "console", "", "serve the web console at `HOST:PORT`; :PORT is on loopback, and :0 picks a port and keeps to it")
	o.certificate.addFlags(flags, "console")
}

// A consoleFace is the console's port, and the host that its URL names.
type consoleFace struct {
	*face
	host string
	tls  *tls.Config
	// home is set if the port is to be remembered there. remembered is the one that was, and unreadable why that is unknown.
	home       string
	remembered int
	unreadable error
}

// open takes the console's port. With no host it is on loopback, since it acts as the owner.
// For port 0 it tries the one that a home remembers, if it is given a home, and changes nothing there.
func (o consoleOptions) open(ctx context.Context, home string) (f consoleFace, err error) {
	if f.tls, err = o.certificate.load(); err != nil {
		return f, err
	}
	host, port, malformed := net.SplitHostPort(o.address)
	if malformed == nil && host == "" {
		host, o.address = "127.0.0.1", net.JoinHostPort("127.0.0.1", port)
	}
	if malformed == nil && strings.Trim(port, "0") == "" && home != "" {
		f.home = home
		f.remembered, f.unreadable = loadConsolePort(home)
	}
	if f.remembered != 0 {
		f.face, _ = openFace(ctx, "console", net.JoinHostPort(host, strconv.Itoa(f.remembered))) // any other will do
	}
	if f.face == nil {
		if f.face, err = openFace(ctx, "console", o.address); f.face == nil {
			return f, err
		}
	}
	if f.host = host; net.ParseIP(host) != nil {
		f.host, _, _ = net.SplitHostPort(f.hostPort())
	}
	if f.tls != nil {
		f.host = certifiedHost(f.tls.Certificates[0].Leaf, f.host, f.addr().IP)
	}
	if f.host == "" {
		f.close()
		return f, errors.New("cannot use --console-cert: it names no host; make one that has a subject alternative name")
	}
	return f, nil
}

// start serves a node's console, if there is one to serve. The URL is a secret, is never logged, and may change.
func (f consoleFace) start(n *node.Node, logger *slog.Logger) (url func() string, stop func()) {
	if f.face == nil {
		return func() string { return "" }, func() {}
	}
	f.remember(logger)
	if !f.addr().IP.IsLoopback() && f.tls == nil {
		logger.Warn("the console is open to the network without encryption, and its URL gives full control; " +
			"give --console-cert and --console-key, or prefer --console :PORT and an SSH tunnel")
	}
	handler := console.New(n, console.Options{Address: net.JoinHostPort(f.host, strconv.Itoa(f.addr().Port))})
	handler.SetWording(hints)
	if url = handler.URL; f.tls != nil {
		url = func() string { return strings.Replace(handler.URL(), "http://", "https://", 1) }
	}
	return url, f.serve(handler, f.tls, logger)
}

// remember is for a node that has started, and so has its home to itself.
func (f consoleFace) remember(logger *slog.Logger) {
	port, err := f.addr().Port, f.unreadable
	if f.home == "" || port == f.remembered {
		return
	}
	if f.remembered != 0 {
		logger.Warn("the console's port is busy, so it has taken another", "was", f.remembered, "port", port)
	}
	if err == nil {
		err = saveConsolePort(f.home, port)
	}
	if err != nil {
		logger.Warn("the console's port is not remembered", "error", err)
	}
}
