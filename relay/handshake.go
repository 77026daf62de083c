package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/relay/internal/reach"
)

// A link takes three steps: one member opens the control stream, the other
// answers, and the first opens the gossip stream. When both begin at once, the
// attempt of the one with the lower key wins.
type linkAnswer struct {
	Busy bool `cbor:"1,keyasint,omitempty"`
}

var errBusy = errors.New("the peer is making the link itself, or has too many")

// An arrival is a gossip stream, on its way to the control stream's handler.
type arrival struct {
	stream *Stream
	done   chan struct{}
}

// openLink returns once a link is up. It goes on by itself from there.
func (g *Group) openLink(ctx context.Context, conn network.Conn, c *contact) error {
	g.mu.Lock()
	if c.awaiting != nil || g.links[c.key] != nil {
		g.mu.Unlock()
		return errBusy
	}
	c.opening = true
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		c.opening = false
		g.mu.Unlock()
	}()

	control, err := g.host.open(ctx, conn, preface{g.tag, serviceLink})
	if err != nil {
		return err
	}
	gossip, err := g.confirmLink(ctx, control, c)
	if err != nil {
		closeIfSilent(conn, err)
		return errors.Join(err, control.Close())
	}
	outcome := make(chan error, 2)
	run := func() {
		g.runLink(control, gossip, func() { outcome <- nil })
		_, _ = control.Close(), gossip.Close()
		outcome <- errors.New("the link ended before it was ready")
	}
	if !g.host.spawn(run) {
		run()
	}
	return <-outcome
}

func (g *Group) confirmLink(ctx context.Context, control *Stream, c *contact) (gossip *Stream, err error) {
	var answer linkAnswer
	if err := control.Receive(&answer, maxPreface); err != nil {
		return nil, err
	}
	g.mu.Lock()
	crossed := c.awaiting != nil || g.links[c.key] != nil
	g.mu.Unlock()
	if answer.Busy || crossed {
		return nil, errBusy
	}
	return g.host.open(ctx, control.conn, preface{g.tag, serviceGossip})
}

func (g *Group) serveLink(control *Stream) error {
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
	if err := control.Send(linkAnswer{Busy: busy}); err != nil || busy {
		return err
	}
	select {
	case gossip := <-awaiting:
		defer close(gossip.done)
		g.runLink(control, gossip.stream, settled)
	case <-time.After(handshakeTime):
	case <-g.host.ctx.Done():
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
	case <-g.host.ctx.Done():
	}
	return nil
}
