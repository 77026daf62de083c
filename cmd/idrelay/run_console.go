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
	keptFace
	tls *tls.Config
}

// open takes the console's port. With no host it is on loopback, since it acts as the owner.
func (o consoleOptions) open(ctx context.Context, home string) (f consoleFace, err error) {
	if f.tls, err = o.certificate.load(); err != nil {
		return f, err
	}
	if strings.HasPrefix(o.address, ":") {
		o.address = "127.0.0.1" + o.address
	}
	if f.keptFace, err = openKeptFace(ctx, "console", o.address, home); f.face == nil {
		return f, err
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
