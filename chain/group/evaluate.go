package group

import (
	"cmp"
	"maps"
	"slices"

	"idrelay/chain"
)

// A Lineage reports whether a is b or one of b's chain ancestors. It is asked
// only about acts and the tips of cuts, and only about two of one tenure.
type Lineage func(a, b chain.Ref) bool

// Evaluate returns the state that a set of acts gives the group with this ID.
func Evaluate(id chain.ID, acts []*Act, lineage Lineage) *State {
	s := &State{
		id: id, lineage: lineage,
		acts:      make(map[chain.ID]*Act, len(acts)),
		counted:   make(map[chain.ID]bool, len(acts)),
		tenures:   map[chain.ID]*Tenure{},
		members:   map[chain.Key]*Tenure{},
		demotions: map[chain.ID][]*Act{},
		invites:   map[chain.ID]*Invite{},
		settings:  map[Setting][]*Act{},
	}
	s.index(acts)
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
	for _, act := range acts {
		if act.Event.GroupID() != s.id {
			continue
		}
		switch b := act.body.(type) {
		case *genesis:
			s.Name = b.Group
			s.tenures[s.id] = &Tenure{ID: s.id, Author: act.Event.Author, Name: b.Founder, Role: Founder, join: act}
		case *join:
			s.tenures[act.ref.ID] = &Tenure{ID: act.ref.ID, Author: act.Event.Author, Name: b.Name, Role: Member, join: act}
		}
	}
	for _, act := range acts {
		if t := s.tenures[act.ref.Tenure]; t != nil && t.Author == act.Event.Author && act.Event.GroupID() == s.id {
			s.acts[act.ref.ID] = act
		}
	}
	s.sorted = slices.SortedFunc(maps.Values(s.acts), func(a, b *Act) int { return a.ref.ID.Compare(b.ref.ID) })
	for act := range ofKind[*leave](s) {
		t := s.tenures[act.ref.Tenure]
		t.Leaves = append(t.Leaves, act.ref)
	}
}

// ofKind iterates over the acts whose body is a B, in order of ID.
func ofKind[B any](s *State) func(func(*Act, B) bool) {
	return func(yield func(*Act, B) bool) {
		for _, act := range s.sorted {
			if b, ok := act.body.(B); ok && !yield(act, b) {
				return
			}
		}
	}
}

func (s *State) founderActs() {
	founder := s.tenures[s.id]
	if founder == nil {
		return
	}
	s.admitTenure(founder, nil)
	byFounder := func(act *Act) bool { return act.ref.Tenure == s.id && !s.afterLeave(act) }
	for act, b := range ofKind[*promotion](s) {
		if t := s.tenures[b.Tenure]; byFounder(act) && t != nil && t != founder {
			s.counted[act.ref.ID] = true
			t.promotions = append(t.promotions, act)
			s.admitTenure(t, nil)
		}
	}
	for act, b := range ofKind[*demotion](s) {
		if byFounder(act) && s.promotes(b.Promotion.ID, b.Cut[0].Tenure) {
			s.counted[act.ref.ID] = true
			s.demotions[b.Promotion.ID] = append(s.demotions[b.Promotion.ID], act)
		}
	}
	for act := range ofKind[official](s) {
		if byFounder(act) {
			s.enact(act)
		}
	}
}

func (s *State) adminActs() {
	for act, b := range ofKind[official](s) {
		on := b.restsOn()
		if len(on) == 0 || !s.promotes(on[0].ID, act.ref.Tenure) || s.afterLeave(act) {
			continue
		}
		if s.within(act, cutsOf(s.demotions[on[0].ID])) && s.within(act, s.tenures[act.ref.Tenure].founderCuts) {
			s.enact(act)
		}
	}
}

