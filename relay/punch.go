package relay

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
)

const (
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

// punches holds the hole punches that may be under way, one at most with each member.
type punches struct {
	g *Group

	mu    sync.Mutex
	begun map[chain.Key]punchTurn
}

type punchTurn struct {
	until time.Time
	// asked says that the other member began it.
	asked bool
}

func newPunches(g *Group) *punches { return &punches{g: g, begun: map[chain.Key]punchTurn{}} }

// circuitRelay picks a public member that this node and another both have links to.
func (ps *punches) circuitRelay(member chain.Key) (relay chain.Key, ok bool) {
	g := ps.g
	theirs := g.topology.note(member)
	if theirs == nil || len(theirs.Addrs) == 0 || !g.host.p2p.CanPunch() {
		return relay, false
	}
	relays := slices.DeleteFunc(g.links.neighbours(), func(key chain.Key) bool {
		note := g.topology.note(key)
		return !ps.seesOutside(key) || !theirs.Claims(key) || !note.Claims(member) || note.Offers[offerCircuit] == nil
	})
	if len(relays) == 0 {
		return relay, false
	}
	return relays[rand.N(len(relays))], true
}

// seesOutside reports whether a neighbour can tell this node its outside UDP port, without which there is no punching.
func (ps *punches) seesOutside(neighbour chain.Key) bool {
	l := ps.g.links.to(neighbour)
	return l != nil && p2p.DatagramsOf(l.conn) != nil
}

// connect makes a direct connection: by dialling, and failing that by punching a hole.
func (ps *punches) connect(ctx context.Context, peer chain.Key, addrs []ma.Multiaddr) (p2p.Conn, error) {
	g := ps.g
	through, canPunch := ps.circuitRelay(peer)
	if !canPunch {
		return g.host.dial(ctx, g.tag, peer, addrs)
	}
	quick, cancel := context.WithTimeout(ctx, beforePunch)
	defer cancel()
	if conn, err := g.host.dial(quick, g.tag, peer, addrs); err == nil {
		return conn, nil
	}
	if !ps.begin(peer, false) {
		return nil, errBusy
	}
	conn, err := ps.punch(ctx, peer, through)
	if g.logger.Debug("tried a hole punch", "peer", peer, "through", through, "worked", err == nil); err != nil {
		ps.abandon(peer, false)
	}
	return conn, err
}

// begin reports whether a hole punch may start. If both members begin at once, the lower key's goes on.
func (ps *punches) begin(peer chain.Key, asked bool) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	maps.DeleteFunc(ps.begun, func(_ chain.Key, turn punchTurn) bool { return !time.Now().Before(turn.until) })
	if turn, taken := ps.begun[peer]; taken && (!asked || turn.asked || ps.g.host.self.Compare(peer) < 0) {
		return false
	}
	ps.begun[peer] = punchTurn{time.Now().Add(punchTime), asked}
	return true
}

// abandon makes way for the next, unless the other side's has taken over.
func (ps *punches) abandon(peer chain.Key, asked bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.begun[peer].asked == asked {
		delete(ps.begun, peer)
	}
}

// conclude takes a new link, and reports whether a hole punch led to it.
func (ps *punches) conclude(peer chain.Key) (punched bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	defer delete(ps.begun, peer)
	return time.Now().Before(ps.begun[peer].until)
}

func (ps *punches) punch(ctx context.Context, peer, through chain.Key) (p2p.Conn, error) {
	g := ps.g
	ctx, cancel := context.WithTimeout(ctx, punchTime)
	defer cancel()
	if err := g.host.p2p.AwaitPunching(ctx); err != nil {
		return nil, err
	}
	s, err := g.DialFor(ctx, peer, servicePunch, group.Carry)
	if err != nil {
		return nil, err
	}
	if err = s.Send(punchRequest{through}); err == nil {
		_, err = s.ReadMessage(nil, 0)
	}
	if _ = s.Close(); err != nil {
		return nil, err
	}
	circuit, err := g.host.p2p.Circuit(ctx, through, peer)
	if err != nil {
		return nil, err
	}
	defer func() { _ = circuit.Close() }() // only a new one sets off a punch
	for {
		changed := g.Changed()
		if conn := g.host.p2p.Conn(peer); conn != nil {
			return conn, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errors.New("the hole punch failed")
		}
	}
}

func (ps *punches) serve(s *Stream) error {
	g := ps.g
	s.SetIdleTimeout(handshakeTime)
	var request punchRequest
	if err := s.Receive(&request, maxPreface); err != nil {
		return err
	}
	if !ps.seesOutside(request.Through) || !g.host.p2p.CanPunch() || !ps.begin(s.Peer, true) {
		return errBusy
	}
	ctx, cancel := context.WithTimeout(g.ctx, punchTime)
	defer cancel()
	err := g.host.p2p.AwaitPunching(ctx)
	if err == nil {
		err = g.host.p2p.Reserve(ctx, request.Through)
	}
	if err != nil {
		ps.abandon(s.Peer, true)
		return err
	}
	return s.WriteMessage(nil)
}

// sharesGroup reports whether this node shares a group with two peers.
func (h *Host) sharesGroup(a, b chain.Key) bool {
	return slices.ContainsFunc(h.Groups(), func(g *Group) bool { return g.may(group.Carry, a, b, h.self) })
}
