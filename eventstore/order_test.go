package eventstore

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
)

var histories = flag.Int("histories", 18, "how many random histories the property tests try")

// A summary is all that nodes with the same events must agree on.
type summary struct {
	members string
	maxHops uint64
	counted string
	tips    string
}

func summarize(state *group.State, counted []chain.ID, tips []chain.Ref) summary {
	s := summary{maxHops: state.Value(group.MaxHops)}
	for _, t := range state.Members() {
		s.members += fmt.Sprintln(t.ID.Short(), t.Name, t.Role)
	}
	s.counted = fmt.Sprint(len(counted), slices.SortedFunc(slices.Values(counted), chain.ID.Compare))
	for _, tip := range slices.SortedFunc(slices.Values(tips), func(a, b chain.Ref) int { return a.ID.Compare(b.ID) }) {
		s.tips += fmt.Sprint(tip.ID.Short(), "@", tip.Seq, " ")
	}
	return s
}

func (h *history) summary() summary {
	state, counted := h.state(h.events), h.counted(h.events)
	var ids []chain.ID
	var tips []chain.Ref
	for _, e := range counted {
		ids = append(ids, e.ID)
	}
	for _, t := range state.Tenures() {
		tips = append(tips, h.tips(counted, t.ID)...)
	}
	return summarize(state, ids, tips)
}

// shown replays entries as an app would.
func shown(t *testing.T, entries []Entry) []chain.ID {
	t.Helper()
	set := map[chain.ID]bool{}
	for i, e := range entries {
		if i > 0 && e.Cursor <= entries[i-1].Cursor {
			t.Fatalf("cursor %d follows %d", e.Cursor, entries[i-1].Cursor)
		}
		if set[e.ID] != e.Retracted {
			t.Fatalf("entry %d repeats what the reader already knows", e.Cursor)
		}
		if set[e.ID] = true; e.Retracted {
			delete(set, e.ID)
		}
	}
	return slices.Collect(maps.Keys(set))
}

func TestArrivalOrderNeverMatters(t *testing.T) {
	var hidden, retracted, restored, forks, rejoins, voidRemovals int
	for seed := range uint64(*histories) {
		h := newHistory(t, seed).grow(300)
		want, state := h.summary(), h.state(h.events)
		var digests []chain.ID
		for order := range 3 {
			dir := t.TempDir()
			store := open(t, dir, chain.GenerateSigner(), Options{})
			l := logOf(t, store, h.id)
			follower, told := l.Read(0), []Entry(nil)
			events := slices.Clone(h.events)
			if order > 0 {
				h.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			}
			// One node takes everything. The others take only what counts or is needed.
			for batch := range slices.Chunk(events, 1+h.IntN(24)) {
				check(t, l.Take(t.Context(), &Source{Via: Sync, Complete: order == 2}, batch...))
				told = append(told, readAll(t, l, follower)...)
			}
			agrees := func(who string, l *Log, entries []Entry) {
				view, ids := l.View(), shown(t, entries)
				if got := summarize(view.State(), ids, view.Tips()); got != want || view.Counted() != uint64(len(ids)) {
					t.Fatalf("seed %d, order %d, %s (%d counted):\n got %.900s\nwant %.900s", seed, order, who, view.Counted(), fmt.Sprint(got), fmt.Sprint(want))
				}
				digests = append(digests, view.Digest())
			}
			agrees("a follower", l, told)
			check(t, store.Close())
			store = open(t, dir, chain.GenerateSigner(), Options{})
			l = logOf(t, store, h.id)
			fresh := readAll(t, l, l.Read(0))
			agrees("after a restart", l, fresh)
			h.checkCausal(fresh)
			verifies(t, l)
			check(t, store.Close())
			retracted += count(told, func(e Entry) bool { return e.Retracted })
			restored += count(told, func(e Entry) bool { return e.Restored })
		}
		if len(slices.Compact(digests)) != 1 {
			t.Fatalf("seed %d: digests %v", seed, digests)
		}
		hidden += len(h.events) - len(h.counted(h.events))
		forks += count(state.Tenures(), func(t *group.Tenure) bool { return len(h.tips(h.events, t.ID)) > 1 })
		rejoins += count(state.Members(), func(t *group.Tenure) bool { return len(state.TenuresOf(t.Author)) > 1 })
		voidRemovals += count(h.events, func(e *chain.Event) bool { return e.Kind == group.KindRemove && !state.Counts(e.ID) })
	}
	if cases := []int{hidden, retracted, restored, forks, rejoins, voidRemovals}; slices.Contains(cases, 0) {
		t.Fatalf("the histories miss a kind of case: %v", cases)
	}
}

func count[T any](items []T, holds func(T) bool) int {
	return len(items) - len(slices.DeleteFunc(slices.Clone(items), holds))
}

func (h *history) checkCausal(entries []Entry) {
	position := map[chain.ID]int{}
	for i, e := range entries {
		position[e.ID] = i
	}
	for i, e := range entries {
		for _, ref := range h.needs(e.Event) {
			if position[ref.ID] > i {
				h.t.Fatalf("%s comes before %s, which it depends on", e.ID.Short(), ref.ID.Short())
			}
		}
	}
}

func TestDigestsDifferExactlyWhenCountedEventsDo(t *testing.T) {
	for seed := range uint64(*histories / 6) {
		h := newHistory(t, seed).grow(200)
		l := logOf(t, open(t, t.TempDir(), chain.GenerateSigner(), Options{}), h.id)
		digestOf, setOf := map[string]chain.ID{}, map[chain.ID]string{}
		for i, e := range h.events {
			check(t, l.Take(t.Context(), &Source{Complete: true}, e))
			var set string
			for _, e := range h.counted(h.events[:i+1]) {
				set += e.ID.Short()
			}
			digest := l.View().Digest()
			if known, ok := digestOf[set]; ok && known != digest || setOf[digest] != "" && setOf[digest] != set {
				t.Fatalf("seed %d: the digest and the counted events part ways at event %d", seed, i)
			}
			digestOf[set], setOf[digest] = digest, set
		}
	}
}
