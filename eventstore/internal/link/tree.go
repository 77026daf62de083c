package link

import (
	"maps"
	"math"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	// NoBranch is the parent of a tenure's first branch.
	NoBranch  = -1
	unbounded = math.MaxUint64
)

// A Branch is an unbroken stretch of one tenure's chain. A tenure has one until
// it forks. Branch numbers depend on arrival order, so they never leave the node.
type Branch struct {
	_      struct{} `cbor:",toarray"`
	Tenure chain.ID
	Parent int
	// The branch holds the seqs from Start up to, but not including, End.
	Start, End uint64
	Tip        chain.ID
	// Order is that of Tip.
	Order Order
	// Acts is the number of acts in the chain that ends at Tip.
	Acts int
	// Touched is greater for a branch that has grown more recently.
	Touched uint64
	// Cited reports whether this node has cited Tip.
	Cited bool

	// counted is the seq below which the branch's ordinary events count.
	counted uint64
}

// Ref returns the branch's tip.
func (b *Branch) Ref() chain.Ref { return chain.Ref{Tenure: b.Tenure, Seq: b.End - 1, ID: b.Tip} }

// countedEnd returns the end of the counted part of what the branch holds.
func (b *Branch) countedEnd() uint64 { return max(b.Start, min(b.counted, b.End)) }

// A Spot is where an event is in the tree.
type Spot struct {
	Branch int
	Seq    uint64
}

// A Tree is all that is kept in memory of a group: the shape of the chains, and the acts. Once evaluated it is only read.
type Tree struct {
	Group    chain.ID
	Branches []Branch
	State    *group.State

	byTenure map[chain.ID][]int
	acts     []*group.Act
	places   map[chain.ID]place // of every act and every tip of a cut
	touched  uint64
}

// NewTree returns a tree of some branches, which may be none. It needs their acts, and then Evaluate.
func NewTree(id chain.ID, branches []Branch) *Tree {
	t := &Tree{Group: id, byTenure: map[chain.ID][]int{}, places: map[chain.ID]place{}}
	for _, b := range branches {
		t.addBranch(b)
		t.touched = max(t.touched, b.Touched)
	}
	return t
}

// BranchesOf returns the numbers of a tenure's branches. More than one is a fork.
func (t *Tree) BranchesOf(tenure chain.ID) []int { return t.byTenure[tenure] }

// Open begins a branch whose first event will have a seq, and returns its number.
func (t *Tree) Open(tenure chain.ID, parent int, seq uint64) int {
	started := Branch{Tenure: tenure, Parent: parent, Start: seq, End: seq}
	if parent != NoBranch {
		started.Acts = t.actsUpTo(Spot{parent, seq - 1})
	}
	return t.addBranch(started)
}

// Extend lengthens a branch by so many events, of which so many are acts.
func (t *Tree) Extend(branch int, events uint64, acts int, tip chain.ID, order Order) {
	b := &t.Branches[branch]
	t.touched++
	b.End, b.Acts, b.Tip, b.Order, b.Touched, b.Cited = b.End+events, b.Acts+acts, tip, order, t.touched, false
}

func (t *Tree) forks(prev Spot) bool { return prev.Seq+1 < t.Branches[prev.Branch].End }

func (t *Tree) actsUpTo(at Spot) (n int) {
	if !t.forks(at) {
		return t.Branches[at.Branch].Acts
	}
	for _, act := range t.acts {
		if t.Precedes(t.spotOf(act.Event.Ref()), at) {
			n++
		}
	}
	return n
}

type place struct {
	branch int
	act    *group.Act
	// applied reports whether the act counted when it was linked.
	applied bool
}

// unshare copies the maps, before a commit changes what earlier views still use.
func (t *Tree) unshare() {
	t.byTenure, t.places = maps.Clone(t.byTenure), maps.Clone(t.places)
}

func (t *Tree) addBranch(b Branch) int {
	n := len(t.Branches)
	t.Branches = append(t.Branches, b)
	t.byTenure[b.Tenure] = append(slices.Clip(t.byTenure[b.Tenure]), n)
	return n
}

// AddAct takes an act on a branch, the branches of the tips of its cut, and whether it counted when it was linked.
func (t *Tree) AddAct(act *group.Act, on int, cutBranches []int, applied bool) {
	t.acts = append(t.acts, act)
	for i, tip := range act.Cut() {
		if _, known := t.places[tip.ID]; !known {
			t.places[tip.ID] = place{branch: cutBranches[i]}
		}
	}
	t.places[act.Event.ID] = place{branch: on, act: act, applied: applied}
}

// spotOf places an act or the tip of a cut.
func (t *Tree) spotOf(ref chain.Ref) Spot { return Spot{t.places[ref.ID].branch, ref.Seq} }

// reach returns how far along a branch the chain that ends at s runs: the seq
// after its last event there, or 0.
func (t *Tree) reach(s Spot, on int) uint64 {
	for s.Branch != on {
		b := &t.Branches[s.Branch]
		if b.Parent == NoBranch {
			return 0
		}
		s = Spot{b.Parent, b.Start - 1}
	}
	return s.Seq + 1
}

// Precedes reports whether a is b or one of its chain ancestors.
func (t *Tree) Precedes(a, b Spot) bool { return a.Seq < t.reach(b, a.Branch) }

// Ancestor returns the event at seq in the chain that ends at s.
func (t *Tree) Ancestor(s Spot, seq uint64) Spot {
	for seq < t.Branches[s.Branch].Start {
		s.Branch = t.Branches[s.Branch].Parent
	}
	return Spot{s.Branch, seq}
}

func (t *Tree) lineage(a, b chain.Ref) bool {
	_, knowA := t.places[a.ID]
	_, knowB := t.places[b.ID]
	return knowA && knowB && t.Precedes(t.spotOf(a), t.spotOf(b))
}

// Evaluate works out the state, and from it how much of each branch counts.
func (t *Tree) Evaluate() {
	// The state keeps its lineage, so that must not see later changes.
	frozen := &Tree{Branches: slices.Clone(t.Branches), places: t.places}
	t.State = group.Evaluate(t.Group, t.acts, frozen.lineage)
	for n := range t.Branches {
		t.Branches[n].counted = t.countedBound(n)
	}
}

func (t *Tree) countedBound(n int) uint64 {
	tenure := t.State.Tenure(t.Branches[n].Tenure)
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
		if t.Precedes(t.spotOf(left), Spot{n, t.Branches[n].End - 1}) {
			bound = min(bound, left.Seq+1)
		}
	}
	return bound
}

// Counts reports whether the event at a spot, which has this ID, counts.
func (t *Tree) Counts(s Spot, id chain.ID) bool {
	if t.places[id].act != nil {
		return t.State.Counts(id)
	}
	return s.Branch < len(t.Branches) && s.Seq < t.Branches[s.Branch].counted
}

// Longest returns the branch of a tenure that reaches furthest, or NoBranch.
func (t *Tree) Longest(tenure chain.ID) int {
	best := NoBranch
	for _, n := range t.byTenure[tenure] {
		if best == NoBranch || t.Branches[n].End > t.Branches[best].End {
			best = n
		}
	}
	return best
}
