package link

import (
	"cmp"
	"iter"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/sorted"
)

// A Tree is all that is kept in memory of a group: the shape of the chains, and the acts. Once a batch
// has begun from it, it is only read, and shares with the next tree all that the batch leaves alone.
type Tree struct {
	Group chain.ID
	State *group.State

	branches sorted.Map[int, *Branch]
	byTenure sorted.Map[chain.ID, []int]
	forked   sorted.Map[chain.ID, bool]
	// uncited holds the branches whose tips count and are not cited, by Touched, the greatest first.
	uncited sorted.Map[uint64, int]
	touched uint64

	acts   sorted.Map[Spot, *group.Act]
	places sorted.Map[chain.ID, place]

	// unjudged is what has been added since Evaluate.
	unjudged struct {
		acts     []*group.Act
		branches []int
	}
}

// A place is what the tree remembers, by ID, of an act or of a tip that a cut names. The rules of membership
// ask only about those, so they never wait for the archive. Other events have a spot but no place.
type place struct {
	branch int
	act    *group.Act // nil for an ordinary event
	// rank is how many acts were linked before this one.
	rank int
	// applied reports whether the act counted when it was linked.
	applied bool
}

// NewTree returns a tree of some branches, which may be none. It needs their acts, and then Evaluate.
func NewTree(id chain.ID, branches []Branch) *Tree {
	t := &Tree{
		Group:    id,
		branches: sorted.NewMap[int, *Branch](cmp.Compare),
		byTenure: sorted.NewMap[chain.ID, []int](chain.ID.Compare),
		forked:   sorted.NewMap[chain.ID, bool](chain.ID.Compare),
		uncited:  sorted.NewMap[uint64, int](func(a, b uint64) int { return cmp.Compare(b, a) }),
		acts:     sorted.NewMap[Spot, *group.Act](Spot.compare),
		places:   sorted.NewMap[chain.ID, place](chain.ID.Compare),
	}
	for _, b := range branches {
		t.addBranch(b)
		t.touched = max(t.touched, b.Touched)
	}
	return t
}

// successor returns a copy of an evaluated tree to make changes in.
func (t *Tree) successor() Tree {
	return Tree{
		Group: t.Group, State: t.State, touched: t.touched,
		branches: t.branches.Successor(), byTenure: t.byTenure.Successor(), forked: t.forked.Successor(),
		uncited: t.uncited.Successor(), acts: t.acts.Successor(), places: t.places.Successor(),
	}
}

// Rules returns those of the group, and whether its genesis is there to say so.
func (t *Tree) Rules() (_ group.Rules, founded bool) {
	genesis := t.places.Get(t.Group).act
	if genesis == nil {
		return group.Open, false
	}
	return group.RulesOf(genesis.Event), true
}

// AddAct takes an act on a branch, the branches of the tips of its cut, and whether it counted when it was linked.
func (t *Tree) AddAct(act *group.Act, on int, cutBranches []int, applied bool) {
	for i, tip := range act.Cut() {
		if _, known := t.places.Lookup(tip.ID); !known {
			t.places.Set(tip.ID, place{branch: cutBranches[i]})
		}
	}
	t.places.Set(act.Event.ID, place{branch: on, act: act, rank: t.acts.Len(), applied: applied})
	t.acts.Set(Spot{on, act.Event.Seq}, act)
	t.unjudged.acts = append(t.unjudged.acts, act)
}

// actsFrom iterates over the acts at a spot and further along its branch.
func (t *Tree) actsFrom(from Spot) iter.Seq[*group.Act] {
	return func(yield func(*group.Act) bool) {
		for at, act := range t.acts.From(from) {
			if at.Branch != from.Branch || !yield(act) {
				return
			}
		}
	}
}

func (t *Tree) actsUpTo(at Spot) int {
	n := t.Branch(at.Branch).Acts
	for range t.actsFrom(Spot{at.Branch, at.Seq + 1}) {
		n--
	}
	return n
}

// inOrderOfLinking sorts acts so that each follows those that it depends on.
func (t *Tree) inOrderOfLinking(acts []*group.Act) []*group.Act {
	slices.SortFunc(acts, func(a, b *group.Act) int { return t.places.Get(a.Event.ID).rank - t.places.Get(b.Event.ID).rank })
	return acts
}

func (t *Tree) forks(prev Spot) bool { return prev.Seq+1 < t.Branch(prev.Branch).End }

// spotOf returns the spot of an event that has a place.
func (t *Tree) spotOf(ref chain.Ref) Spot { return Spot{t.places.Get(ref.ID).branch, ref.Seq} }

// reach returns how far along a branch the chain that ends at s runs: the seq
// after its last event there, or 0.
func (t *Tree) reach(s Spot, on int) uint64 {
	for s.Branch != on {
		b := t.Branch(s.Branch)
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
	for seq < t.Branch(s.Branch).Start {
		s.Branch = t.Branch(s.Branch).Parent
	}
	return Spot{s.Branch, seq}
}

func (t *Tree) lineage(a, b chain.Ref) bool {
	first, knowA := t.places.Lookup(a.ID)
	second, knowB := t.places.Lookup(b.ID)
	return knowA && knowB && t.Precedes(Spot{first.branch, a.Seq}, Spot{second.branch, b.Seq})
}
