package main

import (
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestStoppingAFaceEndsAHijackedRequest(t *testing.T) {
	t.Parallel()
	f, err := openFace(t.Context(), "console", "127.0.0.1:0")
	check(t, err)
	hijacked, ended := make(chan error), make(chan struct{})
	stop := f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(ended)
		conn, _, err := http.NewResponseController(w).Hijack()
		if hijacked <- err; err == nil {
			<-r.Context().Done()
			_ = conn.Close()
		}
	}), nil, slog.New(slog.DiscardHandler))
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", f.hostPort())
	check(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.Write([]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	check(t, err)
	check(t, <-hijacked)
	stop()
	<-ended
}

func TestTheConsolesHostIsOneThatItsCertificateFits(t *testing.T) {
	machine, _ := os.Hostname()
	machine, _, _ = strings.Cut(machine, ".")
	for _, c := range []struct{ certified, given, listening, want string }{
		{"a.example b.example", "b.example", "192.0.2.1", "b.example"},
		{"*.example.org", "b.example.org", "192.0.2.1", "b.example.org"},
		{"a.example localhost", "127.0.0.1", "127.0.0.1", "localhost"},
		{"a.example 127.0.0.1", "localhost", "127.0.0.1", "127.0.0.1"},
		{"localhost *.example.org a.example", "box", "::", "a.example"},
		{"127.0.0.1 192.0.2.1", "box", "::", "192.0.2.1"},
		{"*.example.org", "box", "::", machine + ".example.org"},
		{"localhost", "box", "::", "localhost"},
		{"", "box", "::", ""},
	} {
		if got := certifiedHost(certificateFor(strings.Fields(c.certified)...), c.given, net.ParseIP(c.listening)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
