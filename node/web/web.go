// Package web serves the page that makes a browser a member, and takes those browsers' connections.
//
// The page runs a whole node, with keys of its own, and trusts the node that it connects to with nothing.
// It must trust whoever serves it, who could serve other code. [Export] writes a copy for a host that is trusted more.
package web

//go:generate go run ./internal/build

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"idrelay/node"
	"idrelay/node/internal/proxied"
)

const (
	// socketName is under the page. relay has it too, to dial it.
	socketName = "link"
	maxSockets = 1024
)

// Options adjust a Handler. The zero value is valid.
type Options struct {
	// AddressHeader names the header in which a reverse proxy puts the client's address, such as X-Forwarded-For.
	// Without it, all that come through one proxy share the limits of one address, and loopback has none.
	AddressHeader string
}

// A Handler serves the page under any path. Its node must have a Config.WebURL that leads to it.
type Handler struct {
	node    *node.Node
	options Options
	sockets atomic.Int64
	refused atomic.Uint64
}

// New returns a node's handler. Each browser holds a WebSocket, which ends when the node closes, or with the request's context.
func New(n *node.Node, options Options) *Handler { return &Handler{node: n, options: options} }

// Refused returns how many browsers have been turned away because too many were connected.
func (h *Handler) Refused() uint64 { return h.refused.Load() }

// ServeHTTP serves the page's files and the WebSocket.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 { // the server would wait for that body for ever
		_ = http.NewResponseController(w).SetReadDeadline(time.Now())
		w.Header().Set("Connection", "close")
		http.Error(w, "Nothing here takes a body.", http.StatusRequestEntityTooLarge)
		return
	}
	// A proxy may or may not take the path of the node's URL off.
	name, base := r.URL.Path, "/"+strings.SplitN(h.node.WebURL()+"///", "/", 4)[3]
	if base = strings.TrimRight(base, "/"); name == base {
		http.Redirect(w, r, base+"/", http.StatusFound)
		return
	} else if strings.HasPrefix(name, base+"/") {
		name = name[len(base):]
	}
	if name = strings.TrimPrefix(name, "/"); name == socketName {
		h.link(w, r)
	} else {
		serveFile(w, r, name)
	}
}

// link takes a WebSocket from any origin, since a copy of the page may be anywhere, and a browser has only the rights that its key proves.
func (h *Handler) link(w http.ResponseWriter, r *http.Request) {
	defer h.sockets.Add(-1)
	if h.sockets.Add(1) > maxSockets {
		h.refused.Add(1)
		http.Error(w, "Too many browsers are connected.", http.StatusServiceUnavailable)
		return
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // it has answered
	}
	defer func() { _ = socket.CloseNow() }()
	ctx, end := context.WithCancel(r.Context())
	defer end()
	address, _, _ := proxied.Client(r, h.options.AddressHeader)
	h.node.AcceptBrowser(browserConn{websocket.NetConn(ctx, socket, websocket.MessageBinary), address, end})
	select {
	case <-ctx.Done():
	case <-h.node.Closed():
	}
}

// A browserConn is a WebSocket as a stream of bytes.
type browserConn struct {
	net.Conn
	address netip.Addr
	end     context.CancelFunc
}

func (b browserConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(b.address, 0))
}

// Close does not wait for the WebSocket's own farewell, which a phone that has lost its network would never send.
func (b browserConn) Close() error {
	b.end()
	return nil
}
