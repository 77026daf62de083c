package eventstore

import (
	"bytes"

	"idrelay/chain"
	"idrelay/chain/group"
)

const readBytes = 256 << 10

// An Entry is one item of a group's local log.
type Entry struct {
	*chain.Event
	// Cursor is the entry's place in this node's log. It never changes.
	Cursor uint64
	Via    Via
	Trail  []byte
	// Retracted says that the event does not count, and Restored that it has
	// come to count since it was linked.
	Retracted, Restored bool
	// Parts is set where an earlier event is unfolded. Part i then has the cursor
	// Cursor+i, and the reader has already had those before FirstPart.
	Parts, FirstPart uint64
}

// A Reader goes through a log in causal order.
//
// Of the history that exists when it starts, it gives the events that count
// then, and the retractions and restorations of events before its starting
// cursor. From there on it gives everything as it happens.
type Reader struct {
	log    *Log
	start  *View
	after  uint64
	cursor uint64
}

// Read returns a reader of the entries after a cursor. Cursor 0 is the beginning.
func (l *Log) Read(after uint64) *Reader {
	return &Reader{log: l, start: l.View(), after: after, cursor: after}
}

// Tail returns a reader of the entries that come from now on.
func (l *Log) Tail() *Reader {
	start := l.View()
	return &Reader{log: l, start: start, after: start.cursor, cursor: start.cursor}
}

// Start returns the view in which the reader started.
func (r *Reader) Start() *View { return r.start }

