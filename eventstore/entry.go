package eventstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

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

	// In an encrypted group, Event is what a sealed one holds, Circle says who reads it, and BlobKeys opens its blobs.
	// If the node cannot open it, it is Shut, and Event is only its header. No reader gives such an entry.
	Circle   chain.Circle
	BlobKeys [][32]byte
	Shut     bool

	// Erased says that a counted erasure hides the event. In an encrypted group it then has no body, and DeleteAt is when the disk
	// may let go of that and of its blobs, in Unix ms. A reader that has had the event gets it again, as Retracted and Erased.
	Erased   bool
	DeleteAt int64

	order  link.Order
	sealed *chain.Event
}

// Signed returns the event as its author signed it, which is what others can verify.
func (e Entry) Signed() *chain.Event { return cmp.Or(e.sealed, e.Event) }

// Order returns the event's place in the order that is the same on every node, as text that sorts bytewise.
// It is later than that of each of its ancestors, and otherwise follows the times that the events claim.
func (e Entry) Order() string {
	return string(hex.AppendEncode(appendPlace(make([]byte, 0, 96), e.order), e.ID[:]))
}

// appendPlace appends the text that begins the Order of each event at a place.
func appendPlace(text []byte, o link.Order) []byte {
	place := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(o.Time)), o.Count)
	return hex.AppendEncode(text, place[1:])
}

// entry returns the current run's event at an index, which must be sound.
func (f *finder) entry(i uint64) Entry {
	r := f.run
	e := Entry{Event: f.events[i], Cursor: cmp.Or(f.home, r.item).Cursor + i, Via: r.Via, Trail: r.trail, order: r.orders[i]}
	if f.bodies != nil {
		e.Erased, e.DeleteAt = f.bodies[i].doomed != 0, f.bodies[i].doomed
	}
	if !r.Sealed {
		return e
	}
	e.sealed = e.Event
	if e.Event, e.BlobKeys = r.open(f.key, e.sealed); e.Event != nil {
		e.Circle = f.key.circle
		return e
	}
	e.Event, e.Shut = &chain.Event{Header: e.sealed.Header, ID: e.sealed.ID, Signature: e.sealed.Signature}, true
	e.Channel, e.Ext = nil, nil
	return e
}

func (v *View) counts(r *run, e *chain.Event) bool {
	return v.tree.Counts(link.Spot{Branch: r.Branch, Seq: e.Seq}, e.ID)
}

// A finder looks up entries, and keeps the last run for the next.
type finder struct {
	*View
	catalog *catalog
	how     reading
	run     *run
	events  []*chain.Event
	bodies  []body
	// home gives the run's events their cursors: it is the run itself, or its reveal, or nil while it is shut. key opens them.
	home *item
	key  *heldKey
}

func (v *View) find(f func(*finder) error) error {
	return v.log.consult(func(c *catalog) error { return f(&finder{View: v, catalog: c}) })
}

func (f *finder) seek(cursor uint64) error {
	if f.run != nil && (f.run.holds(cursor) || f.home != nil && f.home.holds(cursor)) {
		return nil
	}
	f.run, f.key = nil, nil
	r, home, err := f.catalog.shownAt(cursor, f.how)
	if err == nil && home.Shut {
		if home, err = f.catalog.itemUnder(key(keyReveal, r.Cursor)); home != nil && home.Cursor > f.cursor {
			home = nil
		}
	}
	if err == nil && home != nil && r.Sealed {
		if f.key, err = f.catalog.heldKey(r.keyID()); !f.key.opens(f.State().People(), f.tree.Branch(r.Branch).Tenure) {
			f.key = nil
		}
	}
	if err == nil {
		f.events, f.bodies, err = f.catalog.attach(r, f.how, f.log.store.options.Now().UnixMilli())
	}
	if err == nil && f.bodies == nil && f.catalog.erased.Durable && r.Kind == itemRun {
		f.bodies, err = f.catalog.bodiesOf(r)
	}
	if err == nil {
		f.run, f.home = r, home
	}
	return err
}

