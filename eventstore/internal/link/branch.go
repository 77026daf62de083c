package link

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"idrelay/chain"
)

const (
	// NoBranch is the parent of a tenure's first branch.
	NoBranch  = -1
	unbounded = math.MaxUint64
)

// A Branch is a stretch of one tenure's chain: events at consecutive seqs, each the child of the one before. A tenure
// has one branch until it forks. Then the rival that was linked second begins another, whose parent is the branch
// that it left. So branch numbers depend on arrival order, and never leave the node.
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
	// tipCounts reports whether Tip does, be it an act or not.
	tipCounts bool
}

// Ref returns the branch's tip.
func (b *Branch) Ref() chain.Ref { return chain.Ref{Tenure: b.Tenure, Seq: b.End - 1, ID: b.Tip} }

// countedEnd returns the end of the counted part of what the branch holds.
func (b *Branch) countedEnd() uint64 { return max(b.Start, min(b.counted, b.End)) }

// A Spot is an event's address in this node's tree: its branch, and its seq. A seq alone would not tell the two sides of a fork apart.
type Spot struct {
	Branch int
	Seq    uint64
}

func (s Spot) compare(other Spot) int {
	return cmp.Or(cmp.Compare(s.Branch, other.Branch), cmp.Compare(s.Seq, other.Seq))
}

// Branch returns the branch with a number, which must not be changed.
func (t *Tree) Branch(n int) *Branch { return t.branches.Get(n) }

// BranchCount returns how many branches there are. They are numbered from 0.
func (t *Tree) BranchCount() int { return t.branches.Len() }

// Branches iterates over the branches and their numbers, in order.
func (t *Tree) Branches() iter.Seq2[int, *Branch] { return t.branches.All() }

// BranchesOf returns the numbers of a tenure's branches. More than one is a fork.
func (t *Tree) BranchesOf(tenure chain.ID) []int { return t.byTenure.Get(tenure) }

// Forked returns the tenures that have more than one branch, in order of ID.
func (t *Tree) Forked() (tenures []chain.ID) {
	for id := range t.forked.All() {
		tenures = append(tenures, id)
	}
	return tenures
}

// Open begins a branch whose first event will have a seq, and returns its number.
func (t *Tree) Open(tenure chain.ID, parent int, seq uint64) int {
	started := Branch{Tenure: tenure, Parent: parent, Start: seq, End: seq}
	if parent != NoBranch {
		started.Acts = t.actsUpTo(Spot{parent, seq - 1})
	}
	return t.addBranch(started)
}

func (t *Tree) addBranch(b Branch) int {
	n, siblings := t.BranchCount(), t.BranchesOf(b.Tenure)
	t.branches.Set(n, &b)
	t.byTenure.Set(b.Tenure, append(slices.Clip(siblings), n))
	if len(siblings) > 0 {
		t.forked.Set(b.Tenure, true)
	}
	t.unjudged.branches = append(t.unjudged.branches, n)
	return n
}

// Extend lengthens a branch by so many events, of which so many are acts.
func (t *Tree) Extend(branch int, events uint64, acts int, tip chain.ID, order Order) {
	t.touched++
	t.change(branch, func(b *Branch) {
		b.End, b.Acts, b.Tip, b.Order, b.Touched, b.Cited = b.End+events, b.Acts+acts, tip, order, t.touched, false
	})
}

// Cite records that this node has cited a branch's tip.
func (t *Tree) Cite(branch int) { t.change(branch, func(b *Branch) { b.Cited = true }) }

// change replaces a branch with an edited copy, since earlier trees share it, and keeps uncited in step.
func (t *Tree) change(n int, edit func(*Branch)) {
	b := new(*t.Branch(n))
	if b.tipCounts && !b.Cited {
		t.uncited.Delete(b.Touched)
	}
	edit(b)
	t.branches.Set(n, b)
	if b.tipCounts = t.State != nil && t.Counts(Spot{n, b.End - 1}, b.Tip); b.tipCounts && !b.Cited {
		t.uncited.Set(b.Touched, n)
	}
}

// Longest returns the branch of a tenure that reaches furthest, or NoBranch.
func (t *Tree) Longest(tenure chain.ID) int {
	best := NoBranch
	for _, n := range t.BranchesOf(tenure) {
		if best == NoBranch || t.Branch(n).End > t.Branch(best).End {
			best = n
		}
	}
	return best
}
