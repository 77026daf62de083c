package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
)

// A link takes three steps: one member opens the control stream, the other
// answers, and the first opens the gossip stream. When both begin at once, the
// attempt of the one with the lower key wins.
type linkAnswer struct {
	Busy     bool        `cbor:"1,keyasint,omitempty"`
	Features feature.Set `cbor:"2,keyasint,omitempty"`
}

const (
	// MaxSharedGroups is how many groups can have a link to one member.
	MaxSharedGroups = p2p.MaxLinks
	// narrowLinks is how many are opened to a peer that takes only 256 streams. It opens the others itself.
	narrowLinks = 72
)

var errBusy = errors.New("the peer is making the link itself, or has too many")

// An arrival is a gossip stream, on its way to the control stream's handler.
type arrival struct {
	stream *Stream
	done   chan struct{}
}

// handshakes holds the links that are being made.
type handshakes struct {
	g *Group

	mu       sync.Mutex
	opening  map[chain.Key]bool         // begun by this node
	awaiting map[chain.Key]chan arrival // begun by the peer, and answered
}

func newHandshakes(g *Group) *handshakes {
	return &handshakes{g: g, opening: map[chain.Key]bool{}, awaiting: map[chain.Key]chan arrival{}}
}

// open returns once a link is up. It goes on by itself from there.
// Groups take turns on a connection, or a restart would begin all their handshakes at once.
func (hs *handshakes) open(ctx context.Context, conn p2p.Conn, peer chain.Key) error {
	g := hs.g
	shared := g.host.p2p.Shared(conn)
	select {
	case shared.Handshakes <- struct{}{}:
		defer func() { <-shared.Handshakes }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !hs.begin(peer) {
		return errBusy
	}
	defer func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		delete(hs.opening, peer)
	}()
	outcome := make(chan error, 2)
	if !g.spawn(func() { outcome <- hs.carry(ctx, conn, peer, func() { outcome <- nil }) }) {
		return g.ctx.Err()
	}
	return <-outcome
}

func (hs *handshakes) begin(peer chain.Key) bool {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.opening[peer] || hs.overtakenLocked(peer) {
		return false
	}
	hs.opening[peer] = true
	return true
}

// overtakenLocked reports whether the peer's own attempt has been answered, or has made a link.
func (hs *handshakes) overtakenLocked(peer chain.Key) bool {
	return hs.awaiting[peer] != nil || hs.g.links.to(peer) != nil
}

// carry opens a link, and returns when that has failed or the link has ended.
func (hs *handshakes) carry(ctx context.Context, conn p2p.Conn, peer chain.Key, installed func()) error {
	g := hs.g
	shared := g.host.p2p.Shared(conn)
	release, ok := g.host.p2p.RoomForLink(peer)
	if !ok {
		return errBusy
	}
	defer release()
	defer shared.Opened.Add(-1)
	if shared.Opened.Add(1) > narrowLinks && shared.Narrow.Load() {
		return errBusy
	}
	control, err := g.host.open(ctx, conn, preface{Tag: g.tag, Service: serviceLink, Features: feature.Own})
	if err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	gossip, features, err := hs.confirm(ctx, control)
	if err != nil {
		g.host.closeIfSilent(conn, err)
		return err
	}
	defer func() { _ = gossip.Close() }()
	shared.Narrow.Store(!features.Has(feature.ManyLinks))
	g.links.run(control, gossip, features, installed)
	return errors.New("the link ended before it was ready")
}

func (hs *handshakes) confirm(ctx context.Context, control *Stream) (gossip *Stream, _ feature.Set, err error) {
	g := hs.g
	var answer linkAnswer
	if err := control.Receive(&answer, maxPreface); err != nil {
		return nil, 0, err
	}
	hs.mu.Lock()
	crossed := hs.overtakenLocked(control.Peer)
	hs.mu.Unlock()
	if answer.Busy || crossed {
		return nil, 0, errBusy
	}
	gossip, err = g.host.open(ctx, control.conn, preface{Tag: g.tag, Service: serviceGossip})
	return gossip, answer.Features, err
}

func (hs *handshakes) serveLink(control *Stream) error {
	g, peer := hs.g, control.Peer
	release, ok := g.host.p2p.RoomForLink(peer)
	if !ok {
		return control.Send(linkAnswer{Busy: true})
	}
	defer release()
	hs.mu.Lock()
	all := g.links.all()
	busy := hs.opening[peer] && g.host.self.Compare(peer) < 0 || all[peer] == nil && len(all) >= reach.MaxNeighbours
	awaiting := make(chan arrival)
	if !busy {
		hs.awaiting[peer] = awaiting
	}
	hs.mu.Unlock()
	settled := sync.OnceFunc(func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		if hs.awaiting[peer] == awaiting {
			delete(hs.awaiting, peer)
		}
	})
	defer settled()
	if err := control.Send(linkAnswer{Busy: busy, Features: feature.Own}); err != nil || busy {
		return err
	}
	select {
	case gossip := <-awaiting:
		defer close(gossip.done)
		g.links.run(control, gossip.stream, control.preface.Features, settled)
	case <-time.After(handshakeTime):
	case <-g.ctx.Done():
	}
	return nil
}

func (hs *handshakes) serveGossip(stream *Stream) error {
	hs.mu.Lock()
	awaiting := hs.awaiting[stream.Peer]
	hs.mu.Unlock()
	done := make(chan struct{})
	select {
	case awaiting <- arrival{stream, done}:
		<-done
	case <-time.After(handshakeTime):
	case <-hs.g.ctx.Done():
	}
	return nil
}
