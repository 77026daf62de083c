package eventstore

import (
	"cmp"
	"os"
	"slices"

	"idrelay/chain"
)

// A slot says where one expiring payload is. File 0 means nowhere.
type slot struct {
	_                  struct{} `cbor:",toarray"`
	File, Offset, Size uint32
	Expires            int64
}

// A missingPayload is one that has not expired, of an event that was linked without it.
type missingPayload struct {
	_       struct{} `cbor:",toarray"`
	Ref     chain.Ref
	Expires int64
}

type expiringRun struct {
	last   uint64
	events []*chain.Event
}

// A fill is a payload that came after its event.
type fill struct {
	event *chain.Event
	in    *span
}

func (l *Log) slots(last uint64) (slots []slot, err error) {
	value, err := l.store.db.get(l.key(tableSlots, last))
	if value != nil && decodeSealed(value, &slots) != nil {
		l.sawDamage.Store(true)
		return nil, nil //nolint:nilerr // the events are still read, without their payloads
	}
	return slots, err
}

func (b *batch) fillPayload(e *chain.Event, at spot) error {
	if e.Body == nil || e.Expires <= b.now.UnixMilli() || b.cramped != nil ||
		at.branch >= len(b.base.branches) || at.seq >= b.base.branches[at.branch].End {
		return nil //nolint:nilerr // with no room it stays missing, and is asked for again
	}
	s, err := b.base.spanAt(at)
	if err != nil {
		return err
	}
	missing, err := b.log.store.db.get(b.log.key(tableMissing, s.cursor-(s.lastSeq-e.Seq)))
	if missing != nil {
		b.fills = append(b.fills, fill{e, s})
		b.size += e.Size() + eventCost*int(s.count())
	}
	return err
}

// encodePayloads syncs the batch's expiring payloads to their file, and adds their slots.
func (b *batch) encodePayloads(changes []change, runs []expiringRun) (_ []change, err error) {
	l := b.log
	var data []byte
	var placed []*slot
	place := func(s *slot, e *chain.Event) {
		*s = slot{Offset: uint32(len(data)), Size: uint32(len(e.Body)), Expires: e.Expires}
		data, placed = append(data, e.Body...), append(placed, s)
	}
	slots := map[uint64][]slot{}
	for _, r := range runs {
		slots[r.last] = make([]slot, len(r.events))
		var lapsed int64
		for i, e := range r.events {
			switch {
			case e.Expires <= b.now.UnixMilli():
				lapsed = max(lapsed, e.Expires)
			case e.Body != nil:
				place(&slots[r.last][i], e)
			default:
				cursor := r.last - uint64(len(r.events)-1-i)
				changes = append(changes, l.encodeMissing(cursor, e))
			}
		}
		changes = l.encodeLapsed(changes, lapsed, r.last)
	}
	for _, f := range b.fills {
		if slots[f.in.cursor] == nil {
			if slots[f.in.cursor], err = l.slots(f.in.cursor); err != nil {
				return nil, err
			}
			if slots[f.in.cursor] == nil {
				slots[f.in.cursor] = make([]slot, f.in.count())
			}
		}
		place(&slots[f.in.cursor][f.event.Seq-f.in.firstSeq()], f.event)
		changes = append(changes, change{key: l.key(tableMissing, f.in.cursor-(f.in.lastSeq-f.event.Seq))})
	}
	if len(placed) == 0 {
		return changes, nil
	}
	file, offset, err := l.store.payloads.append(data)
	for _, s := range placed {
		s.File, s.Offset = file, s.Offset+offset
	}
	for last, list := range slots {
		changes = append(changes, l.encodeSlots(last, list))
	}
	return changes, err
}

func (l *Log) encodeSlots(last uint64, slots []slot) change {
	c := change{key: l.key(tableSlots, last)}
	if slices.ContainsFunc(slots, func(s slot) bool { return s.File != 0 }) {
		c.value = seal(chain.Encode(slots))
	}
	return c
}

func (l *Log) encodeMissing(cursor uint64, e *chain.Event) change {
	return change{l.key(tableMissing, cursor), seal(chain.Encode(&missingPayload{Ref: e.Ref(), Expires: e.Expires}))}
}

// attachPayloads gives a run's events their payloads. An expired one is never
// read, whether or not it has been deleted yet.
func (l *Log) attachPayloads(last uint64, events []*chain.Event) error {
	slots, err := l.slots(last)
	now := l.store.options.Now().UnixMilli()
	for i := 0; i < len(slots); {
		// Neighbours usually lie side by side, and are then read at once.
		j := i + 1
		for j < len(slots) && slots[j].File == slots[i].File && slots[j].Offset == slots[j-1].Offset+slots[j-1].Size {
			j++
		}
		data := l.readSlots(slots[i:j])
		for ; i < j; i++ {
			size := slots[i].Size
			if e := events[i]; e != nil && slots[i].File != 0 && e.Expires > now {
				if whole := e.WithBody(data[:size:size]); whole != nil {
					events[i] = whole
				} else {
					l.sawDamage.Store(true)
				}
			}
			data = data[size:]
		}
	}
	return err
}

// readSlots leaves zeros where it cannot read, which the payloads' hashes then expose.
func (l *Log) readSlots(slots []slot) []byte {
	first, last := slots[0], slots[len(slots)-1]
	data := make([]byte, last.Offset+last.Size-first.Offset)
	if first.File == 0 {
		return data
	}
	if f, err := os.Open(l.store.payloads.path(first.File)); err == nil {
		_, _ = f.ReadAt(data, int64(first.Offset))
		_ = f.Close()
	}
	return data
}

// MissingPayloads returns up to limit linked events whose payloads have not
// expired and are not here. It begins at the cursor from, and returns the one
// to go on from, which is 0 at the end.
func (l *Log) MissingPayloads(from uint64, limit int) (refs []chain.Ref, next uint64, err error) {
	now := l.store.options.Now().UnixMilli()
	if err := l.recall(now); err != nil {
		return nil, 0, err
	}
	err = l.store.db.scan(l.key(tableMissing), number(from), func(key, value []byte) (bool, error) {
		if len(refs) == limit {
			next = cursorOf(key)
			return false, nil
		}
		var missing missingPayload
		if decodeSealed(value, &missing) == nil && missing.Expires > now {
			refs = append(refs, missing.Ref)
		}
		return true, nil
	})
	return refs, next, err
}

func (l *Log) encodeLapsed(changes []change, expires int64, cursor uint64) []change {
	if expires == 0 {
		return changes
	}
	return append(changes, change{l.key(tableLapsed, uint64(expires), cursor), []byte{}})
}

// recall lists as missing the payloads that were let go by a clock that has since been put back.
func (l *Log) recall(now int64) error {
	return l.each(tableLapsed, nil, number(uint64(now+1)), func(p Pair) (bool, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		runs, err := l.View().runsFrom(cursorOf(p.Key[8:]), 0)
		if err != nil {
			return false, err
		}
		events, err := l.events(runs[0])
		changes, lapsed := []change{{key: append(l.key(tableLapsed), p.Key...)}}, int64(0)
		for i, e := range events {
			if e != nil && e.Expires <= now {
				lapsed = max(lapsed, e.Expires)
			} else if e != nil && e.Body == nil {
				changes = append(changes, l.encodeMissing(runs[0].firstCursor()+uint64(i), e))
			}
		}
		if err = cmp.Or(err, l.store.db.room(reserveFloor)); err != nil {
			return false, err
		}
		return true, l.store.db.write(l.encodeLapsed(changes, lapsed, runs[0].last))
	})
}
