package eventstore

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"idrelay/eventstore/internal/link"
)

// An orderedWalk holds the counted entries of its current run, the next one first.
type orderedWalk struct {
	walk
	entries []Entry
}

// An ordering merges the branches. Each is in the common order already, so it holds one run of each.
type ordering struct {
	view      *View
	sieve     sieve
	how       reading
	after     uint64
	floor     link.Order
	backwards bool
}

// Ordered iterates over the entries that count and are after a cursor, in the order of Entry.Order. An event's
// parts come right after it, all in one entry. It may pass over what a filter does not pick, and
// over what is before the entry from, which may be the zero one. An error is the last item.
func (v *View) Ordered(after uint64, from Entry, filter Filter) iter.Seq2[Entry, error] {
	return ordering{view: v, sieve: sieve{Filter: filter}, after: after, floor: from.order}.entries
}

// OrderedBackwards is Ordered in reverse, from the end.
func (v *View) OrderedBackwards(after uint64, filter Filter) iter.Seq2[Entry, error] {
	return ordering{view: v, sieve: sieve{Filter: filter}, after: after, backwards: true}.entries
}

func (o ordering) entries(yield func(Entry, error) bool) {
	// No event claims a later time than its place in the order has.
	o.how, o.floor = o.view.log.passing(), o.floor.Later(link.Order{Time: max(o.sieve.Since, 0) - msPerDay})
	walks, err := o.walks()
	if err == nil {
		err = merge(walks,
			func(x, y *orderedWalk) bool {
				a, b := &x.entries[0], &y.entries[0]
				return cmp.Or(a.order.Compare(b.order), a.ID.Compare(b.ID)) < 0 != o.backwards
			},
			o.refill,
			func(w *orderedWalk) (bool, error) {
				next := w.entries[0]
				w.entries = w.entries[1:]
				return next.Cursor+max(next.Parts, 1)-1 <= o.after || yield(next, nil), nil
			})
	}
	if err != nil {
		yield(Entry{}, err)
	}
}

// walks returns one for each branch, from its first run that may hold anything wanted.
func (o *ordering) walks() (walks []*orderedWalk, err error) {
	err = o.view.log.consult(func(c *catalog) error {
		earliest, err := o.earliest(c)
		walks = nil
		for n, b := range o.view.tree.Branches() {
			if err != nil || b.Order.Compare(o.floor) < 0 || !o.sieve.picks(o.view, n) {
				continue
			}
			w := &orderedWalk{walk: walk{branch: n, from: b.Start, to: b.End, backwards: o.backwards}}
			if walks = append(walks, w); earliest == 1 && o.floor == (link.Order{}) {
				continue
			}
			w.from += uint64(sort.Search(int(b.End-b.Start), func(i int) bool {
				it, failure := c.itemAt(link.Spot{Branch: n, Seq: b.Start + uint64(i)})
				err = cmp.Or(err, failure)
				return err != nil || it.lastCursor() >= earliest && it.lastOrder().Compare(o.floor) >= 0
			}))
		}
		return err
	})
	return walks, err
}

// earliest returns the least cursor of an event that is after o.after, or whose parts are.
func (o *ordering) earliest(c *catalog) (uint64, error) {
	earliest := o.after + 1
	for next := earliest; o.after > 0 && next <= o.view.cursor; {
		items, i, err := c.pageAt(next)
		if err != nil {
			return 0, err
		}
		for _, it := range items[i:] {
			if next = it.lastCursor() + 1; it.Kind == itemUnfolding || it.Kind == itemReveal {
				earliest = min(earliest, it.Of)
			}
		}
	}
	return earliest, nil
}

func (o *ordering) refill(w *orderedWalk) (more bool, err error) {
	for len(w.entries) == 0 {
		newPage := len(w.ahead) == 0
		if more, err := w.fill(o.view.log); !more || err != nil {
			return false, err
		}
		it, next := w.ahead[0], uint64(0)
		if err := o.view.find(func(f *finder) (err error) {
			if newPage {
				next, err = o.sieve.next(f.catalog, it.Cursor)
			}
			if f.how = o.how; err == nil && next <= it.Cursor {
				w.entries, err = f.withParts(it, &o.sieve)
			}
			return err
		}); err != nil {
			return false, err
		}
		for w.pass(); next > it.Cursor && len(w.ahead) > 0; {
			w.pass()
		}
		if w.backwards {
			slices.Reverse(w.entries)
		}
	}
	return true, nil
}

// withParts returns a run's counted entries, each followed by its unfolding if it has one.
func (f *finder) withParts(it *item, s *sieve) (entries []Entry, err error) {
	for cursor := it.Cursor; cursor <= it.lastCursor(); cursor++ {
		entry, err := f.sifted(cursor, s)
		if err != nil {
			return nil, err
		}
		if entry.Event == nil || entry.Retracted || entry.Shut {
			continue
		}
		if entries = append(entries, entry); len(entry.Blobs) == 0 { // which is where parts live
			continue
		}
		if parts, err := f.catalog.itemUnder(key(keyUnfolded, entry.Cursor)); err != nil {
			return nil, err
		} else if parts != nil && parts.Cursor <= f.cursor {
			entry.Cursor, entry.Parts = parts.Cursor, parts.Count
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
