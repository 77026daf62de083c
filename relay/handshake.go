package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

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

// openLink returns once a link is up. It goes on by itself from there.
// Groups take turns on a connection, or a restart would begin all their handshakes at once.
func (g *Group) openLink(ctx context.Context, conn network.Conn, c *contact) error {
	shared := g.host.p2p.Shared(conn)
	select {
	case shared.Handshakes <- struct{}{}:
		defer func() { <-shared.Handshakes }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !g.beginOpening(c) {
		return errBusy
	}
	defer func() {
		g.mu.Lock()
		c.opening = false
		g.mu.Unlock()
	}()
	outcome := make(chan error, 2)
	if !g.spawn(func() { outcome <- g.carryOpened(ctx, conn, c, func() { outcome <- nil }) }) {
		return g.ctx.Err()
	}
	return <-outcome
}

func (g *Group) beginOpening(c *contact) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.opening = c.awaiting == nil && g.links[c.key] == nil
	return c.opening
}

// carryOpened opens a link, and returns when that has failed or the link has ended.
func (g *Group) carryOpened(ctx context.Context, conn network.Conn, c *contact, installed func()) error {
	shared := g.host.p2p.Shared(conn)
	release, ok := g.host.p2p.RoomForLink(c.key)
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
	gossip, features, err := g.confirmLink(ctx, control, c)
	if err != nil {
		g.host.closeIfSilent(conn, err)
		return err
	}
	defer func() { _ = gossip.Close() }()
	shared.Narrow.Store(!features.Has(feature.ManyLinks))
	g.runLink(control, gossip, features, installed)
	return errors.New("the link ended before it was ready")
}

func (g *Group) confirmLink(ctx context.Context, control *Stream, c *contact) (gossip *Stream, _ feature.Set, err error) {
	var answer linkAnswer
	if err := control.Receive(&answer, maxPreface); err != nil {
		return nil, 0, err
	}
	g.mu.Lock()
	crossed := c.awaiting != nil || g.links[c.key] != nil
	g.mu.Unlock()
	if answer.Busy || crossed {
		return nil, 0, errBusy
	}
	gossip, err = g.host.open(ctx, control.conn, preface{Tag: g.tag, Service: serviceGossip})
	return gossip, answer.Features, err
}

func (g *Group) serveLink(control *Stream) error {
	release, ok := g.host.p2p.RoomForLink(control.Peer)
	if !ok {
		return control.Send(linkAnswer{Busy: true})
	}
	defer release()
	g.mu.Lock()
	c := g.contactLocked(control.Peer)
	busy := c.opening && g.host.self.Compare(c.key) < 0 || g.links[c.key] == nil && len(g.links) >= reach.MaxNeighbours
	awaiting := make(chan arrival)
	if !busy {
		c.awaiting = awaiting
	}
	g.mu.Unlock()
	settled := sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if c.awaiting == awaiting {
			c.awaiting = nil
		}
	})
	defer settled()
	if err := control.Send(linkAnswer{Busy: busy, Features: feature.Own}); err != nil || busy {
		return err
	}
	select {
	case gossip := <-awaiting:
		defer close(gossip.done)
		g.runLink(control, gossip.stream, control.preface.Features, settled)
	case <-time.After(handshakeTime):
	case <-g.ctx.Done():
	}
	return nil
}

func (g *Group) serveGossip(stream *Stream) error {
	g.mu.Lock()
	awaiting := g.contactLocked(stream.Peer).awaiting
	g.mu.Unlock()
	done := make(chan struct{})
	select {
	case awaiting <- arrival{stream, done}:
		<-done
	case <-time.After(handshakeTime):
	case <-g.ctx.Done():
	}
	return nil
}
