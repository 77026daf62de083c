package eventstore

import (
	"maps"
	"math"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	noBranch  = -1
	unbounded = math.MaxUint64
)

// A branch is an unbroken stretch of one tenure's chain. A tenure has one until
// it forks. Branch numbers depend on arrival order, so they never leave the node.
type branch struct {
	_      struct{} `cbor:",toarray"`
	Tenure chain.ID
	Parent int
	// The branch holds the seqs from Start up to, but not including, End.
	Start, End uint64
	Tip        chain.ID
	// Acts is the number of acts in the chain that ends at Tip.
	Acts int
	// Touched is the cursor of Tip.
	Touched uint64
	// Cited reports whether this node has cited Tip.
	Cited bool

	// counted is the seq below which the branch's ordinary events count.
	counted uint64
}

func (b *branch) tip() chain.Ref { return chain.Ref{Tenure: b.Tenure, Seq: b.End - 1, ID: b.Tip} }

// countedEnd returns the end of the counted part of what the branch holds.
func (b *branch) countedEnd() uint64 { return max(b.Start, min(b.counted, b.End)) }

// A spot is where an event is in the tree.
type spot struct {
	branch int
	seq    uint64
}

// A tree is all that a log keeps in memory: the shape of the chains, and the acts.
type tree struct {
	group    chain.ID
	branches []branch
	byTenure map[chain.ID][]int
	acts     []*group.Act
	places   map[chain.ID]place // of every act and every tip of a cut
	state    *group.State
	cursor   uint64
}

type place struct {
	branch int
	act    *group.Act
	// applied reports whether the act counted when it was linked.
	applied bool
}

// unshare copies the maps, before a commit changes what earlier views still use.
func (t *tree) unshare() {
	t.byTenure, t.places = maps.Clone(t.byTenure), maps.Clone(t.places)
}

func (t *tree) addBranch(b branch) int {
	n := len(t.branches)
	t.branches = append(t.branches, b)
	t.byTenure[b.Tenure] = append(slices.Clip(t.byTenure[b.Tenure]), n)
	return n
}

func (t *tree) addAct(act *group.Act, on int, cutBranches []int) {
	t.acts = append(t.acts, act)
	for i, tip := range act.Cut() {
		if _, known := t.places[tip.ID]; !known {
			t.places[tip.ID] = place{branch: cutBranches[i]}
		}
	}
	t.places[act.Event.ID] = place{branch: on, act: act}
}

func (t *tree) markApplied(id chain.ID, applied bool) {
	p := t.places[id]
	p.applied = applied
	t.places[id] = p
}

// spotOf places an act or the tip of a cut.
func (t *tree) spotOf(ref chain.Ref) spot { return spot{t.places[ref.ID].branch, ref.Seq} }

// reach returns how far along a branch the chain that ends at s runs: the seq
// after its last event there, or 0.
func (t *tree) reach(s spot, on int) uint64 {
	for s.branch != on {
		b := &t.branches[s.branch]
		if b.Parent == noBranch {
			return 0
		}
		s = spot{b.Parent, b.Start - 1}
	}
	return s.seq + 1
}

// precedes reports whether a is b or one of its chain ancestors.
func (t *tree) precedes(a, b spot) bool { return a.seq < t.reach(b, a.branch) }

// ancestor returns the event at seq in the chain that ends at s.
func (t *tree) ancestor(s spot, seq uint64) spot {
	for seq < t.branches[s.branch].Start {
		s.branch = t.branches[s.branch].Parent
	}
	return spot{s.branch, seq}
}

func (t *tree) lineage(a, b chain.Ref) bool {
	_, knowA := t.places[a.ID]
	_, knowB := t.places[b.ID]
	return knowA && knowB && t.precedes(t.spotOf(a), t.spotOf(b))
}

// evaluate works out the state, and from it how much of each branch counts.
func (t *tree) evaluate() {
	// The state keeps its lineage, so that must not see later changes.
	frozen := &tree{branches: slices.Clone(t.branches), places: t.places}
	t.state = group.Evaluate(t.group, t.acts, frozen.lineage)
	for n := range t.branches {
		t.branches[n].counted = t.countedBound(n)
	}
}

func (t *tree) countedBound(n int) uint64 {
	tenure := t.state.Tenure(t.branches[n].Tenure)
	if tenure == nil || !tenure.Admitted {
		return 0
	}
	bound := uint64(unbounded)
	if len(tenure.Cuts) > 0 {
		bound = 0
		for _, tip := range tenure.Cuts {
			bound = max(bound, t.reach(t.spotOf(tip), n))
		}
	}
	for _, left := range tenure.Leaves {
		if t.precedes(t.spotOf(left), spot{n, t.branches[n].End - 1}) {
			bound = min(bound, left.Seq+1)
		}
	}
	return bound
}

func (t *tree) counts(s spot, id chain.ID) bool {
	if t.places[id].act != nil {
		return t.state.Counts(id)
	}
	return s.branch < len(t.branches) && s.seq < t.branches[s.branch].counted
}

// longest returns the branch of a tenure that reaches furthest, or noBranch.
func (t *tree) longest(tenure chain.ID) int {
	best := noBranch
	for _, n := range t.byTenure[tenure] {
		if best == noBranch || t.branches[n].End > t.branches[best].End {
			best = n
		}
	}
	return best
}
