package eventstore

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/link"
)

// A crowd is a founder's log whose members all came by one invite.
type crowd struct {
	testing.TB
	log    *Log
	secret *chain.Signer
	invite chain.Ref
}

func newCrowd(t testing.TB, members int) *crowd {
	s, l := found(t, t.TempDir())
	c := &crowd{TB: t, log: l, secret: chain.GenerateSigner()}
	draft, err := l.View().State().OpenInvite(s.signer.Key(), c.secret.Key(), 10_000, epoch)
	check(t, err)
	c.invite = say(t, l, draft).Ref()
	joins := c.joins(members - 1)
	check(t, l.Take(t.Context(), &Source{Complete: true}, joins...))
	for _, join := range joins {
		_, err = l.Write(t.Context(), group.Admit(join.ID))
		check(t, err)
	}
	// Each message cites some of the new members, and is the larger for it.
	for len(say(t, l, message("welcome")).After) > 0 {
		continue
	}
	if size := l.View().State().Size(); size != members {
		t.Fatalf("%d members, want %d", size, members)
	}
	return c
}

func (c *crowd) joins(n int) (joins []*chain.Event) {
	for range n {
		join, err := group.NewJoin(chain.GenerateSigner(), c.secret, c.log.id, c.invite, "member", epoch)
		check(c, err)
		joins = append(joins, join)
	}
	return joins
}

// admit takes two commits: the join's and the admit's.
func (c *crowd) admit(join *chain.Event) {
	check(c, c.log.Take(c.Context(), &Source{Complete: true}, join))
	say(c, c.log, group.Admit(join.ID))
}

// Each join makes the group larger, so run this with a fixed count, such as -benchtime 100x.
func BenchmarkCommit(b *testing.B) {
	for _, members := range []int{300, 3000} {
		b.Run(fmt.Sprint("join/", members), func(b *testing.B) {
			c := newCrowd(b, members)
			joins := c.joins(b.N)
			b.ReportAllocs()
			b.ResetTimer()
			for _, join := range joins {
				c.admit(join)
			}
		})
		b.Run(fmt.Sprint("promotion/", members), func(b *testing.B) {
			c := newCrowd(b, members)
			state := c.log.View().State()
			draft, err := state.Promote(c.log.store.signer.Key(), state.Members()[1])
			check(b, err)
			b.ReportAllocs()
			for b.Loop() {
				say(b, c.log, draft)
			}
		})
		b.Run(fmt.Sprint("message/", members), func(b *testing.B) {
			c := newCrowd(b, members)
			b.ReportAllocs()
			for b.Loop() {
				say(b, c.log, message("hello"))
			}
		})
	}
}

// medianAllocation returns the median of the bytes that each call takes, which leaves out the index's occasional work.
func medianAllocation(calls int, call func(i int)) uint64 {
	bytes := make([]uint64, calls)
	for i := range bytes {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		call(i)
		runtime.ReadMemStats(&after)
		bytes[i] = after.TotalAlloc - before.TotalAlloc
	}
	slices.Sort(bytes)
	return bytes[calls/2]
}

func TestACommitAllocatesLittleMoreInAGroupTenTimesAsLarge(t *testing.T) {
	cost := func(members int) (join, text uint64) {
		c := newCrowd(t, members)
		joins := c.joins(31)
		return medianAllocation(len(joins), func(i int) { c.admit(joins[i]) }), medianAllocation(31, func(int) { say(t, c.log, message("hello")) })
	}
	smallJoin, smallText := cost(300)
	largeJoin, largeText := cost(3000)
	if largeJoin > smallJoin*3/2 || largeText > smallText*3/2 {
		t.Fatalf("a join allocates %d B and then %d B, and a message %d B and then %d B", smallJoin, largeJoin, smallText, largeText)
	}
}

// uncited finds by looking at every branch what the tree keeps a list of.
func uncited(v *View, own chain.ID) (tips []chain.Ref) {
	var heads []*link.Branch
	for n, b := range v.tree.Branches() {
		if !b.Cited && b.Tenure != own && v.tree.Counts(link.Spot{Branch: n, Seq: b.End - 1}, b.Tip) {
			heads = append(heads, b)
		}
	}
	slices.SortFunc(heads, func(a, b *link.Branch) int { return cmp.Compare(b.Touched, a.Touched) })
	for _, b := range heads[:min(len(heads), chain.MaxAfter)] {
		tips = append(tips, b.Ref())
	}
	return tips
}

func TestAnOwnEventCitesTheNewestTipsThatCount(t *testing.T) {
	cited := 0
	for seed := range uint64(3) {
		h, dir := newHistory(t, seed).grow(300), t.TempDir()
		for some := range slices.Chunk(h.events, 100) {
			store := open(t, dir, h.people[0], Options{})
			l := logOf(t, store, h.id)
			for batch := range slices.Chunk(some, 1+h.IntN(24)) {
				check(t, l.Take(t.Context(), &Source{Via: Sync, Complete: true}, batch...))
				want := uncited(l.View(), h.id)
				got := say(t, l, message("reply")).After
				if len(got) != len(want) || slices.ContainsFunc(want, func(tip chain.Ref) bool { return !slices.Contains(got, tip) }) {
					t.Fatalf("seed %d: cited %v, want %v", seed, got, want)
				}
				cited += len(got)
			}
			check(t, store.Close())
		}
	}
	if cited == 0 {
		t.Fatal("nothing was cited")
	}
}
