package link

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

// Evaluate brings the state up to date, and from it how much of each branch counts.
func (t *Tree) Evaluate() {
	// The state keeps its lineage, so that must not see later changes.
	frozen := &Tree{branches: t.branches, places: t.places}
	t.branches, t.places = t.branches.Successor(), t.places.Successor()
	before, added := t.State, t.unjudged
	t.unjudged.acts, t.unjudged.branches = nil, nil
	if before == nil {
		t.State = group.Evaluate(t.Group, added.acts, frozen.lineage)
	} else {
		t.State = before.With(added.acts, frozen.lineage)
	}
	due := slices.Concat(added.branches, t.branchesChangedSince(before))
	for _, act := range append(added.acts, t.State.RecountedSince(before)...) {
		due = append(due, t.places.Get(act.Event.ID).branch) // it may be the tip
	}
	slices.Sort(due)
	for _, n := range slices.Compact(due) {
		t.change(n, func(b *Branch) { b.counted = t.countedBound(n) })
	}
}

// branchesChangedSince returns branches among which are all that count further, or less far, than in an earlier state.
func (t *Tree) branchesChangedSince(earlier *group.State) (branches []int) {
	for _, tenure := range t.State.ChangedSince(earlier) {
		branches = append(branches, t.BranchesOf(tenure.ID)...)
	}
	slices.Sort(branches)
	return branches
}

func (t *Tree) countedBound(n int) uint64 {
	tenure := t.State.Tenure(t.Branch(n).Tenure)
	if tenure == nil || !tenure.Admitted {
		return 0
	}
	bound := t.Bound(n, tenure.Limits())
	for _, left := range tenure.Leaves {
		if t.Precedes(t.spotOf(left), Spot{n, t.Branch(n).End - 1}) {
			bound = min(bound, left.Seq+1)
		}
	}
	return bound
}

// Bound returns the seq below which a branch is within some tip of each of the lists. Acts name those tips.
func (t *Tree) Bound(n int, limits [][]chain.Ref) uint64 {
	bound := uint64(unbounded)
	for _, tips := range limits {
		var reach uint64
		for _, tip := range tips {
			reach = max(reach, t.reach(t.spotOf(tip), n))
		}
		bound = min(bound, reach)
	}
	return bound
}

// Counts reports whether the event at a spot, which has this ID, counts.
func (t *Tree) Counts(s Spot, id chain.ID) bool {
	if t.places.Get(id).act != nil {
		return t.State.Counts(id)
	}
	return s.Branch < t.BranchCount() && s.Seq < t.Branch(s.Branch).counted
}

// Counted returns the number of events that count.
func (t *Tree) Counted() (n uint64) {
	for _, b := range t.Branches() {
		n += b.countedEnd() - b.Start
	}
	for at, act := range t.acts.All() {
		if t.State.Counts(act.Event.ID) {
			n++
		}
		if at.Seq < t.Branch(at.Branch).counted {
			n--
		}
	}
	return n
}

// Reinstated returns the current members whose removal this node once applied.
func (t *Tree) Reinstated() (tenures []*group.Tenure) {
	removals := slices.DeleteFunc(slices.Collect(t.acts.Values()), func(act *group.Act) bool {
		return act.Event.Kind != group.KindRemove || !t.places.Get(act.Event.ID).applied
	})
	for _, act := range t.inOrderOfLinking(removals) {
		if back := t.removedBy(act); back != nil && back.Current() && !slices.Contains(tenures, back) {
			tenures = append(tenures, back)
		}
	}
	return tenures
}

// removedBy returns the tenure that a removal names or, where that is a person, a current one of theirs.
func (t *Tree) removedBy(removal *group.Act) *group.Tenure {
	if removal.Personal() == nil {
		return t.State.Tenure(removal.Cut()[0].Tenure)
	}
	if devices := t.State.People().Person(removal.Personal().Subject()).CurrentDevices(); len(devices) > 0 {
		return t.State.Tenure(devices[0].ID)
	}
	return nil
}

// A Shift is a change of verdict on events that were linked already, as when a removal voids a member's last
// messages. It covers a stretch of one branch, the seqs from From up to but not including To, and
// there either the acts or the ordinary events. The log stores it, so that readers learn of the change.
type Shift struct {
	_        struct{} `cbor:",toarray"`
	Branch   int
	From, To uint64
	Acts     bool
}

// ShiftsSince compares what counted in an earlier tree with what counts of the same events now.
func (t *Tree) ShiftsSince(base *Tree) (restored, retracted []Shift) {
	if t.State == base.State {
		return nil, nil
	}
	for _, act := range t.inOrderOfLinking(t.State.RecountedSince(base.State)) {
		at := t.spotOf(act.Event.Ref())
		s := Shift{Branch: at.Branch, From: at.Seq, To: at.Seq + 1, Acts: true}
		if t.State.Counts(act.Event.ID) {
			restored = append(restored, s)
		} else {
			retracted = append(retracted, s)
		}
	}
	for _, n := range t.branchesChangedSince(base.State) {
		if n >= base.BranchCount() {
			break
		}
		old := *base.Branch(n)
		before := old.countedEnd()
		old.counted = t.Branch(n).counted
		switch after := old.countedEnd(); {
		case after > before:
			restored = append(restored, Shift{Branch: n, From: before, To: after})
		case after < before:
			retracted = append(retracted, Shift{Branch: n, From: after, To: before})
		}
	}
	return restored, retracted
}
