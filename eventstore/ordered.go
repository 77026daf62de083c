package eventstore

import (
	"cmp"
	"iter"
	"slices"
)

// An orderedWalk holds the counted entries of its current run, the next one first.
type orderedWalk struct {
	walk
	entries []Entry
}

// Ordered iterates over the entries that count, in the order of Entry.Order or its reverse. An event's
// parts come right after it in that order, all in one entry. It may pass over what a filter does not pick.
// Each branch is in that order already, so it holds one run of each. An error is the last item.
func (v *View) Ordered(filter Filter, backwards bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var walks []*orderedWalk
		for n, b := range v.tree.Branches {
			if (&sieve{Filter: filter}).picks(v, n) {
				walks = append(walks, &orderedWalk{walk: walk{branch: n, from: b.Start, to: b.End, backwards: backwards}})
			}
		}
		how := v.log.passing()
		err := merge(walks,
			func(x, y *orderedWalk) bool {
				a, b := &x.entries[0], &y.entries[0]
				return cmp.Or(a.order.Compare(b.order), a.ID.Compare(b.ID)) < 0 != backwards
			},
			func(w *orderedWalk) (bool, error) { return v.refill(w, filter, how) },
			func(w *orderedWalk) (bool, error) {
				next := w.entries[0]
				w.entries = w.entries[1:]
				return yield(next, nil), nil
			})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

func (v *View) refill(w *orderedWalk, filter Filter, how reading) (more bool, err error) {
	for ; len(w.entries) == 0; w.pass() {
		if more, err := w.fill(v.log); !more || err != nil {
			return false, err
		}
		// No event claims a later time than its place in the order has.
		if it := w.ahead[0]; it.lastOrder().Time >= filter.Since-msPerDay {
			if err := v.find(func(f *finder) (err error) {
				f.how = how
				w.entries, err = f.withParts(it)
				return err
			}); err != nil {
				return false, err
			}
		}
		if w.backwards {
			slices.Reverse(w.entries)
		}
	}
	return true, nil
}

// withParts returns a run's counted entries, each followed by its unfolding if it has one.
func (f *finder) withParts(it *item) (entries []Entry, err error) {
	for cursor := it.Cursor; cursor <= it.lastCursor(); cursor++ {
		entry, err := f.at(cursor)
		if err != nil {
			return nil, err
		}
		if entry.Event == nil || entry.Retracted {
			continue
		}
		if entries = append(entries, entry); len(entry.Blobs) == 0 { // which is where parts live
			continue
		}
		if parts, err := f.catalog.itemUnder(key(keyUnfolded, cursor)); err != nil {
			return nil, err
		} else if parts != nil && parts.Cursor <= f.cursor {
			entry.Cursor, entry.Parts = parts.Cursor, parts.Count
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