// enact counts an act whose author had the authority, unless it oversteps that.
func (s *State) enact(act *Act) {
	byFounder := act.ref.Tenure == s.id
	switch b := act.body.(type) {
	case *removal:
		t := s.tenures[b.Cut[0].Tenure]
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
	s.counted[act.ref.ID] = true
}

// demotedBy reports whether named holds a demotion for each of t's promotions.
func (s *State) demotedBy(t *Tenure, named []chain.Ref) bool {
	for _, p := range t.promotions {
		if !slices.ContainsFunc(s.demotions[p.ref.ID], func(d *Act) bool { return slices.Contains(named, d.ref) }) {
			return false
		}
	}
	return true
}

// admissions spreads outward from the founder and the promoted, so a ring of
// outsiders who admit each other stays out.
func (s *State) admissions() {
	admits := map[chain.ID][]*Act{}
	for act := range ofKind[*admit](s) {
		admits[act.ref.Tenure] = append(admits[act.ref.Tenure], act)
	}
	queue := slices.DeleteFunc(s.Tenures(), func(t *Tenure) bool { return !t.Admitted })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, act := range admits[queue[0].ID] {
			if !s.stands(act) {
				continue
			}
			s.counted[act.ref.ID] = true
			if t := s.tenures[act.body.(*admit).Join]; t != nil && !t.Admitted && s.invited(t) {
				s.admitTenure(t, act)
				queue = append(queue, t)
			}
		}
	}
}

func (s *State) admitTenure(t *Tenure, by *Act) {
	t.Admitted, t.admit = true, by
	s.counted[t.ID] = true
}

func (s *State) invited(t *Tenure) bool {
	j := t.join.body.(*join)
	if !s.counted[j.Invite.ID] {
		return false
	}
	i, ok := s.acts[j.Invite.ID].body.(*invite)
	return ok && i.Key == j.Key
}

func (s *State) otherActs() {
	for act := range ofKind[*leave](s) {
		s.counted[act.ref.ID] = s.stands(act)
	}
	for act, b := range ofKind[*rename](s) {
		s.counted[act.ref.ID] = s.stands(act)
		if t := s.tenures[act.ref.Tenure]; s.counted[act.ref.ID] && (t.named == nil || t.named.ref.Seq <= act.ref.Seq) {
			t.named, t.Name = act, b.Name
		}
	}
	for act, b := range ofKind[*forkProof](s) {
		s.counted[act.ref.ID] = s.stands(act)
		if t := s.tenures[b.proves.Tenure]; s.counted[act.ref.ID] && t != nil && t.Author == b.proves.Author {
			t.Forked = true
		}
	}
}

// seatMembers gives each key one tenure to act in, should it hold several.
func (s *State) seatMembers() {
	for _, t := range s.Tenures() {
		if len(s.livePromotions(t)) > 0 {
			t.Role = Admin
		}
		if seated := s.members[t.Author]; t.Current() && (seated == nil || cmp.Less(t.rank(), seated.rank())) {
			s.members[t.Author] = t
		}
	}
}

func (s *State) livePromotions(t *Tenure) []*Act {
	return slices.DeleteFunc(slices.Clone(t.promotions), func(p *Act) bool { return len(s.demotions[p.ref.ID]) > 0 })
}

func (s *State) promotes(id, tenure chain.ID) bool {
	if !s.counted[id] {
		return false
	}
	p, ok := s.acts[id].body.(*promotion)
	return ok && p.Tenure == tenure
}

// stands applies the rule for everything that needs no authority.
func (s *State) stands(act *Act) bool {
	t := s.tenures[act.ref.Tenure]
	return t.Admitted && s.within(act, t.Cuts) && !s.afterLeave(act)
}

func (s *State) within(act *Act, cuts []chain.Ref) bool {
	return len(cuts) == 0 || slices.ContainsFunc(cuts, func(tip chain.Ref) bool { return s.lineage(act.ref, tip) })
}

func (s *State) afterLeave(act *Act) bool {
	return slices.ContainsFunc(s.tenures[act.ref.Tenure].Leaves, func(left chain.Ref) bool {
		return left != act.ref && s.lineage(left, act.ref)
	})
}

func cutsOf(acts []*Act) (tips []chain.Ref) {
	for _, act := range acts {
		tips = append(tips, act.Cut()...)
	}
	return tips
}
