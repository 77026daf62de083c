package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall/js"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-yamux/v5"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"

	"idrelay/chain"
	"idrelay/relay/internal/leaf"
)

type (
	// A Conn is a connection to a peer that has proved its key.
	Conn = *conn
	// A Stream is one of a connection's.
	Stream = *yamux.Stream
)

type conn struct {
	*yamux.Session
	peer chain.Key
	addr ma.Multiaddr
}

func (c *conn) RemoteMultiaddr() ma.Multiaddr { return c.addr }

// PeerOf returns who is at the other end.
func PeerOf(c Conn) chain.Key { return c.peer }

// Open starts a stream. Its caller has yet to name the protocol on it.
func Open(ctx context.Context, c Conn) (Stream, error) { return c.OpenStream(ctx) }

// A Host dials members that serve the page. Nobody can dial it.
type Host struct {
	holds
	signer   *chain.Signer
	banned   *lru.Cache[chain.Key, time.Time]
	handlers Handlers
	served   chan struct{}

	listing sync.Mutex
	conns   []Conn
}

// New returns a host. It dials nobody by itself.
func New(options Options) (*Host, error) {
	banned, err := lru.New[chain.Key, time.Time](1024)
	return &Host{holds: newHolds(), signer: options.Signer, banned: banned, served: make(chan struct{})}, err
}

// Serve sets the handlers. Moved is called only by watch, which runs until its context ends.
func (h *Host) Serve(handlers Handlers) (watch func(context.Context), _ error) {
	h.handlers = handlers
	close(h.served)
	return func(ctx context.Context) {
		online := js.FuncOf(func(js.Value, []js.Value) any {
			go handlers.Moved()
			return nil
		})
		js.Global().Call("addEventListener", "online", online)
		<-ctx.Done()
		js.Global().Call("removeEventListener", "online", online)
	}, nil
}

// Conn returns the newest connection to a peer, or nil.
func (h *Host) Conn(key chain.Key) Conn {
	for _, c := range slices.Backward(h.all()) {
		if c.peer == key && !c.IsClosed() {
			return c
		}
	}
	return nil
}

func (h *Host) all() []Conn {
	h.listing.Lock()
	defer h.listing.Unlock()
	return slices.Clone(h.conns)
}

// Dial returns a connection to a peer, making one if there is none.
func (h *Host) Dial(ctx context.Context, key chain.Key, addrs []ma.Multiaddr) (c Conn, err error) {
	if until, _ := h.banned.Peek(key); time.Now().Before(until) {
		return nil, errors.New("it has sent invalid data")
	}
	err = errors.New("it does not serve browsers")
	for _, addr := range addrs {
		if h.Conn(key) == nil {
			_, err = h.connect(ctx, addr, &key)
		}
	}
	if c = h.Conn(key); c != nil {
		return c, nil
	}
	return nil, err
}

// Locate returns the member that serves the page at a URL. That it is the one meant rests on the URL's certificate.
func (h *Host) Locate(ctx context.Context, page string) (*Pin, error) {
	if page, _, _ = strings.Cut(page, "#"); !strings.Contains(page, "://") {
		page = "https://" + page
	}
	addr, err := WebAddr(page)
	if err != nil {
		return nil, err
	}
	c, err := h.connect(ctx, addr, nil)
	if err != nil {
		return nil, fmt.Errorf("no member answers at %s; check the address, and that this browser is online", page)
	}
	return &Pin{c.peer, addr}, nil
}

func (h *Host) connect(ctx context.Context, addr ma.Multiaddr, wanted *chain.Key) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := leaf.Dial(ctx, SocketURL(addr))
	if err != nil {
		return nil, err
	}
	c := &conn{addr: addr}
	if c.Session, c.peer, err = leaf.Connect(ctx, socket, h.signer, wanted); err != nil {
		return nil, err
	}
	h.listing.Lock()
	h.conns = append(h.conns, c)
	h.listing.Unlock()
	h.connected(c)
	go h.serve(c)
	return c, nil
}

func (h *Host) serve(c Conn) {
	<-h.served
	h.handlers.Connected(c)
	protocols := multistream.NewMultistreamMuxer[string]()
	protocols.AddHandler(ProtocolID, nil)
	for s, err := c.AcceptStream(); err == nil; s, err = c.AcceptStream() {
		go func(s Stream) {
			_ = s.SetDeadline(time.Now().Add(dialTimeout))
			if _, _, err := protocols.Negotiate(s); err != nil {
				_ = s.Reset()
				return
			}
			h.handlers.Stream(c, s)
		}(s)
	}
	_ = c.Close()
	h.disconnected(c)
	h.listing.Lock()
	defer h.listing.Unlock()
	h.conns = slices.DeleteFunc(h.conns, func(other Conn) bool { return other == c })
}

// Secure runs Noise on a stream that others carry, pinned to both identities and a prologue.
func (h *Host) Secure(ctx context.Context, stream net.Conn, prologue []byte, other chain.Key, initiator bool) (io.ReadWriter, error) {
	secured, _, err := leaf.Secure(ctx, stream, leaf.Terms{Signer: h.signer, Prologue: prologue, Peer: &other, Initiator: initiator})
	return secured, err
}

// Ban disconnects a peer and refuses it for a while.
func (h *Host) Ban(key chain.Key) {
	h.banned.Add(key, time.Now().Add(banTime))
	for _, c := range h.all() {
		if c.peer == key {
			_ = c.Close()
		}
	}
}

// Close ends all connections.
func (h *Host) Close() error {
	for _, c := range h.all() {
		_ = c.Close()
	}
	return nil
}
