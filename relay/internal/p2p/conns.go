package p2p

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/relay/internal/line"
)

const (
	dialTimeout = 8 * time.Second
	tcpDelay    = time.Second
	// unusedTime is how long a connection may stay open with nobody holding it.
	unusedTime = 20 * time.Second

	handshakesAtOnce = 32
)

// keepAll leaves closing connections to Hold.
type keepAll = connmgr.NullConnMgr

// quicFirst gives QUIC time to win, since TCP has no datagrams and cannot punch holes.
func quicFirst(addrs []ma.Multiaddr) []network.AddrDelay {
	ranked := make([]network.AddrDelay, len(addrs))
	var delay time.Duration
	for _, addr := range addrs {
		if IsQUIC(addr) {
			delay = tcpDelay
		}
	}
	for i, addr := range addrs {
		if ranked[i].Addr = addr; !IsQUIC(addr) {
			ranked[i].Delay = delay
		}
	}
	return ranked
}

// Conn returns the newest direct connection to a peer, or nil. An older one
// may be left over from before the peer restarted or moved.
func (h *Host) Conn(key chain.Key) (newest network.Conn) {
	for _, c := range h.Network().ConnsToPeer(key.PeerID()) {
		if Direct(c.RemoteMultiaddr()) && !c.IsClosed() && (newest == nil || c.Stat().Opened.After(newest.Stat().Opened)) {
			newest = c
		}
	}
	return newest
}

// Dial returns a direct connection to a peer, making one if there is none.
func (h *Host) Dial(ctx context.Context, key chain.Key, addrs []ma.Multiaddr) (network.Conn, error) {
	if c := h.Conn(key); c != nil {
		return c, nil
	}
	if len(addrs) == 0 {
		return nil, errors.New("no address is known")
	}
	// Only where a circuit could win: libp2p can panic if it closes just as a forced dial begins.
	if len(h.Network().ConnsToPeer(key.PeerID())) > 0 || slices.ContainsFunc(h.Peerstore().Addrs(key.PeerID()), func(a ma.Multiaddr) bool { return !Direct(a) }) {
		ctx = network.WithForceDirectDial(ctx, "link")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	h.gater.dialled.Add(key, struct{}{})
	h.Peerstore().AddAddrs(key.PeerID(), addrs, peerstore.TempAddrTTL)
	// The callers have their own backoff, which knows when something has changed.
	h.Network().(*swarm.Swarm).Backoff().Clear(key.PeerID())
	conn, err := h.Network().DialPeer(ctx, key.PeerID())
	if err == nil && !Direct(conn.RemoteMultiaddr()) {
		return nil, errors.New("there is only a circuit")
	}
	return conn, err
}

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
func (h *Host) Shared(c network.Conn) *Shared {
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
func (h *Host) holdOf(c network.Conn) *hold {
	h.mu.Lock()
	held := h.holds[c]
	if held == nil {
		held = &hold{shared: newShared(), timer: time.AfterFunc(unusedTime, func() { _ = c.Close() })}
		h.holds[c] = held
		if held.peer, _ = chain.KeyOf(c.RemotePeer()); Direct(c.RemoteMultiaddr()) {
			h.direct[held.peer]++
		}
	}
	h.mu.Unlock()
	if c.IsClosed() {
		h.disconnected(nil, c)
		return nil
	}
	return held
}

func (h *Host) connected(_ network.Network, c network.Conn) { h.holdOf(c) }

func (h *Host) disconnected(_ network.Network, c network.Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.holds[c]; held != nil {
		held.timer.Stop()
		delete(h.holds, c)
		if Direct(c.RemoteMultiaddr()) {
			h.direct[held.peer]--
		}
		if h.direct[held.peer] == 0 {
			delete(h.direct, held.peer)
		}
	}
}

// Connected reports whether there is a direct connection to a peer. It waits for no lock of libp2p's.
func (h *Host) Connected(key chain.Key) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.direct[key] > 0
}

// Hold keeps a connection open until release. One that nobody holds is soon
// closed, which is all that an outsider's comes to.
func (h *Host) Hold(c network.Conn) (release func()) {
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
		if held.users--; held.users == 0 && h.holds[c] != nil {
			held.timer.Reset(unusedTime)
		}
	})
}
