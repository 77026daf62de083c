package group

import (
	"iter"
	"slices"

	"idrelay/chain"
)

// With returns what [Evaluate] would give for s's acts and some more. An act must not come in an earlier
// call than the opening of its tenure, and the lineage must still give the answers that s was given.
//
// Most acts only add to a state, and take O(log n) each if they come after what they name. If one may
// change what an earlier act amounts to, all acts are evaluated again. In an encrypted group they always are, in linear time.
func (s *State) With(acts []*Act, lineage Lineage) *State {
	if s.people == nil && slices.ContainsFunc(acts, func(act *Act) bool { return act.Personal() != nil }) {
		return s.evaluateWith(acts, lineage)
	}
	next := sequel{&State{Name: s.Name, id: s.id, lineage: lineage, ledger: s.successor(), changes: s.changes, people: s.people}}
	if s.people != nil {
		next.evaluatePeople(acts)
		return next.State
	}
	for _, act := range acts {
		if !next.take(act) {
			return s.evaluateWith(acts, lineage)
		}
	}
	return next.State
}

func (s *State) evaluateWith(acts []*Act, lineage Lineage) *State {
	return Evaluate(s.id, append(slices.Collect(s.acts.Values()), acts...), lineage)
}

// A sequel is a state being made from the one before. It applies Evaluate's rules to one act at a time,
// and gives up wherever the order of Evaluate's steps could matter. Then take, or the method for that kind of act, returns false.
type sequel struct{ *State }

func (s sequel) take(act *Act) bool {
	if act.Event.GroupID() != s.id || s.act(act.ref.ID) != nil {
		return true
	}
	if act.Event.Kind == kindGenesis || some(s.byMention.under(act.ref.ID), func(*Act) bool { return true }) {
		return false
	}
	s.openTenure(act)
	if !s.inOwnTenure(act) {
		return false
	}
	s.file(act)
	s.noteChange(act.ref.ID)
	switch b := act.body.(type) {
	case *join: // it counts once it is admitted
	case *admit:
		return s.takeAdmit(act, b)
	case *leave:
		return s.takeLeave(act)
	case *removal:
		return s.takeRemoval(act, b)
	case *rename:
		s.edit(act.ref.Tenure, func(*Tenure) { s.applyRename(act, b) })
	case *forkProof:
		s.edit(b.proves.Tenure, func(*Tenure) { s.applyForkProof(act, b) })
	case *invite:
		if s.takeOfficial(act) {
			s.listInvite(act, b)
		}
	case *closure:
		if s.takeOfficial(act) {
			s.shut(b.Invite.ID, byAdmin)
		}
	case *setting:
		if s.takeOfficial(act) {
			s.takeValue(act, b)
		}
	case *promotion, *demotion:
		return act.ref.Tenure != s.id // anyone else's is void
	default:
		return false
	}
	return true
}

// edit lets change work on a copy of a tenure, which takes its place. The copy is nil if the tenure is unknown.
func (s sequel) edit(id chain.ID, change func(*Tenure)) {
	old := s.Tenure(id)
	if old == nil {
		change(nil)
		return
	}
	t := new(*old)
	t.Cuts, t.Leaves, t.removals, t.founderCuts = slices.Clip(t.Cuts), slices.Clip(t.Leaves), slices.Clip(t.removals), slices.Clip(t.founderCuts)
	s.tenures.Set(id, t)
	s.noteChange(id)
	change(t)
	s.members.Delete(t.Author)
	for _, stay := range s.TenuresOf(t.Author) {
		s.seat(stay)
	}
}

// takeOfficial reports whether the act counts.
func (s sequel) takeOfficial(act *Act) bool {
	if s.byFounder(act) || s.byAdmin(act) {
		s.enact(act)
	}
	return s.Counts(act.ref.ID)
}

func (s sequel) takeAdmit(act *Act, b *admit) bool {
	if !s.countIfStands(act) {
		return true
	}
	switch t := s.Tenure(b.Join); {
	case t == nil:
	case t.Admitted: // a second way in may be the shorter, which Standing shows
		return false
	case !s.invited(t):
	case s.hasActed(t, func(*Act) bool { return true }): // those acts may count now
		return false
	default:
		s.edit(t.ID, func(t *Tenure) {
			s.admitTenure(t, act)
			s.recordUse(t, act)
		})
	}
	return true
}

func (s sequel) takeLeave(act *Act) bool {
	s.edit(act.ref.Tenure, func(t *Tenure) {
		t.Leaves = append(t.Leaves, act.ref)
		slices.SortFunc(t.Leaves, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	})
	s.countIfStands(act)
	return !s.hasActed(s.tenureOf(act), func(other *Act) bool { return s.Counts(other.ref.ID) && s.afterLeave(other) })
}

func (s sequel) takeRemoval(act *Act, b *removal) bool {
	id := b.Cut[0].Tenure
	if s.edit(id, func(*Tenure) { s.takeOfficial(act) }); !s.Counts(act.ref.ID) {
		return true
	}
	// A first cut can void acts, and a second can bring them back.
	t := s.Tenure(id)
	if len(t.removals) > 1 || s.hasActed(t, func(other *Act) bool { return s.Counts(other.ref.ID) && !s.within(other, b.Cut) }) {
		return false
	}
	for issued := range ofKind[*invite](s.byTenure.under(id)) {
		s.shut(issued.ref.ID, issuerOusted)
	}
	if t.redeemed != nil {
		s.shut(t.invite(), joinerOusted)
	}
	return true
}

func (s sequel) takeValue(act *Act, b *setting) {
	s.markReplaced(b)
	values := append(slices.Clone(s.settings.Get(b.key())), act)
	values = slices.DeleteFunc(values, func(value *Act) bool { return s.replaced.Get(value.ref.ID) })
	slices.SortFunc(values, compareActs)
	s.settings.Set(b.key(), values)
}

// hasActed reports whether any act of a tenure, after its opening, matches.
func (s sequel) hasActed(t *Tenure, matches func(*Act) bool) bool {
	return some(s.byTenure.under(t.ID), func(act *Act) bool { return act.ref.Seq > 0 && matches(act) })
}

func some(acts iter.Seq[*Act], matches func(*Act) bool) bool {
	for act := range acts {
		if matches(act) {
			return true
		}
	}
	return false
}
