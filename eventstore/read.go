package eventstore

import (
	"context"
	"errors"
	"iter"

	"idrelay/eventstore/internal/link"
)

const readBytes = 256 << 10

// A Reader goes through a log in causal order.
//
// Of the history that exists when it starts, it gives the events that count
// then, and the retractions and restorations of events before its starting
// cursor. From there on it gives everything as it happens. It passes over damaged events.
type Reader struct {
	log    *Log
	start  *View
	after  uint64
	cursor uint64
	sieve  *sieve // a pointer keeps Reader comparable, as it was released
}

// Read returns a reader of the entries after a cursor. Cursor 0 is the beginning.
func (l *Log) Read(after uint64) *Reader { return l.View().Read(after, 0, Filter{}) }

// Tail returns a reader of the entries that come from now on.
func (l *Log) Tail() *Reader {
	start := l.View()
	return start.Read(start.cursor, 0, Filter{})
}

// Read is Log.Read for a reader that starts in this view. It may pass over
// what a filter does not pick, and does so with all before the cursor from.
func (v *View) Read(after, from uint64, filter Filter) *Reader {
	return &Reader{log: v.log, start: v, after: after, cursor: max(after, max(from, 1)-1), sieve: &sieve{Filter: filter}}
}

// Start returns the view in which the reader started.
func (r *Reader) Start() *View { return r.start }

// Next returns some further entries of a view, which must not be older than the
// start. It returns none at the view's end.
func (r *Reader) Next(v *View) (entries []Entry, err error) {
	for len(entries) == 0 && r.cursor < v.cursor {
		err := v.find(func(f *finder) error {
			next, err := r.sieve.next(f.catalog, r.cursor+1)
			if err != nil {
				return err
			}
			if r.cursor = min(next-1, v.cursor); next > v.cursor {
				return nil
			}
			items, i, err := f.catalog.pageAt(next)
			if i < len(items)-1 {
				f.how = r.log.passing()
			}
			for size := 0; err == nil && i < len(items) && size < readBytes && r.cursor < v.cursor && r.cursor+1 >= items[i].Cursor; i++ {
				entries, err = r.readItem(f, items[i], entries)
				if size += items[i].Size + items[i].BodySize; items[i].Kind == itemReveal {
					size += runBytes
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// readItem moves the reader on only if it succeeds.
func (r *Reader) readItem(f *finder, it *item, entries []Entry) ([]Entry, error) {
	switch {
	case it.Kind == itemShifts:
		return r.readShifts(f, it, entries)
	case it.Kind == itemUnfolding:
		entry, err := f.at(r.cursor + 1)
		if err != nil {
			return entries, err
		}
		if entry.Event != nil && !entry.Retracted {
			entries = appendOpen(entries, entry)
		}
	case it.Kind == itemRun && it.Shut && r.sieve.Shut && r.sieve.picks(f.View, it.Branch):
		for cursor := r.cursor + 1; cursor <= it.lastCursor(); cursor++ {
			if entry, err := f.at(cursor); err != nil {
				return entries, err
			} else if entry.Shut && entry.Cursor == cursor {
				entries = append(entries, entry)
			}
		}
	case r.sieve.shows(f.View, it):
		if err := f.seek(it.Cursor); err != nil {
			return entries, err
		}
		for i := r.cursor + 1 - it.Cursor; i < uint64(len(f.events)); i++ {
			e, shown := f.events[i], i < it.Count-it.Hidden
			if e == nil || r.sieve.passesOver(f, i) {
				continue
			}
			if it.Cursor <= r.start.cursor {
				shown = r.start.counts(f.run, e)
			}
			if shown {
				entries = appendOpen(entries, f.entry(i))
			}
		}
	}
	r.cursor = it.lastCursor()
	return entries, nil
}

// readShifts expands the next piece of a list of shifts, which may cover any number of events.
func (r *Reader) readShifts(f *finder, list *item, entries []Entry) ([]Entry, error) {
	past, base := list.Cursor <= r.start.cursor, list.Cursor
	for _, s := range list.Shifts {
		end := base + s.To - s.From
		if r.cursor+1 >= end {
			base = end
			continue
		}
		from := s.From + r.cursor + 1 - base
		it, err := f.catalog.itemAt(link.Spot{Branch: s.Branch, Seq: from})
		if errors.Is(err, ErrDamaged) || err == nil && past && it.Cursor > r.after {
			r.cursor = end - 1 // the reader met the rest with their fate already known
			return entries, nil
		}
		if err == nil {
			err = f.seek(it.Cursor)
		}
		if err != nil {
			return entries, err
		}
		to := min(s.To, it.lastSeq()+1)
		for seq := from; seq < to; seq++ {
			i := seq - it.First
			if f.events[i] == nil || f.State().Rules().IsAct(f.events[i].Kind) != s.Acts {
				continue
			}
			if list.Erased && (!f.State().Rules().Erasable(f.events[i]) || !f.counts(f.run, f.events[i])) {
				continue
			}
			if entry := f.entry(i); !entry.Shut && (!list.Erased || entry.Erased != list.Restored) && entry.Cursor < list.Cursor && (!past || entry.Cursor <= r.after) {
				entry.Cursor, entry.Restored, entry.Retracted = base+seq-s.From, list.Restored, !list.Restored
				entries = append(entries, entry)
			}
		}
		r.cursor = base + to - s.From - 1
		return entries, nil
	}
	return entries, ErrDamaged
}

// Backwards iterates over the entries that count, from the one at the cursor upTo to the one after another.
// It may pass over what a filter does not pick. An error is the last item.
func (v *View) Backwards(after, upTo uint64, filter Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		s := sieve{Filter: filter}
		for cursor := min(upTo, v.cursor); cursor > after; {
			var entries []Entry
			err := v.find(func(f *finder) (err error) {
				var last uint64
				if last, err = s.previous(f.catalog, cursor); err == nil && last > after {
					entries, last, err = f.itemBackwards(last, &s)
				}
				if err == nil {
					cursor = last
				}
				return err
			})
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, e := range entries {
				if e.Cursor+max(e.Parts, 1)-1 > after && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// itemBackwards returns the counted entries of the item that ends at a cursor, and the cursor before that item.
func (f *finder) itemBackwards(last uint64, s *sieve) (entries []Entry, before uint64, err error) {
	items, i, err := f.catalog.pageAt(last)
	if err != nil {
		return nil, 0, err
	}
	it := items[i]
	if s.picked = [2]uint64{items[0].Cursor, last}; it.Kind == itemUnfolding {
		last = it.Cursor
	} else if !s.shows(f.View, it) {
		last = 0
	}
	for cursor := last; cursor >= it.Cursor && err == nil; cursor-- {
		var entry Entry
		if entry, err = f.sifted(cursor, s); entry.Event != nil && !entry.Retracted {
			entries = appendOpen(entries, entry)
		}
	}
	return entries, it.Cursor - 1, err
}

func appendOpen(entries []Entry, e Entry) []Entry {
	if e.Shut {
		return entries
	}
	return append(entries, e)
}

// Drain visits what the reader gives up to the end of a view, until visit fails or ctx ends.
func (r *Reader) Drain(ctx context.Context, view *View, visit func(Entry) error) error {
	for ctx.Err() == nil {
		entries, err := r.Next(view)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
