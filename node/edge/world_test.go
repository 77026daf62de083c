package edge_test

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/node"
	"idrelay/node/edge"
	"idrelay/node/internal/simnet"
)

// A world is nodes, hubs and clients on a simulated network and clock. Waiting
// in it takes no real time, and a goroutine that outlives it fails the test.
type world struct {
	*testing.T
	net   *simnet.Network
	dir   string
	sites []*site
	conns []net.Conn
}

// A site is a node with a hub.
type site struct {
	edge.Admin
	w       *world
	ip      netip.Addr
	config  node.Config
	options edge.Options
	skew    atomic.Int64
	hub     *edge.Hub
	server  *http.Server
	door    *door
}

func simulate(t *testing.T, story func(*world)) {
	t.Parallel()
	inWorld(t, story)
}

func inWorld(t *testing.T, story func(*world)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, net: simnet.New(1), dir: dir}
		defer func() {
			for _, conn := range w.conns {
				_ = conn.Close()
			}
			w.net.Route(nil)
			for _, s := range w.sites {
				s.stop()
			}
			w.pass(time.Minute) // for the libraries' own timers
		}()
		story(w)
	})
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); w.pass(50 * time.Millisecond) {
		if time.Since(began) > 3*time.Minute {
			w.Fatal("never happened: ", what)
		}
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if g, x := fmt.Sprint(got), fmt.Sprint(want); g != x {
		w.Fatalf("%s: got %.400s, want %.400s", what, g, x)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unlimited(s *site) { s.options.Unlimited = true }
func listening(s *site) {
	s.config.NoListen, s.config.Listen = false, []string{s.ip.String() + ":7420"}
}

func skewed(by time.Duration) func(*site) { return func(s *site) { s.skew.Store(int64(by)) } }

func (s *site) now() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }

func (w *world) site(options ...func(*site)) *site {
	s := &site{w: w, ip: netip.AddrFrom4([4]byte{10, 0, 0, byte(len(w.sites) + 1)})}
	name := fmt.Sprint("site", len(w.sites))
	s.config = node.Config{Home: filepath.Join(w.dir, name), Name: name, NoListen: true, Now: s.now}
	s.options = edge.Options{URL: "wss://edge.example/v1", Now: s.now}
	// Package node keeps this seam from apps, and its own tests' setter is out of reach.
	seam := reflect.ValueOf(&s.config).Elem().FieldByName("listenUDP")
	reflect.NewAt(seam.Type(), seam.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(w.net.Host(s.ip)))
	for _, option := range options {
		option(s)
	}
	w.sites = append(w.sites, s)
	s.start()
	return s
}

func (s *site) start() {
	s.Node = must(node.Open(s.config))
	s.hub = must(edge.New(s.Node, s.options))
	s.door = &door{conns: make(chan net.Conn), closed: make(chan struct{})}
	s.server = &http.Server{Handler: s.hub}
	go func(server *http.Server, d *door) { _ = server.Serve(d) }(s.server, s.door)
}

func (s *site) stop() {
	if s.Node != nil {
		_ = s.server.Close()
		s.hub.Close()
		s.w.check(s.Node.Close())
		s.Node = nil
	}
}

func (s *site) group() *node.Group { return must(s.Node.Group("")) }

func (s *site) connections() int {
	synctest.Wait()
	n, _ := s.hub.Stats()
	return n
}

func (s *site) drops(reason string) uint64 {
	_, drops := s.hub.Stats()
	return drops[reason]
}

// bridged returns two edges that cannot dial each other, and the member between them.
func (w *world) bridged(westOptions ...func(*site)) (west, bridge, east *site) {
	bridge = w.site(listening)
	invite := must(must(bridge.Node.Create(w.Context(), "team")).Invite(w.Context(), node.InviteOptions{Uses: 2}))
	west, east = w.site(append(westOptions, unlimited)...), w.site(unlimited)
	must(west.Node.Join(w.Context(), invite.Ticket, nil))
	must(east.Node.Join(w.Context(), invite.Ticket, nil))
	w.until("a path over the bridge", func() bool {
		return slices.ContainsFunc(west.group().Peers(), func(p node.Peer) bool { return p.Path == node.Bridged })
	})
	w.settle()
	return west, bridge, east
}

func (w *world) cutOff(s *site) {
	w.net.Route(func(from, to netip.Addr) bool { return from != s.ip && to != s.ip })
}

// settle heals the network, and waits until all running nodes have one history.
func (w *world) settle() {
	w.Helper()
	w.net.Route(nil)
	w.until("equal digests", func() bool {
		digests := map[node.ID]bool{}
		for _, s := range w.sites {
			if s.Node != nil {
				digests[s.group().Status().Digest] = true
			}
		}
		return len(digests) == 1
	})
	w.pass(time.Second)
}

// A device is credentials and the key that goes with them.
type device struct {
	edge.Credentials
	key ed25519.PrivateKey
}

func (d device) feed() string { return "account/" + d.Account + "/feed" }

func dm(a, b device) string {
	return "dm/" + min(a.Account, b.Account) + "/" + max(a.Account, b.Account)
}

// account makes one that this site and some others host.
func (s *site) account(name string, hosts ...*site) device {
	made := must(s.CreateAccount(s.w.Context(), name, nil))
	for _, host := range hosts {
		must(s.SetHost(s.w.Context(), name, host.config.Name, true))
		s.w.settle()
	}
	return device{made, ed25519.NewKeyFromSeed(made.Seed)}
}

// A door is a listener in memory. Its connections have no buffer, so a client that stops reading is felt at once.
type door struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.conns:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error   { close(d.closed); return nil }
func (d *door) Addr() net.Addr { return &net.TCPAddr{} }

type connFrom struct {
	net.Conn
	address netip.Addr
}

func (c connFrom) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.address, 1))
}

func (s *site) pipe(from string) net.Conn {
	near, far := net.Pipe()
	s.door.conns <- connFrom{far, netip.MustParseAddr(from)}
	s.w.conns = append(s.w.conns, near)
	return near
}
