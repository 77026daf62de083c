package group

import (
	"cmp"
	"slices"

	"idrelay/chain"
)

// A Lineage reports whether a is b or one of b's chain ancestors. It is asked
// only about acts and the tips of cuts, and only about two of one tenure.
type Lineage func(a, b chain.Ref) bool

// Evaluate returns the state that a set of acts gives the group with this ID.
// It is the definition: [State.With] is only a quicker way to the same state.
func Evaluate(id chain.ID, acts []*Act, lineage Lineage) *State {
	s := &State{id: id, lineage: lineage, ledger: newLedger(), changes: new(change)}
	if slices.ContainsFunc(acts, func(act *Act) bool { return act.ref.ID == id && act.Personal() != nil }) {
		s.evaluatePeople(acts)
		return s
	}
	s.index(slices.DeleteFunc(slices.Clone(acts), func(act *Act) bool { return act.Event.GroupID() != id || act.Personal() != nil }))
	s.founderActs()
	s.adminActs()
	s.admissions()
	s.otherActs()
	s.seatMembers()
	s.tallyInvites()
	s.resolveSettings()
	return s
}

func (s *State) index(acts []*Act) {
	slices.SortFunc(acts, compareActs) // B-trees fill faster in order
	for _, act := range acts {
		s.openTenure(act)
	}
	for _, act := range acts {
		if s.inOwnTenure(act) {
			s.file(act)
		}
	}
	for act := range every[*leave](s) {
		t := s.tenureOf(act)
		t.Leaves = append(t.Leaves, act.ref)
	}
}

// openTenure lists the tenure that an act opens, if it opens one.
func (s *State) openTenure(act *Act) {
	switch b := act.body.(type) {
	case *genesis:
		s.Name = b.Group
		s.tenures.Set(s.id, &Tenure{ID: s.id, Author: act.Event.Author, Name: b.Founder, Role: Founder, join: act})
	case *join:
		s.tenures.Set(act.ref.ID, &Tenure{ID: act.ref.ID, Author: act.Event.Author, Name: b.Name, Role: Member, join: act})
	}
}

func (s *State) inOwnTenure(act *Act) bool {
	t := s.tenureOf(act)
	return t != nil && t.Author == act.Event.Author
}

func (s *State) founderActs() {
	founder := s.Tenure(s.id)
	if founder == nil {
		return
	}
	s.admitTenure(founder, nil)
	for act, b := range every[*promotion](s) {
		if t := s.Tenure(b.Tenure); s.byFounder(act) && t != nil && t != founder {
			s.count(act)
			t.promotions = append(t.promotions, act)
			s.admitTenure(t, nil)
		}
	}
	for act, b := range every[*demotion](s) {
		if s.byFounder(act) && s.promotes(b.Promotion.ID, b.Cut[0].Tenure) {
			s.count(act)
			s.demotions.Set(b.Promotion.ID, append(s.demotionsOf(b.Promotion.ID), act))
		}
	}
	for act := range every[official](s) {
		if s.byFounder(act) {
			s.enact(act)
		}
	}
}

func (s *State) byFounder(act *Act) bool { return act.ref.Tenure == s.id && !s.afterLeave(act) }

func (s *State) adminActs() {
	for act := range every[official](s) {
		if s.byAdmin(act) {
			s.enact(act)
		}
	}
}

// byAdmin reports whether an official act rests on a promotion that covers it.
func (s *State) byAdmin(act *Act) bool {
	on := act.body.(official).restsOn()
	return len(on) > 0 && s.promotes(on[0].ID, act.ref.Tenure) && !s.afterLeave(act) &&
		s.within(act, cutsOf(s.demotionsOf(on[0].ID))) && s.within(act, s.tenureOf(act).founderCuts)
}

// enact counts an act whose author had the authority, unless it oversteps that.
func (s *State) enact(act *Act) {
	byFounder := act.ref.Tenure == s.id
	switch b := act.body.(type) {
	case *removal:
		t := s.Tenure(b.Cut[0].Tenure)
		if t == nil || t.Role == Founder || !byFounder && !s.demotedBy(t, b.Demotions) {
			return
		}
		t.removals = append(t.removals, act)
		t.Cuts = append(t.Cuts, b.Cut...)
		if byFounder {
			t.founderCuts = append(t.founderCuts, b.Cut...)
		}
	case *setting:
		if !b.key().allows(b.Value) || b.key() == MinVersion && !byFounder {
			return
		}
	}
	s.count(act)
}

