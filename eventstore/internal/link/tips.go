package link

import (
	"slices"

	"idrelay/chain"
)

const domainDigest chain.Domain = "digest"

// Tips returns the counted events that no counted event of their tenure follows, ordered
// by tenure and then by ID. Two trees have one digest exactly when they count the same events.
func (t *Tree) Tips() (tips []chain.Ref, digest chain.ID) {
	for tenure, branches := range t.byTenure.All() {
		if only := t.Branch(branches[0]); len(branches) == 1 && only.tipCounts {
			tips = append(tips, only.Ref())
		} else {
			tips = append(tips, t.TipsOf(tenure)...)
		}
	}
	return tips, domainDigest.Hash(t.Group[:], chain.Encode(tips))
}

type located struct {
	ref chain.Ref
	at  Spot
}

// TipsOf returns one tenure's part of Tips. It needs no archive: the counted part of a chain can only
// end at a tip, a cut, a leave, or an act that counts where ordinary events no longer do.
func (t *Tree) TipsOf(id chain.ID) (tips []chain.Ref) {
	tenure := t.State.Tenure(id)
	if tenure == nil {
		return nil
	}
	var ends []located
	consider := func(ref chain.Ref, at Spot) {
		for act := t.places.Get(ref.ID).act; act != nil && ref.Seq > 0 && !t.State.Counts(ref.ID); act = t.places.Get(ref.ID).act {
			ref = act.Event.PrevRef()
			at = t.Ancestor(at, ref.Seq)
		}
		if t.Counts(at, ref.ID) && !slices.Contains(ends, located{ref, at}) {
			ends = append(ends, located{ref, at})
		}
	}
	for _, n := range t.BranchesOf(tenure.ID) {
		// Several cuts can leave a chain counted up to a fork, which only some nodes could name. Their tips lead there anyway.
		if len(tenure.Limits()) < 2 {
			consider(t.Branch(n).Ref(), Spot{n, t.Branch(n).End - 1})
		}
		for act := range t.actsFrom(Spot{n, t.Branch(n).counted}) {
			if t.State.Counts(act.Event.ID) {
				consider(act.Event.Ref(), Spot{n, act.Event.Seq})
			}
		}
	}
	for _, ref := range slices.Concat(tenure.Cuts, tenure.Leaves) {
		consider(ref, t.spotOf(ref))
	}
	for _, end := range ends {
		if !slices.ContainsFunc(ends, func(other located) bool { return other != end && t.Precedes(end.at, other.at) }) {
			tips = append(tips, end.ref)
		}
	}
	slices.SortFunc(tips, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	return tips
}
