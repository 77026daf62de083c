package console

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"

	"idrelay/node"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A site is a node with its console on loopback. It can be stopped, started again on the same port, and frozen.
type site struct {
	*node.Node
	t       *testing.T
	config  node.Config
	handler *Handler
	address string
	root    string
	stop    func()
	// frozen holds up all that the console writes, while it is locked.
	frozen sync.RWMutex
}

func openNode(t *testing.T, name string) *node.Node {
	n := must(node.Open(node.Config{Home: t.TempDir(), Name: name, Listen: []string{"127.0.0.1:0"}}))
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func serve(t *testing.T, name string) *site {
	s := &site{t: t, config: node.Config{Home: t.TempDir(), Name: name, Listen: []string{"127.0.0.1:0"}}, address: "127.0.0.1:0"}
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *site) start() {
	listener := must(net.Listen("tcp", s.address))
	s.Node, s.address = must(node.Open(s.config)), listener.Addr().String()
	s.handler, s.root = New(s.Node, Options{Address: s.address}), "http://"+s.address
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: s.handler, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(freezer{listener, &s.frozen}) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		_ = server.Close()
		_ = s.Close()
	})
}

func (s *site) freeze() (thaw func()) {
	s.frozen.Lock()
	thaw = sync.OnceFunc(s.frozen.Unlock)
	s.t.Cleanup(thaw)
	return thaw
}

type freezer struct {
	net.Listener
	frozen *sync.RWMutex
}

func (f freezer) Accept() (net.Conn, error) {
	conn, err := f.Listener.Accept()
	return freezable{conn, f.frozen}, err
}

type freezable struct {
	net.Conn
	frozen *sync.RWMutex
}

func (c freezable) Write(b []byte) (int, error) {
	c.frozen.RLock()
	write := c.Conn.Write
	c.frozen.RUnlock()
	return write(b)
}

func founded(t *testing.T) (*site, *node.Group) {
	s := serve(t, "ann")
	return s, must(s.Create(t.Context(), "home"))
}

func foundedEncrypted(t *testing.T) (*site, *node.Group) {
	s := serve(t, "ann")
	return s, must(s.CreateEncrypted(t.Context(), "home"))
}

func join(t *testing.T, n *node.Node, g *node.Group) *node.Group {
	return must(n.Join(t.Context(), must(g.Invite(t.Context(), node.InviteOptions{})).Ticket, nil))
}

func say(t *testing.T, g *node.Group, channel, text string) node.ID {
	return must(g.Publish(t.Context(), node.Message{Channel: channel, Payload: []byte(text)})).ID
}

// publish numbers its messages, as in "general 0;".
func publish(t *testing.T, g *node.Group, channel string, count int) node.ID {
	var last node.Pending
	for i := range count {
		last = must(g.Submit(t.Context(), node.Message{Channel: channel, Payload: fmt.Appendf(nil, "%s %d;", channel, i)}))
	}
	return must(last.Wait(t.Context())).ID
}

// await looks again at each change of a group.
func await(g *node.Group, holds func() bool) {
	for appended, changed := g.Appended(), g.Changed(); !holds(); appended, changed = g.Appended(), g.Changed() {
		select {
		case <-appended:
		case <-changed:
		}
	}
}

func receive(g *node.Group, id node.ID) {
	await(g, func() bool {
		e, err := g.Find(id.String())
		return err == nil && !e.Compacted
	})
}

func texts(t *testing.T, g *node.Group, channel string) (all []string) {
	for e, err := range g.Read(t.Context(), node.Query{Channel: channel}) {
		check(err)
		all = append(all, string(e.Payload))
	}
	return all
}
