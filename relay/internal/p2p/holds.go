package p2p

import (
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/line"
)

const (
	// unusedTime is how long a connection may stay open with nobody holding it.
	unusedTime = 20 * time.Second

	handshakesAtOnce = 32
)

// holds keeps track of a host's connections. libp2p calls back with locks of its own held, so mu is never held across a call into it.
type holds struct {
	mu     sync.Mutex
	held   map[Conn]*hold
	direct map[chain.Key]int // connections, by peer
}

func newHolds() holds { return holds{held: map[Conn]*hold{}, direct: map[chain.Key]int{}} }

// Shared is what the groups that use one connection have in common.
type Shared struct {
	line.Line
	// Handshakes has room for so many links to be opened at once.
	Handshakes chan struct{}
	// Opened counts the links that this side opened, and Narrow says that the other side has room for only a few.
	Opened atomic.Int32
	Narrow atomic.Bool
}

func newShared() *Shared { return &Shared{Handshakes: make(chan struct{}, handshakesAtOnce)} }

// Shared returns a connection's.
func (h *holds) Shared(c Conn) *Shared {
	if held := h.holdOf(c); held != nil {
		return held.shared
	}
	return newShared()
}

type hold struct {
	shared *Shared
	peer   chain.Key
	users  int
	timer  *time.Timer
}

// holdOf returns nil for a connection that has closed.
func (h *holds) holdOf(c Conn) *hold {
	h.mu.Lock()
	held := h.held[c]
	if held == nil {
		held = &hold{shared: newShared(), timer: time.AfterFunc(unusedTime, func() { _ = c.Close() })}
		h.held[c] = held
		if held.peer = PeerOf(c); Direct(c.RemoteMultiaddr()) {
			h.direct[held.peer]++
		}
	}
	h.mu.Unlock()
	if c.IsClosed() {
		h.disconnected(c)
		return nil
	}
	return held
}

func (h *holds) connected(c Conn) { h.holdOf(c) }

func (h *holds) disconnected(c Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.held[c]; held != nil {
		held.timer.Stop()
		delete(h.held, c)
		if Direct(c.RemoteMultiaddr()) {
			h.direct[held.peer]--
		}
		if h.direct[held.peer] == 0 {
			delete(h.direct, held.peer)
		}
	}
}

// Connected reports whether there is a direct connection to a peer. It waits for no lock of libp2p's.
func (h *holds) Connected(key chain.Key) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.direct[key] > 0
}

// Hold keeps a connection open until release. One that nobody holds is soon
// closed, which is all that an outsider's comes to.
func (h *holds) Hold(c Conn) (release func()) {
	held := h.holdOf(c)
	if held == nil {
		return func() {}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	held.users++
	held.timer.Stop()
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if held.users--; held.users == 0 && h.held[c] != nil {
			held.timer.Reset(unusedTime)
		}
	})
}
