//go:build !js

package p2p

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// forBrowsers stands for the web server, which is not libp2p's, among the addresses that the host listens on.
var forBrowsers = ma.StringCast("/memory/0")

// browsers is a transport that only listens. What it is handed meets the same gater, limits and handshake as a TCP connection.
type browsers struct {
	upgrader transport.Upgrader
	arrivals chan manet.Conn
	closed   chan struct{}
	close    func()
}

func newBrowsers() *browsers {
	b := &browsers{arrivals: make(chan manet.Conn), closed: make(chan struct{})}
	b.close = sync.OnceFunc(func() { close(b.closed) })
	return b
}

// Accept takes over a browser's WebSocket, whose RemoteAddr is a TCP address. It closes one that it refuses.
func (h *Host) Accept(conn net.Conn) {
	remote, err := manet.FromNetAddr(conn.RemoteAddr())
	if err == nil && h.options.Browsers {
		select {
		case h.browsers.arrivals <- browserConn{conn, remote.Encapsulate(ma.StringCast("/ws"))}:
			return
		case <-h.browsers.closed:
		}
	}
	_ = conn.Close()
}

// transport returns a copy, since libp2p also makes one for AutoNAT's dialler, which has another key.
func (b browsers) transport(upgrader transport.Upgrader) *browsers {
	b.upgrader = upgrader
	return &b
}

func (b *browsers) Listen(ma.Multiaddr) (transport.Listener, error) {
	return b.upgrader.UpgradeGatedMaListener(b, b.upgrader.GateMaListener(browserListener{b})), nil
}

func (*browsers) Dial(context.Context, ma.Multiaddr, peer.ID) (transport.CapableConn, error) {
	return nil, errors.ErrUnsupported
}

func (*browsers) CanDial(ma.Multiaddr) bool { return false }
func (*browsers) Protocols() []int          { return []int{ma.P_MEMORY} }
func (*browsers) Proxy() bool               { return false }

type browserListener struct{ *browsers }

func (l browserListener) Accept() (manet.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, transport.ErrListenerClosed
	}
}

func (l browserListener) Close() error {
	l.close()
	return nil
}

func (browserListener) Multiaddr() ma.Multiaddr { return forBrowsers }
func (browserListener) Addr() net.Addr          { return &net.UnixAddr{} }

type browserConn struct {
	net.Conn
	remote ma.Multiaddr
}

func (browserConn) LocalMultiaddr() ma.Multiaddr    { return forBrowsers }
func (c browserConn) RemoteMultiaddr() ma.Multiaddr { return c.remote }
