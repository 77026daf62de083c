package group

import (
	"fmt"
	"slices"

	"idrelay/chain"
)

// Standing returns the signed events, back to the genesis, on which a key's
// admission rests. It is empty for a key that was never admitted.
func (s *State) Standing(key chain.Key) []*chain.Event {
	if s.people != nil {
		return s.deviceStanding(key)
	}
	var p proof
	if t := s.Member(key); t != nil {
		s.traceAdmission(&p, t)
		return p.events
	}
	for _, t := range s.TenuresOf(key) {
		s.traceAdmission(&p, t)
	}
	return p.events
}

// Verdict explains why a key that once joined is not a member, with the
// signed events that show it. The reason is empty for a member or a stranger.
func (s *State) Verdict(key chain.Key) (reason string, events []*chain.Event) {
	if s.Member(key) != nil {
		return "", nil
	}
	if s.people != nil {
		return s.deviceVerdict(key)
	}
	var p proof
	var latest *Tenure
	for _, t := range s.TenuresOf(key) {
		s.traceEnding(&p, t, map[*Tenure]bool{})
		if latest == nil || t.join.Event.Time > latest.join.Event.Time {
			latest = t
		}
	}
	switch {
	case latest == nil:
		return "", nil
	case len(latest.Leaves) > 0:
		return ReasonLeft, p.events
	case len(latest.removals) > 0:
		return fmt.Sprintf("was removed by %q", s.tenureOf(latest.removals[0]).Name), p.events
	}
	return reasonVoid, p.events
}

// ReasonLeft is the verdict on a member who left.
const ReasonLeft = "has left"

const reasonVoid = "was let in by an invite or a member that no longer counts"

type proof struct {
	seen   map[*Act]bool
	events []*chain.Event
}

func (p *proof) add(act *Act) (added bool) {
	if act == nil || p.seen[act] {
		return false
	}
	if p.seen == nil {
		p.seen = map[*Act]bool{}
	}
	p.seen[act] = true
	p.events = append(p.events, act.Event)
	return true
}

func (s *State) traceAdmission(p *proof, t *Tenure) {
	for t != nil && t.Admitted && p.add(t.join) {
		p.add(s.act(s.id))
		if t.admit == nil {
			for _, promotion := range t.promotions {
				p.add(promotion)
			}
			return
		}
		s.traceOfficial(p, s.act(t.invite()))
		p.add(t.admit)
		t = s.tenureOf(t.admit)
	}
}

// traceOfficial adds an act of the founder or an admin, and its authority.
func (s *State) traceOfficial(p *proof, act *Act) {
	p.add(act)
	s.traceAdmission(p, s.tenureOf(act))
}

// traceEnding adds what ended a tenure or, if it is void, what ended those
// that it rested on.
func (s *State) traceEnding(p *proof, t *Tenure, visited map[*Tenure]bool) {
	if visited[t] {
		return
	}
	visited[t] = true
	for _, left := range t.Leaves {
		p.add(s.act(left.ID))
	}
	for _, act := range t.removals {
		s.traceOfficial(p, act)
	}
	for _, promotion := range t.promotions {
		for _, act := range s.demotionsOf(promotion.ref.ID) {
			p.add(promotion)
			p.add(act)
		}
	}
	j, ok := t.join.body.(*join)
	if t.Admitted || !ok {
		return
	}
	if issuer := s.Tenure(j.Invite.Tenure); issuer != nil {
		s.traceEnding(p, issuer, visited)
	}
	for act := range ofKind[*admit](s.byMention.under(t.ID)) {
		s.traceEnding(p, s.tenureOf(act), visited)
	}
}

// Suppose returns the state that would follow if acts that a peer has shown
// were linked too. Their chains are unknown, so they get no benefit of the
// doubt: they are outside every cut and behind every leave.
func (s *State) Suppose(shown []*Act) *State {
	shown = slices.DeleteFunc(slices.Clone(shown), func(act *Act) bool { return s.act(act.ref.ID) != nil })
	if len(shown) == 0 {
		return s
	}
	if slices.ContainsFunc(shown, func(act *Act) bool { return act.Cut() != nil }) {
		return s.evaluateWith(shown, s.doubting(shown)) // a shown cut may change the answers about linked acts
	}
	return s.With(shown, s.doubting(shown))
}

// doubting extends s's lineage to acts that are not linked.
func (s *State) doubting(shown []*Act) Lineage {
	unlinked := map[chain.ID]bool{}
	for _, act := range shown {
		for _, tip := range act.Cut() {
			unlinked[tip.ID] = true
		}
	}
	return func(a, b chain.Ref) bool {
		switch first := s.act(a.ID); {
		case first == nil:
			return false
		case unlinked[b.ID]:
			return a.Seq <= b.Seq
		case first.Event.Kind == KindLeave && s.people == nil && s.act(b.ID) == nil && !slices.Contains(s.tenureOf(first).Cuts, b):
			return true
		}
		return s.lineage(a, b)
	}
}

// EverAdmitted reports whether acts, taken alone, lead from the genesis of a
// group to an admission of key.
func EverAdmitted(id chain.ID, acts []*Act, key chain.Key) bool {
	s := Evaluate(id, acts, func(a, b chain.Ref) bool { return a.Seq <= b.Seq })
	return slices.ContainsFunc(s.TenuresOf(key), func(t *Tenure) bool { return t.Admitted && t.Role != "" })
}

// ParseProof reads and verifies the events of a Standing or a Verdict. An encrypted group's begin with its genesis.
func ParseProof(records []byte) ([]*Act, error) {
	events, err := chain.Parse(records)
	if err != nil {
		return nil, err
	}
	return Rules(len(events) > 0 && RulesOf(events[0]) == Encrypted).verifyActs(events)
}

// ParseActs reads and verifies some acts of a group that has these rules.
func (r Rules) ParseActs(records []byte) ([]*Act, error) {
	events, err := chain.Parse(records)
	if err != nil {
		return nil, err
	}
	return r.verifyActs(events)
}

func (r Rules) verifyActs(events []*chain.Event) (acts []*Act, err error) {
	acts = make([]*Act, len(events))
	for i, e := range events {
		if acts[i], _, err = r.Parse(e); err != nil {
			return nil, err
		}
		if acts[i] == nil {
			return nil, fmt.Errorf("%w: a proof holds only acts", chain.ErrMalformed)
		}
	}
	return acts, chain.Verify(events...)
}
