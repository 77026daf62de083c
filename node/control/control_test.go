package control_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve returns a client of a new node that is in one group.
func serve(t *testing.T, prepare func(*control.Server)) control.Client {
	n := must(node.Open(node.Config{Home: t.TempDir(), Name: "laptop", NoListen: true}))
	must(n.Create(t.Context(), "home"))
	server := control.NewServer(n)
	prepare(server)
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- server.Serve(t.Context(), func() { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(<-ended, n.Close()); err != nil {
			t.Error(err)
		}
	})
	return control.Client{Home: n.Home()}
}

// only returns a response's one result.
func only[R any](r *control.Response, err error) (result R) {
	defer must(r, err).Close()
	if err := json.Unmarshal(must(r.Next()), &result); err != nil {
		panic(err)
	}
	if _, err := r.Next(); err != io.EOF { //nolint:errorlint // Next promises io.EOF itself
		panic(err)
	}
	return result
}

func TestTypedAndNamedCallsMeet(t *testing.T) {
	c := serve(t, func(s *control.Server) {
		control.Handle(s, "echo", func(_ context.Context, group string, r struct{ Word string }) ([]string, error) {
			return []string{group + r.Word}, nil
		})
	})
	sent := only[node.Receipt](control.Start(t.Context(), c, api.Send, api.SendArgs{Channel: new("ops")}, strings.NewReader("hello")))
	if e := only[control.Entry](c.Call(t.Context(), "log", control.Args{"channel": "ops"}, nil)); e.ID != sent.ID || *e.Text != "hello" {
		t.Errorf("sent %v and read %v", sent, e)
	}
	c.Group = "no such "
	if got := only[string](c.Call(t.Context(), "echo", control.Args{"word": "group"}, nil)); got != "no such group" {
		t.Errorf("an app's own operation answered %q", got)
	}
}

func TestInputThatIsNotWantedHoldsNothingUp(t *testing.T) {
	c := serve(t, func(*control.Server) {})
	endless, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	if m := only[node.Member](control.Start(t.Context(), c, api.MemberList, api.None{}, endless)); m.Name != "laptop" {
		t.Errorf("the member is %v", m)
	}
}

func TestStepsAreInTheServersWords(t *testing.T) {
	for want, wording := range map[string]control.Wording{"see [Node.Status]": nil, "see the lamp": {"Node.Status": "the lamp"}} {
		c := serve(t, func(s *control.Server) {
			s.Extend(control.Extras{Wording: wording, Amend: func(s *control.Status) { s.Warnings = append(s.Warnings, "see [Node.Status]") }})
		})
		if s := only[control.Status](control.Start(t.Context(), c, api.Status, api.None{}, nil)); s.Warnings[len(s.Warnings)-1] != want || s.Control.MaxCommands == 0 {
			t.Errorf("want a warning %q and the load, in %+v", want, s)
		}
	}
}

func TestAnAppServesItsNodeWithOneCall(t *testing.T) {
	n := must(node.Open(node.Config{Home: t.TempDir(), Name: "app", NoListen: true}))
	status := func() (*control.Response, error) {
		return control.Start(t.Context(), control.Client{Home: n.Home()}, api.Status, api.None{}, nil)
	}
	if _, err := status(); err == nil || !strings.Contains(err.Error(), "takes no commands") {
		t.Errorf("before it serves: %v", err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- control.Serve(ctx, n) }()
	response, err := status()
	for ; err != nil && len(ended) == 0; response, err = status() {
		runtime.Gosched()
	}
	if got := only[control.Status](response, err); got.Name != "app" {
		t.Errorf("the status is of %q", got.Name)
	}
	if stop(); errors.Join(<-ended, n.Close()) != nil {
		t.Error("it did not end cleanly")
	}
	if _, err := status(); err == nil || !strings.Contains(err.Error(), "no node is running") {
		t.Errorf("once it has closed: %v", err)
	}
}