// offset returns the place in the current run of the cursor that was sought.
func (f *finder) offset(cursor uint64) uint64 {
	if f.run.holds(cursor) {
		return cursor - f.run.Cursor
	}
	return cursor - f.home.Cursor
}

// at returns the entry at a cursor. It has no event if the cursor holds no sound one.
func (f *finder) at(cursor uint64) (Entry, error) {
	if cursor == 0 || cursor > f.cursor {
		return Entry{}, nil
	}
	if err := f.seek(cursor); err != nil {
		return Entry{}, err
	}
	r, offset := f.run, f.offset(cursor)
	switch {
	case r.Kind == itemUnfolding:
		entry, err := f.at(r.Of)
		entry.Cursor, entry.Parts, entry.FirstPart = r.Cursor, r.Count, offset
		return entry, err
	case r.Kind == itemShifts:
		return f.shifted(r.item, offset)
	case r.Kind != itemRun || f.events[offset] == nil:
		return Entry{}, nil
	}
	entry := f.entry(offset)
	entry.Retracted = !f.counts(r, entry.Event)
	return entry, nil
}

// shifted returns the entry whose change takes the cursor at an offset in a list of shifts.
func (f *finder) shifted(list *item, offset uint64) (Entry, error) {
	cursor := list.Cursor + offset
	for _, s := range list.Shifts {
		if offset >= s.To-s.From {
			offset -= s.To - s.From
			continue
		}
		entry, err := f.atSpot(link.Spot{Branch: s.Branch, Seq: s.From + offset})
		if entry.Event == nil || entry.Shut || entry.Cursor > cursor || f.State().Rules().IsAct(entry.Kind) != s.Acts {
			return Entry{}, err
		}
		if list.Erased && !f.State().Rules().Erasable(entry.Signed()) {
			return Entry{}, nil
		}
		entry.Retracted = entry.Retracted || list.Erased && entry.Erased
		entry.Cursor, entry.Restored = cursor, list.Restored && !entry.Retracted
		return entry, nil
	}
	return Entry{}, nil
}

func (f *finder) atSpot(at link.Spot) (Entry, error) {
	it, err := f.catalog.itemAt(at)
	if err != nil {
		return Entry{}, err
	}
	return f.at(it.Cursor + at.Seq - it.First)
}

// At returns the entries at some cursors, which should ascend, as Retracted if
// they do not count. It leaves out cursors that hold no sound event.
func (v *View) At(cursors ...uint64) (entries []Entry, err error) {
	if len(cursors) == 0 {
		return nil, nil
	}
	err = v.find(func(f *finder) error {
		entries = nil
		for _, cursor := range cursors {
			if entry, err := f.at(cursor); err != nil {
				return err
			} else if entry.Event != nil {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	return entries, err
}

func (v *View) entryAt(at link.Spot) (entry Entry, err error) {
	err = v.find(func(f *finder) (err error) {
		if entry, err = f.atSpot(at); err == nil && entry.Event == nil {
			return ErrDamaged
		}
		return err
	})
	return entry, err
}

// Get returns a linked event, as Retracted if it does not count.
func (v *View) Get(ref chain.Ref) (Entry, error) {
	at, err := v.locate(ref)
	if err != nil {
		return Entry{}, err
	}
	return v.entryAt(at)
}

// Find is Get for an ID, or the first bytes of one. It also finds a part of an event, as FirstPart.
func (v *View) Find(prefix []byte) (entry Entry, err error) {
	err = v.find(func(f *finder) error {
		cursors, err := f.catalog.cursorsOfID(prefix)
		for i := 0; i < len(cursors) && err == nil; i++ {
			if entry, err = f.at(cursors[i]); entry.Event == nil || err != nil {
				continue
			}
			id := entry.ID
			if entry.Parts > 0 {
				id = v.log.store.options.PartIDs(entry.Event, entry.FirstPart+1)[entry.FirstPart]
			}
			if bytes.HasPrefix(id[:], prefix) {
				return nil
			}
		}
		entry = Entry{}
		return cmp.Or(err, ErrNotFound)
	})
	return entry, err
}
