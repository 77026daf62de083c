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
	// sifted says that the sieve has been asked about the page that ahead is from.
	sifted bool
}

// head returns the place of the next entry or, while the next run is unread, the nearest that it can have.
func (w *orderedWalk) head() link.Order {
	switch {
	case len(w.entries) > 0:
		return w.entries[0].order
	case w.backwards:
		return w.ahead[0].lastOrder()
	}
	return w.ahead[0].Order
}

// precedes puts an unread run before an entry at the same place, since the run may hold an ID that comes first.
func (w *orderedWalk) precedes(other *orderedWalk) bool {
	order := w.head().Compare(other.head())
	if order == 0 && (len(w.entries) == 0 || len(other.entries) == 0) {
		return len(other.entries) > 0
	} else if order == 0 {
		order = w.entries[0].ID.Compare(other.entries[0].ID)
	}
	return order < 0 != w.backwards
}

// An ordering merges the branches. Each is in the common order already, so it holds one run of each.
// It reads a run only when its turn has come, so a branch with nothing wanted is read no further than the others.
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
		err = merge(walks, (*orderedWalk).precedes, o.ready,
			func(w *orderedWalk) (bool, error) {
				if len(w.entries) == 0 {
					return true, o.readRun(w)
				}
				next := w.entries[0]
				w.entries = w.entries[1:]
				return next.Cursor+max(next.Parts, 1)-1 <= o.after || yield(next, nil), nil
			})
	}
	if err != nil {
		yield(Entry{}, err)
	}
}

// walks returns one for each branch, over the runs that may hold anything wanted.
func (o *ordering) walks() (walks []*orderedWalk, err error) {
	err = o.view.log.consult(func(c *catalog) error {
		earliest, err := c.earliest(o.after + 1)
		if err == nil && earliest <= o.after { // what was unfolded may itself have been revealed late
			earliest, err = c.earliest(earliest)
		}
		// seek returns the first seq of a walk whose run has been reached.
		seek := func(w *orderedWalk, reached func(*item) bool) uint64 {
			return w.from + uint64(sort.Search(int(w.to-w.from), func(i int) bool {
				it, failure := c.itemAt(link.Spot{Branch: w.branch, Seq: w.from + uint64(i)})
				err = cmp.Or(err, failure)
				return err != nil || reached(it)
			}))
		}
		walks = nil
		for n, b := range o.view.tree.Branches() {
			if err != nil || o.tooEarly(b.Order) || !o.sieve.picks(o.view, n) {
				continue
			}
			w := &orderedWalk{walk: walk{branch: n, from: b.Start, to: b.End, backwards: o.backwards}}
			if walks = append(walks, w); earliest > 1 || o.floor != (link.Order{}) || o.sieve.FromOrder != "" {
				w.from = seek(w, func(it *item) bool { return it.lastCursor() >= earliest && !o.tooEarly(it.lastOrder()) })
			}
			if o.sieve.tooLate(b.Order) {
				w.to = seek(w, func(it *item) bool { return o.sieve.tooLate(it.Order) })
			}
		}
		return err
	})
	return walks, err
}

func (o *ordering) tooEarly(place link.Order) bool {
	return place.Compare(o.floor) < 0 || o.sieve.tooEarly(place)
}

// earliest returns a cursor, or an earlier one if an item from there on unfolds or reveals that.
func (c *catalog) earliest(from uint64) (uint64, error) {
	if from == 1 || from > c.cursor {
		return from, nil
	}
	items, i, err := c.pageAt(from)
	if err != nil {
		return 0, err
	}
	earliest := reachBack(c.open.items, reachBack(items[i:], from))
	err = c.table.Scan(key(keyBack), number(items[len(items)-1].lastCursor()+1), func(_, back []byte) bool {
		earliest = min(earliest, numberOf(back))
		return true
	})
	return earliest, err
}

// reachBack lowers a cursor to the least that some items unfold or reveal.
func reachBack(items []*item, cursor uint64) uint64 {
	for _, it := range items {
		if it.Kind == itemUnfolding || it.Kind == itemReveal {
			cursor = min(cursor, it.Of)
		}
	}
	return cursor
}

// ready reports whether a walk has an entry or a run left.
func (o *ordering) ready(w *orderedWalk) (bool, error) {
	if len(w.entries) > 0 {
		return true, nil
	}
	w.sifted = w.sifted && len(w.ahead) > 0
	return w.fill(o.view.log)
}

// readRun takes the entries of a walk's next run, or passes a page that has nothing wanted.
func (o *ordering) readRun(w *orderedWalk) error {
	it, next := w.ahead[0], uint64(0)
	if err := o.view.find(func(f *finder) (err error) {
		if !w.sifted {
			next, err = o.sieve.next(f.catalog, it.Cursor)
		}
		if f.how = o.how; err == nil && next <= it.Cursor {
			w.entries, err = f.withParts(it, &o.sieve)
		}
		return err
	}); err != nil {
		return err
	}
	for w.pass(); next > it.Cursor && len(w.ahead) > 0; {
		w.pass()
	}
	if w.sifted = true; w.backwards {
		slices.Reverse(w.entries)
	}
	return nil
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
