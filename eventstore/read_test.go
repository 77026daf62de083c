package eventstore

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
)

const latestTime = 1<<53 - 1

// chatter adds stretches of messages to random chains, mostly on one channel and one day, and with some absurd clocks.
func (h *history) chatter(stretches int) *history {
	for stretch := range stretches {
		prev := h.byID[pick(h, h.tips(h.events, pick(h, h.events).Ref().Tenure)).ID]
		author := h.people[slices.IndexFunc(h.people, func(s *chain.Signer) bool { return s.Key() == prev.Author })]
		heard := pick(h, h.events).Ref()
		for i := range 1 + h.IntN(60) {
			header := chain.Header{Group: h.id, Author: prev.Author, Tenure: prev.Ref().Tenure, Seq: prev.Seq + 1, Prev: prev.ID}
			if header.Time = 1<<42 + int64(stretch)*msPerDay + h.Int64N(50); h.IntN(400) == 0 {
				header.Time = pick(h, []int64{0, latestTime})
			}
			if i == 0 && heard.Tenure != header.Tenure {
				header.After = []chain.Ref{heard}
			}
			draft := chain.Draft{Kind: "chat.message", Channel: "busy", Payload: []byte{byte(h.IntN(4))}}
			if h.IntN(200) == 0 {
				draft.Channel = pick(h, []string{"rare", "RARE"})
			} else if h.IntN(40) == 0 {
				draft.Channel, draft.Blobs = "parts", []chain.BlobRef{{Hash: prev.ID}}
			}
			prev = h.record(chain.Compose(header, draft))
			author.SignEvents(prev)
		}
	}
	return h
}

// wants is what a reader checks for itself.
func (f Filter) wants(e Entry) bool {
	return (f.Channel == "" || strings.EqualFold(f.Channel, string(e.Channel))) && (f.Author == chain.Key{} || f.Author == e.Author) &&
		(f.Payload == nil || f.Payload(e.Payload()) || e.Retracted || e.Restored || len(e.Blobs) > 0) &&
		(e.Retracted || e.Restored || e.Order() >= f.FromOrder && (f.BeforeOrder == "" || e.Order() < f.BeforeOrder)) &&
		e.Time+msPerDay >= f.Since && (f.Until == 0 || e.Time-msPerDay <= f.Until)
}

func (h *history) filter() (f Filter) {
	if h.IntN(2) == 0 {
		f.Channel = pick(h, []string{"busy", "Rare", "parts", "unused"})
	}
	if h.IntN(2) == 0 {
		f.Since = pick(h, h.events).Time
	}
	if h.IntN(2) == 0 {
		f.Until = cmp.Or(f.Since, pick(h, h.events).Time) + h.Int64N(9*msPerDay)
	}
	if h.IntN(4) == 0 {
		f.Author = pick(h, h.events).Author
	}
	if h.IntN(2) == 0 {
		f.Payload = func(payload []byte) bool { return string(payload) == "\x01" }
	}
	return f
}

func gather(t *testing.T, entries iter.Seq2[Entry, error]) (all []Entry) {
	t.Helper()
	for e, err := range entries {
		check(t, err)
		all = append(all, e)
	}
	return all
}

func reversed(entries []Entry) []Entry {
	slices.Reverse(entries)
	return entries
}

// sameWhere compares two readings in the entries that are wanted.
func sameWhere(t *testing.T, what string, got, want []Entry, wanted func(Entry) bool) {
	t.Helper()
	unwanted := func(e Entry) bool { return !wanted(e) }
	got, want = slices.DeleteFunc(slices.Clone(got), unwanted), slices.DeleteFunc(slices.Clone(want), unwanted)
	if !slices.EqualFunc(got, want, func(a, b Entry) bool {
		return a.ID == b.ID && a.Cursor == b.Cursor && a.Parts == b.Parts && a.Retracted == b.Retracted && a.Restored == b.Restored && a.order == b.order
	}) {
		t.Fatalf("%s: its %d entries are not the %d of a plain scan", what, len(got), len(want))
	}
}

