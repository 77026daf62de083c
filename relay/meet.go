package relay

import (
	"context"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
)

const maxProof = 512 << 10

var errEnded = errors.New("this node is no longer a member")

// A meeting is what two peers exchange when one does not know the other as a member. Each
// field holds event records.
type meeting struct {
	// Standing is what the sender's admission rests on.
	Standing []byte `cbor:"1,keyasint,omitempty"`
	// Yours is what the receiver's rests on, in case it has lost its store.
	Yours []byte `cbor:"2,keyasint,omitempty"`
	// Verdict shows why the receiver is no longer a member.
	Verdict []byte `cbor:"3,keyasint,omitempty"`
}

func (g *Group) standing(key chain.Key) []byte { return chain.Append(nil, g.state().Standing(key)...) }

// meet introduces this node to a peer that it has dialled, and pulls from it.
func (g *Group) meet(ctx context.Context, conn p2p.Conn) error {
	s, err := g.host.open(ctx, conn, preface{Tag: g.tag, Service: serviceMeet})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	var answer meeting
	if err = s.Send(meeting{Standing: g.standing(g.host.self), Yours: g.standing(s.Peer)}); err == nil {
		err = s.Receive(&answer, maxProof)
	}
	if err != nil {
		return err
	}
	if len(answer.Verdict) > 0 {
		if err := g.departure.takeVerdict(answer.Verdict); err != nil {
			return err
		}
		if g.Ended() == "" {
			return errNotServed
		}
		return errEnded
	}
	if err := g.guests.receive(s.Peer, answer.Standing); err != nil {
		return err
	}
	// The peer pulls from this node only after this, when its own standing is known here.
	if err := s.Send(meeting{}); err != nil {
		return err
	}
	return g.guests.pull(ctx, conn, s.Peer)
}

func (h *Host) serveMeet(g *Group, s *Stream) error {
	var request meeting
	err := s.Receive(&request, maxProof)
	if err == nil && g == nil {
		g, err = h.regainGroup(s.preface.Tag, request.Yours)
	}
	if err == nil {
		err = g.guests.receive(s.Peer, request.Standing)
	}
	if err != nil {
		return err
	}
	var answer meeting
	if g.guests.mayPull(s.Peer) {
		answer.Standing = g.standing(h.self)
		if len(answer.Standing) == 0 {
			answer.Standing = request.Yours
		}
	} else if answer.Verdict = g.guests.verdictOn(s.Peer); len(answer.Verdict) == 0 {
		return errNotServed
	}
	if err := s.Send(answer); err != nil {
		return err
	}
	_ = s.Receive(&request, maxPreface)
	conn := s.conn
	g.spawn(func() {
		if g.guests.pull(g.ctx, conn, s.Peer) == nil && g.may(group.Carry, s.Peer) {
			g.dialler.connected(s.Peer)
		}
	})
	return nil
}

// regainGroup takes up a group that this node's own signature shows it to have joined, unless it was told to forget it.
func (h *Host) regainGroup(tag chain.ID, proof []byte) (*Group, error) {
	acts, err := group.ParseProof(proof)
	if err != nil {
		return nil, err
	}
	if len(acts) == 0 {
		return nil, errNotServed
	}
	id := acts[0].Event.GroupID()
	if tagOf(id) != tag || !group.EverAdmitted(id, acts, h.self) {
		return nil, errNotServed
	}
	h.opening.Lock()
	defer h.opening.Unlock()
	if slices.Contains(h.config.Forgotten, tag) {
		return nil, errNotServed
	}
	return h.takeUp(id)
}
