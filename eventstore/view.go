package eventstore

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/link"
)

// A View is a group as of one commit. It never changes, and needs no lock.
type View struct {
	tree       *link.Tree
	cursor     uint64
	log        *Log
	replaced   chan struct{}
	keyChanges uint64

	summarize sync.Once
	tips      []chain.Ref
	digest    chain.ID
}

// Replaced is closed when there is a later view.
func (v *View) Replaced() <-chan struct{} { return v.replaced }

// State returns the group's members and policy. It is the same pointer for as
// long as no act is linked and no chain forks.
func (v *View) State() *group.State { return v.tree.State }

// Cursor returns the end of the local log.
func (v *View) Cursor() uint64 { return v.cursor }

// Tips returns the counted events that no counted event of their tenure
// follows, ordered by tenure and then by ID.
func (v *View) Tips() []chain.Ref {
	v.summarize.Do(func() { v.tips, v.digest = v.tree.Tips() })
	return v.tips
}

// Digest is equal on two nodes exactly when they count the same events.
func (v *View) Digest() chain.ID {
	v.Tips()
	return v.digest
}

// Cut returns the tips that a removal of a tenure should name: the longest of
// its counted branches.
func (v *View) Cut(tenure chain.ID) []chain.Ref {
	cut := v.tree.TipsOf(tenure)
	slices.SortStableFunc(cut, func(a, b chain.Ref) int { return cmp.Compare(b.Seq, a.Seq) })
	return cut[:min(len(cut), group.MaxCut)]
}

// Ends is Cut for all that is linked of a tenure, whether or not it counts.
func (v *View) Ends(tenure chain.ID) (ends []chain.Ref) {
	for _, n := range v.tree.BranchesOf(tenure) {
		ends = append(ends, v.tree.Branch(n).Ref())
	}
	slices.SortStableFunc(ends, func(a, b chain.Ref) int { return cmp.Compare(b.Seq, a.Seq) })
	return ends[:min(len(ends), group.MaxCut)]
}

// Counted returns the number of events that count.
func (v *View) Counted() uint64 { return v.tree.Counted() }

// Branches returns how many branches of a tenure are linked. More than one is a fork.
func (v *View) Branches(tenure chain.ID) int { return len(v.tree.BranchesOf(tenure)) }

// Forked returns the tenures of which more than one branch is linked, in order of ID.
func (v *View) Forked() []chain.ID { return v.tree.Forked() }

// Length returns the number of events in the longest linked chain of a tenure.
func (v *View) Length(tenure chain.ID) uint64 {
	if n := v.tree.Longest(tenure); n != link.NoBranch {
		return v.tree.Branch(n).End
	}
	return 0
}

// Reinstated returns the current members whose removal this node once applied.
func (v *View) Reinstated() []*group.Tenure { return v.tree.Reinstated() }

// ownBranch returns the branch that this node writes on, or link.NoBranch.
func (v *View) ownBranch() int {
	if own := v.State().Member(v.log.store.signer.Key()); own != nil {
		return v.tree.Longest(own.ID)
	}
	return link.NoBranch
}

func (v *View) locate(ref chain.Ref) (link.Spot, error) {
	at, _, err := v.tree.Locate(ref, archive{v.log})
	return at, err
}

// Has reports whether an event is linked.
func (v *View) Has(ref chain.Ref) bool {
	_, err := v.locate(ref)
	return err == nil
}

// Precedes reports whether a is b or one of its chain ancestors, and both are linked.
func (v *View) Precedes(a, b chain.Ref) bool {
	first, errA := v.locate(a)
	second, errB := v.locate(b)
	return errA == nil && errB == nil && v.tree.Precedes(first, second)
}

// Landmarks returns chain ancestors of tip at doubling distances, nearest
// first. The first that another node has is close to where their chains part.
func (v *View) Landmarks(tip chain.Ref) (refs []chain.Ref, err error) {
	at, err := v.locate(tip)
	for back := uint64(1); err == nil && back <= tip.Seq; back *= 2 {
		var ref chain.Ref
		if ref, _, err = v.tree.At(v.tree.Ancestor(at, tip.Seq-back), archive{v.log}); errors.Is(err, ErrDamaged) {
			err = nil
		} else {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// Fork returns two events of one position in a tenure that has several branches.
func (v *View) Fork(tenure chain.ID) (a, b *chain.Event, err error) {
	n := v.tree.BranchesOf(tenure)[1]
	child := v.tree.Branch(n)
	first, err := v.entryAt(link.Spot{Branch: child.Parent, Seq: child.Start})
	if err != nil {
		return nil, nil, err
	}
	second, err := v.entryAt(link.Spot{Branch: n, Seq: child.Start})
	return first.Signed(), second.Signed(), err
}