// checkReadings reports how many entries the filters spared.
func (h *history) checkReadings(l *Log) (spared int) {
	t, v := h.t, l.View()
	all := readAll(t, l, l.Read(0))
	ordered := slices.SortedStableFunc(slices.Values(all), func(a, b Entry) int { return cmp.Or(a.order.Compare(b.order), a.ID.Compare(b.ID)) })
	for range 6 {
		f, after, bound, from := h.filter(), h.Uint64N(2)*h.Uint64N(v.Cursor()), h.Uint64N(v.Cursor()+1), Entry{}
		if h.IntN(2) == 0 {
			from = pick(h, all)
		}
		for _, bound := range []*string{&f.FromOrder, &f.BeforeOrder} {
			if order := pick(h, all).Order(); h.IntN(2) == 0 {
				*bound = pick(h, []string{order, order, order[:h.IntN(len(order))]})
			}
		}
		what := fmt.Sprintf("%+v after %d with bound %d", f, after, bound)
		wanted := func(e Entry) bool { return f.wants(e) && e.Cursor+max(e.Parts, 1)-1 > after }
		plain, sifted := readAll(t, l, l.Read(after)), readAll(t, l, v.Read(after, 0, f))
		sameWhere(t, "Read "+what, sifted, plain, wanted)
		news := readAll(t, l, v.Read(after, 0, Filter{FromOrder: "0", BeforeOrder: "0"}))
		sameWhere(t, "news "+what, news, plain, func(e Entry) bool { return e.Retracted || e.Restored })
		sameWhere(t, "Read from "+what, readAll(t, l, v.Read(after, bound, f)), plain, func(e Entry) bool { return wanted(e) && e.Cursor+max(e.Parts, 1) > bound })
		sameWhere(t, "Backwards "+what, reversed(gather(t, v.Backwards(after, bound, f))), all, func(e Entry) bool { return wanted(e) && e.Cursor <= bound })
		sameWhere(t, "Ordered "+what, gather(t, v.Ordered(after, from, f)), ordered, func(e Entry) bool { return wanted(e) && e.order.Compare(from.order) >= 0 })
		sameWhere(t, "OrderedBackwards "+what, reversed(gather(t, v.OrderedBackwards(after, f))), ordered, wanted)
		spared += len(plain) - len(sifted)
	}
	return spared
}

func TestEveryWayOfReadingAgreesWithAPlainScan(t *testing.T) {
	options := Options{ChannelKey: strings.ToLower, PartIDs: func(_ *chain.Event, n uint64) []chain.ID { return make([]chain.ID, n) }}
	var spared, retracted, unfolded, saturated int
	// Keys are random, so a seed does not settle whether anything is retracted.
	for seed := uint64(0); seed < uint64(max(*histories/9, 1)) || retracted == 0 && seed < 20; seed++ {
		h := newHistory(t, seed).grow(200).chatter(100)
		orders := map[chain.ID]string{}
		for arrival := range 2 {
			events, dir := slices.Clone(h.events), t.TempDir()
			if arrival > 0 { // so that much is retracted
				events = h.withActsLate()
			}
			for half := range slices.Chunk(events, len(events)/2+1) {
				store := open(t, dir, chain.GenerateSigner(), options)
				l := logOf(t, store, h.id)
				start, f := l.View(), h.filter()
				plain, sifted := l.Tail(), start.Read(start.Cursor(), 0, f)
				for batch := range slices.Chunk(half, 8+h.IntN(16)) {
					check(t, l.Take(t.Context(), &Source{Via: Sync, Complete: true}, batch...))
					told := readAll(t, l, plain)
					sameWhere(t, fmt.Sprintf("a follower of %+v", f), readAll(t, l, sifted), told, f.wants)
					retracted += count(told, func(e Entry) bool { return e.Retracted })
				}
				for _, e := range readAll(t, l, l.Read(start.Cursor())) {
					if len(e.Blobs) > 0 && !e.Retracted && !e.Restored {
						settling, err := l.Settle(t.Context(), e.Cursor, 1+h.Uint64N(40))
						check(t, err)
						check(t, settling.Wait(t.Context()))
						unfolded++
					}
				}
				spared += h.checkReadings(l)
				check(t, store.Close())
			}
			l := logOf(t, open(t, dir, chain.GenerateSigner(), options), h.id)
			spared += h.checkReadings(l)
			saturated += h.checkOrders(l.View(), orders)
		}
	}
	if cases := []int{spared, retracted, unfolded, saturated}; slices.Contains(cases, 0) {
		t.Fatalf("the histories miss a kind of case: %v", cases)
	}
}

