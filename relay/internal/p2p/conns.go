//go:build !js

package p2p

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

const (
	tcpDelay = time.Second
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
	if _, mismatch := errors.AsType[sec.ErrPeerIDMismatch](err); mismatch {
		return nil, ErrOtherNode
	}
	if err == nil && !Direct(conn.RemoteMultiaddr()) {
		return nil, errors.New("there is only a circuit")
	}
	return conn, err
}
