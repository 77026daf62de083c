package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// A face is an HTTP port of a running node.
type face struct {
	listener net.Listener
	flag     string
	// refused counts the connections that there were no files for.
	refused atomic.Uint64
}

// A sparingListener closes the connections that would leave the store and the commands without files.
type sparingListener struct {
	net.Listener
	refused *atomic.Uint64
}

func (l sparingListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !crowdsFiles(conn.(*net.TCPConn)) {
			return conn, err
		}
		l.refused.Add(1)
		_ = conn.Close()
	}
}

func faceWarnings(faces ...*face) (warnings []string) {
	for _, f := range faces {
		if f != nil && f.refused.Load() > 0 {
			warnings = append(warnings, fmt.Sprintf("--%s has refused %s since the node started, to keep files for the store; raise the limit on open files (ulimit -n, LimitNOFILE)",
				f.flag, count(f.refused.Load(), "connection")))
		}
	}
	return warnings
}

// openFace takes the port that a flag names, before the node starts, so that a busy one changes nothing.
func openFace(ctx context.Context, flag, address string) (*face, error) {
	if address == "" {
		return nil, nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, wrongCallf("--%s takes HOST:PORT, not %q", flag, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve on %s: %w; choose another --%s", address, errors.Unwrap(err), flag)
	}
	return &face{listener: listener, flag: flag}, nil
}

func (f *face) close() {
	if f != nil {
		_ = f.listener.Close()
	}
}

func (f *face) addr() *net.TCPAddr { return f.listener.Addr().(*net.TCPAddr) }

// hostPort returns the face's address, with this machine's name in place of "any interface".
func (f *face) hostPort() string {
	addr := f.addr()
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		return net.JoinHostPort(name, fmt.Sprint(addr.Port))
	}
	return addr.String()
}

// serve returns at once, and stop ends the serving and each request's context, which closing alone leaves to a hijacked connection.
func (f *face) serve(handler http.Handler, certificate *tls.Config, logger *slog.Logger) (stop func()) {
	requests, endRequests := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10,
		BaseContext:                  func(net.Listener) context.Context { return requests },
		DisableGeneralOptionsHandler: true, // it would wait for a body with no deadline
		ErrorLog:                     slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	var listener net.Listener = sparingListener{f.listener, &f.refused}
	if certificate != nil {
		listener = tls.NewListener(listener, certificate)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("stopped serving", "address", f.hostPort(), "error", err)
		}
	}()
	return func() {
		_ = server.Close()
		endRequests()
		<-done
	}
}