func TestAPageOfTheCommonOrderReadsLittleBeyondItself(t *testing.T) {
	h := newHistory(t, 1).grow(20).chatter(100)
	l := logOf(t, open(t, t.TempDir(), chain.GenerateSigner(), Options{}), h.id)
	check(t, l.Take(t.Context(), &Source{Via: Sync, Complete: true}, h.events...))
	v, looked := l.View(), 0
	all := gather(t, v.Ordered(0, Entry{}, Filter{}))
	middle, look := all[len(all)/2].Order(), func([]byte) bool { looked++; return true }
	for name, entries := range map[string]iter.Seq2[Entry, error]{
		"forwards":  v.Ordered(0, Entry{}, Filter{FromOrder: middle, Payload: look}),
		"backwards": v.OrderedBackwards(0, Filter{BeforeOrder: middle, Payload: look}),
	} {
		looked = 0
		for e, err := range entries {
			if check(t, err); e.Order() >= middle == (name == "forwards") {
				break
			}
		}
		if most := 2 * runEvents * len(v.Tips()); looked > most {
			t.Errorf("%s: %d of %d events were read for the first", name, looked, len(all))
		}
	}
	looked = 0
	if readAll(t, l, v.Read(0, 0, Filter{FromOrder: "0", BeforeOrder: "0", Payload: look})); looked > 0 {
		t.Errorf("%d events were read in search of retractions", looked)
	}
}

// withActsLate returns the events in another causal order: the messages at random, each after what it needs, and then the rest.
func (h *history) withActsLate() (events []*chain.Event) {
	placed := map[chain.ID]bool{}
	var place func(*chain.Event)
	place = func(e *chain.Event) {
		if !placed[e.ID] {
			for _, ref := range h.needs(e) {
				place(h.byID[ref.ID])
			}
			placed[e.ID], events = true, append(events, e)
		}
	}
	place(h.events[0])
	for _, i := range h.Perm(len(h.events)) {
		if h.acts[h.events[i].ID] == nil {
			place(h.events[i])
		}
	}
	for _, e := range h.events {
		place(e)
	}
	return events
}

// checkOrders compares with the orders that are known, and reports how many events follow the latest time that can be claimed.
func (h *history) checkOrders(v *View, known map[chain.ID]string) (saturated int) {
	for _, e := range h.events {
		entry, err := v.Get(e.Ref())
		check(h.t, err)
		if order := entry.Order(); cmp.Or(known[e.ID], order) != order {
			h.t.Fatalf("%s has the orders %s and %s", e.ID.Short(), known[e.ID], order)
		}
		known[e.ID] = entry.Order()
		least := fmt.Sprintf("%014x", e.Time)
		for _, ref := range h.needs(e) {
			if least = max(least, known[ref.ID][:14]); known[ref.ID] >= known[e.ID] {
				h.t.Fatalf("%s is not later than its ancestor %s", e.ID.Short(), ref.ID.Short())
			}
		}
		if !strings.HasPrefix(known[e.ID], least) {
			h.t.Fatalf("%s is at %s, and not as near to its time as can be", e.ID.Short(), known[e.ID])
		}
		if entry.order.Time == latestTime && entry.order.Count > 0 {
			saturated++
		}
	}
	return saturated
}