// demotedBy reports whether named holds a demotion for each of t's promotions.
func (s *State) demotedBy(t *Tenure, named []chain.Ref) bool {
	for _, p := range t.promotions {
		if !slices.ContainsFunc(s.demotionsOf(p.ref.ID), func(d *Act) bool { return slices.Contains(named, d.ref) }) {
			return false
		}
	}
	return true
}

// admissions spreads outward from the founder and the promoted, so a ring of
// outsiders who admit each other stays out.
func (s *State) admissions() {
	queue := slices.DeleteFunc(s.Tenures(), func(t *Tenure) bool { return !t.Admitted })
	for ; len(queue) > 0; queue = queue[1:] {
		for act, b := range ofKind[*admit](s.byTenure.under(queue[0].ID)) {
			if t := s.Tenure(b.Join); s.countIfStands(act) && t != nil && !t.Admitted && s.invited(t) {
				s.admitTenure(t, act)
				queue = append(queue, t)
			}
		}
	}
}

func (s *State) admitTenure(t *Tenure, by *Act) {
	t.Admitted, t.admit = true, by
	s.count(t.join)
}

func (s *State) invited(t *Tenure) bool {
	j := t.join.body.(*join)
	if !s.Counts(j.Invite.ID) {
		return false
	}
	i, ok := s.act(j.Invite.ID).body.(*invite)
	return ok && i.Key == j.Key
}

func (s *State) otherActs() {
	for act := range s.acts.Values() {
		switch b := act.body.(type) {
		case *leave:
			s.countIfStands(act)
		case *rename:
			s.applyRename(act, b)
		case *forkProof:
			s.applyForkProof(act, b)
		}
	}
}

// applyRename lets the name furthest along the chain win, and across a fork the one with the greatest ID.
func (s *State) applyRename(act *Act, b *rename) {
	t := s.tenureOf(act)
	if s.countIfStands(act) && (t.named == nil || cmp.Or(cmp.Compare(act.ref.Seq, t.named.ref.Seq), compareActs(act, t.named)) > 0) {
		t.named, t.Name = act, b.Name
	}
}

func (s *State) applyForkProof(act *Act, b *forkProof) {
	if t := s.Tenure(b.proves.Tenure); s.countIfStands(act) && t != nil && t.Author == b.proves.Author {
		t.Forked = true
	}
}

func (s *State) seatMembers() {
	for t := range s.tenures.Values() {
		if len(s.livePromotions(t)) > 0 {
			t.Role = Admin
		}
		s.seat(t)
	}
}

// seat gives each key one tenure to act in, should it hold several: the first that it is offered of the highest role.
func (s *State) seat(t *Tenure) {
	if seated := s.Member(t.Author); t.Current() && (seated == nil || t.rank() < seated.rank()) {
		s.members.Set(t.Author, t)
	}
}

func (s *State) livePromotions(t *Tenure) []*Act {
	return slices.DeleteFunc(slices.Clone(t.promotions), func(p *Act) bool { return len(s.demotionsOf(p.ref.ID)) > 0 })
}

func (s *State) promotes(id, tenure chain.ID) bool {
	if !s.Counts(id) {
		return false
	}
	p, ok := s.act(id).body.(*promotion)
	return ok && p.Tenure == tenure
}

// countIfStands applies the rule for everything that needs no authority.
func (s *State) countIfStands(act *Act) (stands bool) {
	t := s.tenureOf(act)
	if stands = t.Admitted && s.within(act, t.Cuts) && !s.afterLeave(act); stands {
		s.count(act)
	}
	return stands
}

func (s *State) within(act *Act, cuts []chain.Ref) bool {
	return len(cuts) == 0 || slices.ContainsFunc(cuts, func(tip chain.Ref) bool { return s.lineage(act.ref, tip) })
}

func (s *State) afterLeave(act *Act) bool {
	return slices.ContainsFunc(s.tenureOf(act).Leaves, func(left chain.Ref) bool {
		return left != act.ref && s.lineage(left, act.ref)
	})
}

func cutsOf(acts []*Act) (tips []chain.Ref) {
	for _, act := range acts {
		tips = append(tips, act.Cut()...)
	}
	return tips
}
