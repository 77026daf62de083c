package eventstore

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/chain/group"
)

const domainDigest chain.Domain = "digest"

// A View is a group as of one commit. It never changes, and needs no lock.
type View struct {
	tree
	log      *Log
	replaced chan struct{}
	lastSpan atomic.Pointer[span]

	summarize sync.Once
	tips      []chain.Ref
	digest    chain.ID
}

// Replaced is closed when there is a later view.
func (v *View) Replaced() <-chan struct{} { return v.replaced }

// State returns the group's members and policy. It is the same pointer for as
// long as no act is linked.
func (v *View) State() *group.State { return v.state }

// Cursor returns the end of the local log.
func (v *View) Cursor() uint64 { return v.cursor }

// Tips returns the counted events that no counted event of their tenure
// follows, ordered by tenure and then by ID.
func (v *View) Tips() []chain.Ref {
	v.summarize.Do(func() {
		strays := map[chain.ID][]*group.Act{}
		for _, act := range v.acts {
			if at := v.spotOf(act.Event.Ref()); v.state.Counts(act.Event.ID) && at.seq >= v.branches[at.branch].counted {
				strays[act.Event.Tenure] = append(strays[act.Event.Tenure], act)
			}
		}
		for _, tenure := range v.state.Tenures() {
			v.tips = append(v.tips, v.tipsOf(tenure, strays[tenure.ID])...)
		}
		v.digest = domainDigest.Hash(v.group[:], chain.Encode(v.tips))
	})
	return v.tips
}

// Digest is equal on two nodes exactly when they count the same events.
func (v *View) Digest() chain.ID {
	v.Tips()
	return v.digest
}

type located struct {
	ref chain.Ref
	at  spot
}

// tipsOf needs no disk: the counted part of a chain can only end at a tip, a
// cut, a leave or an act. Strays are acts that count beyond their tenure's cut.
func (v *View) tipsOf(tenure *group.Tenure, strays []*group.Act) (tips []chain.Ref) {
	var ends []located
	consider := func(ref chain.Ref, at spot) {
		for act := v.places[ref.ID].act; act != nil && ref.Seq > 0 && !v.state.Counts(ref.ID); act = v.places[ref.ID].act {
			ref = act.Event.PrevRef()
			at = v.ancestor(at, ref.Seq)
		}
		if v.counts(at, ref.ID) && !slices.Contains(ends, located{ref, at}) {
			ends = append(ends, located{ref, at})
		}
	}
	for _, n := range v.byTenure[tenure.ID] {
		consider(v.branches[n].tip(), spot{n, v.branches[n].End - 1})
	}
	for _, ref := range slices.Concat(tenure.Cuts, tenure.Leaves) {
		consider(ref, v.spotOf(ref))
	}
	for _, act := range strays {
		consider(act.Event.Ref(), v.spotOf(act.Event.Ref()))
	}
	for _, end := range ends {
		if !slices.ContainsFunc(ends, func(other located) bool { return other != end && v.precedes(end.at, other.at) }) {
			tips = append(tips, end.ref)
		}
	}
	slices.SortFunc(tips, func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
	return tips
}

// Cut returns the tips that a removal of a tenure should name: the longest of
// its counted branches.
func (v *View) Cut(tenure chain.ID) []chain.Ref {
	cut := slices.DeleteFunc(slices.Clone(v.Tips()), func(tip chain.Ref) bool { return tip.Tenure != tenure })
	slices.SortStableFunc(cut, func(a, b chain.Ref) int { return cmp.Compare(b.Seq, a.Seq) })
	return cut[:min(len(cut), group.MaxCut)]
}

// Counted returns the number of events that count.
func (v *View) Counted() (n uint64) {
	for i := range v.branches {
		n += v.branches[i].countedEnd() - v.branches[i].Start
	}
	for _, act := range v.acts {
		if v.state.Counts(act.Event.ID) {
			n++
		}
		if at := v.spotOf(act.Event.Ref()); at.seq < v.branches[at.branch].counted {
			n--
		}
	}
	return n
}

// Branches returns how many branches of a tenure are linked. More than one is a fork.
func (v *View) Branches(tenure chain.ID) int { return len(v.byTenure[tenure]) }

// Length returns the number of events in the longest linked chain of a tenure.
func (v *View) Length(tenure chain.ID) uint64 {
	if n := v.longest(tenure); n != noBranch {
		return v.branches[n].End
	}
	return 0
}

// Reinstated returns the current members whose removal this node once applied.
func (v *View) Reinstated() (tenures []*group.Tenure) {
	for _, act := range v.acts {
		if act.Event.Kind != group.KindRemove || !v.places[act.Event.ID].applied {
			continue
		}
		if t := v.state.Tenure(act.Cut()[0].Tenure); t.Current() && !slices.Contains(tenures, t) {
			tenures = append(tenures, t)
		}
	}
	return tenures
}
