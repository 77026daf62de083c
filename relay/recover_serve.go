package relay

import (
	"cmp"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/relay/internal/enrol"
	"idrelay/relay/internal/rangesync"
	"idrelay/relay/internal/wire"
)

// maxDevicesOfRemoved is where a removed person's words stop adding acts.
const maxDevicesOfRemoved = 4 * people.MaxDevices

// serveRecover answers whoever has a person's recovery key. It asks neither whether that person is a member now,
// nor whether this node is, since a thief may have ended either.
func (h *Host) serveRecover(g *Group, s *Stream) error {
	var claim enrol.Claim
	if err := s.Receive(&claim, maxPreface); err != nil {
		return err
	}
	if !claim.Proves(s.Peer, h.self) {
		return fmt.Errorf("a recovery's claim: %w", chain.ErrSignature)
	}
	if claim.Step == enrol.List {
		return h.listHoldings(s, claim.Key)
	}
	if g == nil || !slices.ContainsFunc(g.claimable(claim.Key), func(p *people.Person) bool { return p.ID == claim.Person }) {
		h.config.Dropped("unknown_recovery_key")
		return errNotServed
	}
	release, ok := g.syncer.serving.take(claim.Key) // by the words, since node keys cost nothing
	if !ok {
		h.config.Dropped("too_many_syncs")
		return errBusy
	}
	defer release()
	defer h.p2p.Hold(s.conn)()
	switch claim.Step {
	case enrol.Sync:
		s.sendBulk()
		return rangesync.ServeTips(&s.Framer, g.log, func(v *eventstore.View) []chain.Ref { return tipsFor(v, claim.Person) })
	case enrol.Take:
		return g.takeStatements(s, claim)
	}
	return errNotServed
}

// claimable returns those who were admitted with a recovery key, the owner first and the removed last. Only a node that has been a member says.
func (g *Group) claimable(recoveryKey chain.Key) (found []*people.Person) {
	state := g.state()
	if state.People() == nil || len(state.TenuresOf(g.host.self)) == 0 {
		return nil
	}
	for _, p := range state.People().People() {
		if p.RecoveryKey == recoveryKey && p.Admitted {
			found = append(found, p)
		}
	}
	rank := func(p *people.Person) int {
		return slices.Index([]bool{p.Role == people.Owner, !p.Removed(), true}, true)
	}
	slices.SortStableFunc(found, func(a, b *people.Person) int { return cmp.Compare(rank(a), rank(b)) })
	return found
}

func (h *Host) listHoldings(s *Stream, recoveryKey chain.Key) error {
	listed := false
	for _, g := range h.Groups() {
		for _, p := range g.claimable(recoveryKey) {
			listed = true // with no cap, since only the claimant can tell a look-alike
			s.SetIdleTimeout(handshakeTime)
			if err := s.Send(g.holdingOf(p)); err != nil {
				return err
			}
		}
	}
	if !listed {
		h.config.Dropped("unknown_recovery_key")
	}
	return s.Send(enrol.Holding{})
}

func (g *Group) holdingOf(p *people.Person) enrol.Holding {
	view, holding := g.log.View(), enrol.Holding{First: chain.Append(nil, p.First().Event)}
	if p.Removed() {
		return holding
	}
	for _, d := range p.Devices() {
		holding.Tips = append(holding.Tips, view.Ends(d.ID)...)
		for _, act := range *g.departure.verdict.Load() {
			if ref := act.Event.Ref(); ref.Tenure == d.ID && !view.Has(ref) {
				holding.Unlinked = append(holding.Unlinked, ref)
			}
		}
	}
	holding.Tips, holding.Unlinked = holding.Tips[:min(len(holding.Tips), enrol.MaxTips)], holding.Unlinked[:min(len(holding.Unlinked), enrol.MaxTips)]
	return holding
}

// tipsFor shows someone who has been removed only that, and so only what came before it.
func tipsFor(v *eventstore.View, person chain.ID) (tips []chain.Ref) {
	state := v.State().People()
	p := state.Person(person)
	if !p.Removed() {
		return v.Tips()
	}
	proof := state.NewProof()
	proof.Admission(state.Device(p.ID))
	proof.Ending(state.Device(p.ID))
	for _, act := range proof.Acts {
		tips = append(tips, act.Event.Ref())
	}
	return tips
}

// takeStatements links only what it would from any member: statements up to their cap, and a join that one of them names.
func (g *Group) takeStatements(s *Stream, claim enrol.Claim) error {
	s.SetIdleTimeout(syncIdle)
	records, err := s.ReadMessage(nil, wire.MaxFrame)
	if err != nil {
		return err
	}
	if p := g.state().People().Person(claim.Person); p.Removed() && len(p.Devices()) > maxDevicesOfRemoved {
		g.host.config.Dropped("too_many_recoveries")
		return s.Send(enrol.Taken{})
	}
	acts, err := g.state().Rules().ParseActs(records)
	if err != nil {
		return err
	}
	var events []*chain.Event
	for _, act := range acts {
		e, personal := act.Event, act.Personal()
		spoken := personal != nil && e.Author == claim.Key && personal.IsStatement() && personal.Subject() == claim.Person
		joins := personal != nil && enrol.IsJoin(personal, e.Group, claim.Person, chain.ID{}, s.Peer)
		if e.Group != g.log.ID() || !spoken && !joins {
			return fmt.Errorf("%w: neither the peer's own join nor a statement of its words", chain.ErrMalformed)
		}
		events = append(events, e)
	}
	before := g.log.View()
	if err := g.log.Take(g.ctx, &eventstore.Source{Via: eventstore.Sync, Sender: s.Peer}, events...); err != nil {
		return err
	}
	taken := enrol.Taken{All: true}
	for _, e := range events {
		if !g.log.View().Has(e.Ref()) {
			taken.All = false
		} else if !before.Has(e.Ref()) {
			g.Broadcast([]*chain.Event{e})
		}
	}
	if g.log.View().State() != before.State() {
		g.logger.Info("took a recovery", "peer", s.Peer)
		g.moved() // a node that seemed removed has all but stopped dialling
	}
	return s.Send(taken)
}
