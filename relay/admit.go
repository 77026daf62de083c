package relay

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

const maxJoin = 4 << 10

// A joiner sends a knock and then, if the answer names the invite, its join.
type (
	knock struct {
		Invite chain.ID        `cbor:"1,keyasint"`
		Proof  chain.Signature `cbor:"2,keyasint"`
	}
	joinAnswer struct {
		// Refusal says why not. With Unknown, another member may know better.
		Refusal string `cbor:"1,keyasint,omitempty"`
		Unknown bool   `cbor:"2,keyasint,omitempty"`
		// Invite is the invite's position, which the join must name.
		Invite *chain.Ref `cbor:"3,keyasint,omitempty"`
		// Tenure is set once the joiner is a member.
		Tenure *chain.ID `cbor:"4,keyasint,omitempty"`
	}
)

// admissions lets joiners in.
type admissions struct {
	g *Group
	// turn lets in one at a time, so that an invite's last use goes to only one.
	turn *semaphore.Weighted
}

func newAdmissions(g *Group) *admissions { return &admissions{g, semaphore.NewWeighted(1)} }

func (h *Host) serveJoin(g *Group, s *Stream) error {
	var k knock
	if err := s.Receive(&k, maxPreface); err != nil {
		return err
	}
	// Without the invite's secret, a peer cannot tell a wrong group from a wrong invite.
	if g == nil || !g.may(group.Carry, h.self) || !g.admissions.recognises(k, s.Peer) {
		h.config.Dropped("unknown_invite")
		return s.Send(joinAnswer{Refusal: "it knows of no such invite", Unknown: true})
	}
	ctx, cancel := context.WithTimeout(g.ctx, 2*handshakeTime)
	defer cancel()
	if err := g.AwaitFirstWrite(ctx); err != nil {
		return err
	}
	answer := g.admissions.judge(k.Invite, s.Peer)
	if err := s.Send(answer); err != nil || answer.Invite == nil {
		return err
	}
	record, err := s.ReadMessage(nil, maxJoin)
	if err != nil {
		return err
	}
	acts, err := g.state().Rules().ParseActs(record)
	if err != nil {
		return err
	}
	if len(acts) != 1 || acts[0].Event.Author != s.Peer || acts[0].Event.Group != g.log.ID() {
		return fmt.Errorf("%w: not the peer's own join", chain.ErrMalformed)
	}
	if answer, err = g.admissions.admit(ctx, k.Invite, acts[0]); err != nil {
		answer = joinAnswer{Refusal: "it could not record the admission", Unknown: true}
		g.logger.Warn("could not admit a joiner", "peer", s.Peer, "error", err)
	}
	return s.Send(answer)
}

func (a *admissions) recognises(k knock, joiner chain.Key) bool {
	state := a.g.state()
	invite := state.InviteTerms(k.Invite)
	return invite != nil && state.Proves(invite, joiner, k.Proof)
}

func (a *admissions) judge(id chain.ID, joiner chain.Key) joinAnswer {
	g := a.g
	state := g.state()
	if t := state.Member(joiner); t != nil {
		return joinAnswer{Tenure: &t.ID}
	}
	invite := state.InviteTerms(id)
	if invite == nil {
		return joinAnswer{Refusal: "the invite no longer counts"}
	}
	if err := invite.Refusal(g.host.config.Now()); err != nil {
		return joinAnswer{Refusal: err.Error()}
	}
	return joinAnswer{Invite: &invite.Ref}
}

func (a *admissions) admit(ctx context.Context, id chain.ID, join *group.Act) (joinAnswer, error) {
	g := a.g
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return joinAnswer{}, err
	}
	defer a.turn.Release(1)
	e := join.Event
	if answer := a.judge(id, e.Author); answer.Invite == nil {
		return answer, nil
	}
	if invite := g.state().InviteTerms(id); invite == nil || !invite.Redeems(join) {
		return joinAnswer{}, errors.New("the join is for another invite")
	}
	if t := g.state().Tenure(e.ID); t != nil && t.Admitted {
		return joinAnswer{Refusal: "that stay in the group has ended"}, nil
	}
	err := g.log.Take(ctx, &eventstore.Source{Via: eventstore.Sync, Sender: e.Author, Complete: true}, e)
	if err == nil {
		g.Broadcast([]*chain.Event{e}) // so that at the neighbours the admit links on arrival
		_, err = g.log.Commit(ctx, group.Admit(e.ID))
	}
	if err == nil {
		g.logger.Info("admitted a member", "peer", e.Author)
	}
	return joinAnswer{Tenure: &e.ID}, err
}