// Next returns some further entries of a view, which must not be older than the
// start. It returns none at the view's end.
func (r *Reader) Next(v *View) (entries []Entry, err error) {
	for len(entries) == 0 && r.cursor < v.cursor {
		runs, err := v.runsFrom(r.cursor+1, readBytes)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			if run.Shifts != nil {
				if entries, err = r.readShifts(v, run, entries); err != nil {
					return nil, err
				}
				break
			}
			if run.Unfolds != 0 {
				entries, err = r.readUnfolding(v, run, entries)
			} else {
				entries, err = r.readEvents(run, entries)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// runsFrom returns about limit bytes of runs, beginning with the one that holds cursor.
func (v *View) runsFrom(cursor uint64, limit int) (runs []*run, err error) {
	err = v.log.store.db.scan(v.log.key(tableLog), number(cursor), func(key, value []byte) (bool, error) {
		last := cursorOf(key)
		if last <= v.cursor {
			runs = append(runs, decodeRun(last, bytes.Clone(value)))
		}
		limit -= len(value)
		return limit > 0 && last < v.cursor, nil
	})
	if err == nil && len(runs) == 0 {
		err = ErrDamaged
	}
	return runs, err
}

func (r *run) entry(e *chain.Event) Entry {
	return Entry{Event: e, Cursor: r.firstCursor() + e.Seq - r.First, Via: r.Via, Trail: r.Trail}
}

func (r *Reader) readEvents(run *run, entries []Entry) ([]Entry, error) {
	events, err := r.log.events(run)
	for i, e := range events {
		if e == nil || run.firstCursor()+uint64(i) <= r.cursor {
			continue
		}
		show := uint64(i) < run.Shown
		if run.last <= r.start.cursor {
			show = r.start.counts(spot{run.Branch, e.Seq}, e.ID)
		}
		if show {
			entries = append(entries, run.entry(e))
		}
	}
	r.cursor = run.last
	return entries, err
}

// readShifts expands the next piece of a list of shifts, which may cover any number of events.
func (r *Reader) readShifts(v *View, list *run, entries []Entry) ([]Entry, error) {
	past := list.last <= r.start.cursor
	base := list.firstCursor()
	for _, s := range list.Shifts {
		end := base + s.To - s.From
		if r.cursor+1 >= end {
			base = end
			continue
		}
		from := s.From + r.cursor + 1 - base
		in, err := v.spanAt(spot{s.Branch, from})
		if err != nil {
			return nil, err
		}
		if past && in.cursor+1-in.count() > r.after {
			r.cursor = end - 1 // the reader met the rest with their fate already known
			return entries, nil
		}
		run, events, err := r.log.eventsOf(in)
		to := min(s.To, in.lastSeq+1)
		for _, e := range events {
			if e == nil || e.Seq < from || e.Seq >= to || group.IsAct(e.Kind) != s.Acts {
				continue
			}
			if entry := run.entry(e); !past || entry.Cursor <= r.after {
				entry.Cursor, entry.Restored, entry.Retracted = base+e.Seq-s.From, list.Restored, !list.Restored
				entries = append(entries, entry)
			}
		}
		r.cursor = base + to - s.From - 1
		return entries, err
	}
	return nil, ErrDamaged
}

func (l *Log) eventsOf(s *span) (*run, []*chain.Event, error) {
	r, err := l.runOf(s)
	if err != nil {
		return nil, nil, err
	}
	events, err := l.events(r)
	return r, events, err
}

// At returns the events at some cursors, which should ascend, as Retracted if
// they do not count. It leaves out cursors that hold no sound event.
func (v *View) At(cursors ...uint64) (entries []Entry, err error) {
	var r *run
	var events []*chain.Event
	for _, cursor := range cursors {
		if cursor == 0 || cursor > v.cursor {
			continue
		}
		if r == nil || cursor < r.firstCursor() || cursor > r.last {
			runs, err := v.runsFrom(cursor, 0)
			if err != nil {
				return nil, err
			}
			r = runs[0]
			if events, err = v.log.events(r); err != nil {
				return nil, err
			}
		}
		if r.Unfolds != 0 || r.Shifts != nil {
			if entries, err = v.appendIndirect(entries, r, cursor); err != nil {
				return nil, err
			}
		} else if i := cursor - r.firstCursor(); i < uint64(len(events)) && events[i] != nil {
			entry := r.entry(events[i])
			entry.Retracted = !v.counts(spot{r.Branch, entry.Seq}, entry.ID)
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// appendIndirect adds the entry at a cursor that stands for a part of an earlier event, or for a change in whether one counts.
func (v *View) appendIndirect(entries []Entry, r *run, cursor uint64) ([]Entry, error) {
	offset := cursor - r.firstCursor()
	for _, s := range r.Shifts {
		if offset >= s.To-s.From {
			offset -= s.To - s.From
			continue
		}
		entry, err := v.entryAt(spot{s.Branch, s.From + offset})
		if err != nil || group.IsAct(entry.Kind) != s.Acts {
			return entries, err
		}
		entry.Cursor, entry.Restored = cursor, r.Restored && !entry.Retracted
		return append(entries, entry), nil
	}
	entry, err := v.only(r.Unfolds)
	entry.Cursor, entry.Parts, entry.FirstPart = r.firstCursor(), r.Count, offset
	return append(entries, entry), err
}

func (v *View) entryAt(at spot) (Entry, error) {
	s, err := v.spanAt(at)
	if err != nil {
		return Entry{}, err
	}
	return v.only(s.cursor - (s.lastSeq - at.seq))
}

func (v *View) only(cursor uint64) (Entry, error) {
	entries, err := v.At(cursor)
	if err == nil && len(entries) == 0 {
		err = ErrDamaged
	}
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// Get returns a linked event, as Retracted if it does not count.
func (v *View) Get(ref chain.Ref) (Entry, error) {
	at, err := v.locate(ref)
	if err != nil {
		return Entry{}, err
	}
	return v.entryAt(at)
}

// Find is Get for an ID, or the first bytes of one. It searches the whole index.
func (v *View) Find(prefix []byte) (Entry, error) {
	var cursor uint64
	_, err := v.log.findSpan(func(s *span) bool {
		for i := range s.count() {
			if s.cursor <= v.cursor && bytes.HasPrefix(s.ids[int(i)*idSize:][:idSize], prefix) {
				cursor = s.cursor - (s.count() - 1 - i)
				return true
			}
		}
		return false
	})
	if err != nil {
		return Entry{}, err
	}
	return v.only(cursor)
}
