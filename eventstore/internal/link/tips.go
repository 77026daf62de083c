package link

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const domainDigest chain.Domain = "digest"

// Tips returns the counted events that no counted event of their tenure follows, ordered
// by tenure and then by ID. Two trees have one digest exactly when they count the same events.
func (t *Tree) Tips() (tips []chain.Ref, digest chain.ID) {
	strays := map[chain.ID][]*group.Act{}
	for _, act := range t.acts {
		if at := t.spotOf(act.Event.Ref()); t.State.Counts(act.Event.ID) && at.Seq >= t.Branches[at.Branch].counted {
			strays[act.Event.Tenure] = append(strays[act.Event.Tenure], act)
		}
	}
	for _, tenure := range t.State.Tenures() {
		tips = append(tips, t.tipsOf(tenure, strays[tenure.ID])...)
	}
	return tips, domainDigest.Hash(t.Group[:], chain.Encode(tips))
}

type located struct {
	ref chain.Ref
	at  Spot
}

// tipsOf needs no archive: the counted part of a chain can only end at a tip, a
// cut, a leave or an act. Strays are acts that count beyond their tenure's cut.
func (t *Tree) tipsOf(tenure *group.Tenure, strays []*group.Act) (tips []chain.Ref) {
	var ends []located
	consider := func(ref chain.Ref, at Spot) {
		for act := t.places[ref.ID].act; act != nil && ref.Seq > 0 && !t.State.Counts(ref.ID); act = t.places[ref.ID].act {
			ref = act.Event.PrevRef()
			at = t.Ancestor(at, ref.Seq)
		}
		if t.Counts(at, ref.ID) && !slices.Contains(ends, located{ref, at}) {
			ends = append(ends, located{ref, at})
		}
	}
	for _, n := range t.byTenure[tenure.ID] {
		consider(t.Branches[n].Ref(), Spot{n, t.Branches[n].End - 1})
	}
	for _, ref := range slices.Concat(tenure.Cuts, tenure.Leaves) {
		consider(ref, t.spotOf(ref))
	}
	for _, act := range strays {
		consider(act.Event.Ref(), t.spotOf(act.Event.Ref()))
	}
	for _, end := range ends {
		if !slices.ContainsFunc(ends, func(other located) bool { return other != end && t.Precedes(end.at, other.at) }) {
			tips = append(tips, end.ref)
		}
	}
	slices.SortFunc(tips, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	return tips
}

// Counted returns the number of events that count.
func (t *Tree) Counted() (n uint64) {
	for i := range t.Branches {
		n += t.Branches[i].countedEnd() - t.Branches[i].Start
	}
	for _, act := range t.acts {
		if t.State.Counts(act.Event.ID) {
			n++
		}
		if at := t.spotOf(act.Event.Ref()); at.Seq < t.Branches[at.Branch].counted {
			n--
		}
	}
	return n
}

// Reinstated returns the current members whose removal this node once applied.
func (t *Tree) Reinstated() (tenures []*group.Tenure) {
	for _, act := range t.acts {
		if act.Event.Kind != group.KindRemove || !t.places[act.Event.ID].applied {
			continue
		}
		if back := t.State.Tenure(act.Cut()[0].Tenure); back.Current() && !slices.Contains(tenures, back) {
			tenures = append(tenures, back)
		}
	}
	return tenures
}

// A Shift is a stretch of a branch that stopped counting, or started to. It covers either the acts there or the ordinary events.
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
	for _, act := range base.acts {
		counts := t.State.Counts(act.Event.ID)
		if counts == base.State.Counts(act.Event.ID) {
			continue
		}
		at := t.spotOf(act.Event.Ref())
		s := Shift{Branch: at.Branch, From: at.Seq, To: at.Seq + 1, Acts: true}
		if counts {
			restored = append(restored, s)
		} else {
			retracted = append(retracted, s)
		}
	}
	for n, old := range base.Branches {
		before := old.countedEnd()
		old.counted = t.Branches[n].counted
		switch after := old.countedEnd(); {
		case after > before:
			restored = append(restored, Shift{Branch: n, From: before, To: after})
		case after < before:
			retracted = append(retracted, Shift{Branch: n, From: after, To: before})
		}
	}
	return restored, retracted
}
