package relay

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	servicePunch = "punch"
	// offerCircuit is in the note of a public member, which relays circuits for the others.
	offerCircuit = "circuit"

	punchTime = 20 * time.Second
	// beforePunch is how long a direct dial gets when a hole punch can follow it.
	beforePunch = 3 * time.Second
)

// A punchRequest asks a member to reserve a circuit at a relay that both have
// links to. The answer is an empty message. Reserving only on demand leaves nothing to renew.
type punchRequest struct {
	Through chain.Key `cbor:"1,keyasint"`
}

// circuitRelay picks a public member that this node and another both have links to.
func (g *Group) circuitRelay(member chain.Key) (relay chain.Key, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if note := g.notes[member]; note == nil || len(note.Addrs) == 0 || !g.host.p2p.CanPunch() {
		return relay, false
	}
	relays := slices.DeleteFunc(g.neighboursLocked(), func(key chain.Key) bool {
		return !g.seesOutsideLocked(key) || !g.notes.Linked(key, member) || g.notes[key].Offers[offerCircuit] == nil
	})
	if len(relays) == 0 {
		return relay, false
	}
	return relays[rand.N(len(relays))], true
}

// seesOutsideLocked reports whether a neighbour can tell this node its outside UDP port, without which there is no punching.
func (g *Group) seesOutsideLocked(neighbour chain.Key) bool {
	l := g.links[neighbour]
	return l != nil && quicOf(l.conn) != nil
}

// connect makes a direct connection: by dialling, and failing that by punching a hole.
func (g *Group) connect(ctx context.Context, c *contact, addrs []ma.Multiaddr) (network.Conn, error) {
	through, canPunch := g.circuitRelay(c.key)
	if !canPunch {
		return g.host.dial(ctx, g.tag, c.key, addrs)
	}
	quick, cancel := context.WithTimeout(ctx, beforePunch)
	defer cancel()
	if conn, err := g.host.dial(quick, g.tag, c.key, addrs); err == nil {
		return conn, nil
	}
	if !g.beginPunch(c, false) {
		return nil, errBusy
	}
	conn, err := g.punch(ctx, c, through)
	if g.logger.Debug("tried a hole punch", "peer", c.key, "through", through, "worked", err == nil); err != nil {
		g.abandonPunch(c, false)
	}
	return conn, err
}

// beginPunch lets one hole punch with a member go on at a time. If both begin at once, the lower key's does.
func (g *Group) beginPunch(c *contact, asked bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().Before(c.punchingUntil) && (!asked || c.punchAsked || g.host.self.Compare(c.key) < 0) {
		return false
	}
	c.punchingUntil, c.punchAsked = time.Now().Add(punchTime), asked
	return true
}

// abandonPunch makes way for the next, unless the other side's has taken over.
func (g *Group) abandonPunch(c *contact, asked bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.punchAsked == asked {
		c.punchingUntil = time.Time{}
	}
}

func (g *Group) punch(ctx context.Context, c *contact, through chain.Key) (network.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, punchTime)
	defer cancel()
	if err := g.host.p2p.AwaitPunching(ctx); err != nil {
		return nil, err
	}
	s, err := g.DialFor(ctx, c.key, servicePunch, group.Carry)
	if err != nil {
		return nil, err
	}
	if err = s.Send(punchRequest{through}); err == nil {
		_, err = s.ReadMessage(nil, 0)
	}
	if _ = s.Close(); err != nil {
		return nil, err
	}
	circuit, err := g.host.p2p.Circuit(ctx, through, c.key)
	if err != nil {
		return nil, err
	}
	defer func() { _ = circuit.Close() }() // only a new one sets off a punch
	for {
		changed := g.Changed()
		if conn := g.host.p2p.Conn(c.key); conn != nil {
			return conn, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errors.New("the hole punch failed")
		}
	}
}

func (g *Group) servePunch(s *Stream) error {
	s.SetIdleTimeout(handshakeTime)
	var request punchRequest
	if err := s.Receive(&request, maxPreface); err != nil {
		return err
	}
	g.mu.Lock()
	c, linked := g.contactLocked(s.Peer), g.seesOutsideLocked(request.Through)
	g.mu.Unlock()
	if !linked || !g.host.p2p.CanPunch() || !g.beginPunch(c, true) {
		return errBusy
	}
	ctx, cancel := context.WithTimeout(g.ctx, punchTime)
	defer cancel()
	err := g.host.p2p.AwaitPunching(ctx)
	if err == nil {
		err = g.host.p2p.Reserve(ctx, request.Through)
	}
	if err != nil {
		g.abandonPunch(c, true)
		return err
	}
	return s.WriteMessage(nil)
}

// together reports whether this node shares a group with two peers.
func (h *Host) together(a, b chain.Key) bool {
	return slices.ContainsFunc(h.Groups(), func(g *Group) bool { return g.counts(a) && g.counts(b) && g.counts(h.self) })
}
