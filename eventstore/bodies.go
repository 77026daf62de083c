package eventstore

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// A body is what is known of one that can be deleted.
type body struct {
	// places holds where it was written: with its run, and each time that it came later.
	places  []journal.Extent
	expires int64
	// doomed is 0 unless the event is erased. It is then when the body may be deleted, or never.
	doomed int64
}

// withheld reports whether the body is neither read nor asked for. An open group's is only hidden from people.
func (b body) withheld() bool { return b.doomed != 0 && b.doomed != never }

func (b body) due(now int64) bool { return b.withheld() || b.expires <= now }

func (r *run) bodyExtent(i int) journal.Extent {
	return journal.Extent{At: r.bodiesAt() + journal.Pos(r.bodyStart(i)), Size: r.bodyEnds[i] - r.bodyStart(i)}
}

// A stretch is the cursors between two.
type stretch struct{ after, before uint64 }

func (c *catalog) bodiesOf(r *run) ([]body, error) {
	bodies, whole := make([]body, len(r.events)), c.erased.Branches[r.Branch]
	places := make([]journal.Extent, len(bodies))
	for i, e := range r.events {
		if bodies[i].expires = r.expires; e != nil {
			bodies[i].expires = e.Expires
		}
		if e != nil && e.Seq < whole.To && group.Rules(r.Sealed).Erasable(e) && (r.Sealed || whole.Doomed == never) {
			bodies[i].doomed = whole.Doomed
		}
		if e != nil && r.BodySize > 0 {
			places[i], bodies[i].places = r.bodyExtent(i), places[i:i+1:i+1]
		}
	}
	if known := c.untouched.Load(); known != nil && known.after < r.Cursor && r.lastCursor() < known.before {
		return bodies, nil
	}
	around := &stretch{before: math.MaxUint64}
	err := c.table.Scan(key(keyBody), number(r.Cursor), func(k, size []byte) bool {
		around.before = min(around.before, numberOf(k))
		i, at := numberOf(k)-r.Cursor, journal.Pos(numberOf(k[8:]))
		if i < r.Count && at == 0 {
			bodies[i].doomed = min(cmp.Or(bodies[i].doomed, never), int64(numberOf(size)))
		} else if i < r.Count {
			bodies[i].places = append(bodies[i].places, journal.Extent{At: at, Size: int(numberOf(size))})
		}
		return i < r.Count
	})
	if err != nil || around.before <= r.lastCursor() {
		return bodies, err
	}
	if err = c.table.ScanBack(key(keyBody), number(r.Cursor), func(k, _ []byte) bool { around.after = numberOf(k); return false }); err == nil {
		c.untouched.Store(around)
	}
	return bodies, err
}

// hasAllBodies looks only at those that were written with the run.
func (c *catalog) hasAllBodies(r *run, how reading) bool {
	for i, e := range r.events {
		if e == nil {
			return false
		}
		if data, _ := c.log.bytesAt(r.bodyExtent(i).At, r.bodyExtent(i).Size, how); data == nil || e.WithBody(data) == nil {
			return false
		}
	}
	return true
}

// eventsOf returns a run's events with their bodies. One that has expired or was erased is never read, whether or not it has been deleted yet.
func (c *catalog) eventsOf(r *run, how reading) ([]*chain.Event, error) {
	events, _, err := c.attach(r, how, c.log.store.options.Now().UnixMilli())
	return events, err
}

func (c *catalog) attach(r *run, how reading, now int64) ([]*chain.Event, []body, error) {
	if r.expires == 0 {
		return r.events, nil, nil
	}
	bodies, err := c.bodiesOf(r)
	if how.window == nil && len(bodies) > 1 {
		how.window = c.log.journal.Window()
	}
	events := slices.Clone(r.events)
	for i, b := range bodies {
		if events[i] == nil || b.due(now) || err != nil {
			continue
		}
		if r.whole != nil && !how.fromDisk {
			events[i] = r.whole[i]
			continue
		}
		var damaged bool
		if events[i], damaged, err = c.withBody(events[i], b, how, r.private); c.log.damage.recordBody(r.Cursor+uint64(i), b.expires, damaged) && err == nil {
			err = c.table.Write(index.Change{Key: key(keyAbsent, uint64(r.expires), r.lastCursor()), Value: []byte{}})
		}
	}
	return events, bodies, err
}

func (c *catalog) withBody(e *chain.Event, b body, how reading, inPlace bool) (_ *chain.Event, damaged bool, err error) {
	for _, place := range b.places {
		data, err := c.log.bytesAt(place.At, place.Size, how)
		if err != nil {
			return e, false, err
		}
		if whole := e.WithBody(data); whole != nil && inPlace {
			e.Body = whole.Body
			return e, false, nil
		} else if whole != nil {
			return new(*whole), false, nil // a copy, so that whole stays off the heap
		}
		kept, err := c.log.journal.Kept(place.At, place.Size)
		if err != nil {
			return e, false, err
		}
		damaged = damaged || kept == place.Size
	}
	return e, damaged, nil
}

// addMissingBodies takes, of some bodies that have come for linked events, those that are wanted.
func (l *Log) addMissingBodies(d *draft, offered []link.Link, now time.Time) error {
	var r *run
	var events []*chain.Event
	var bodies []body
	for _, e := range offered {
		err := l.consult(func(c *catalog) error {
			it, err := c.itemAt(e.At)
			if err != nil || r != nil && r.Cursor == it.Cursor {
				return err
			}
			loaded, err := c.load(it, reading{})
			if err == nil {
				events, bodies, err = c.attach(loaded, reading{fromDisk: true}, now.UnixMilli())
			}
			if err == nil {
				r = loaded
			}
			return err
		})
		if err != nil {
			return err
		}
		if i := e.Seq - r.First; bodies != nil && events[i] != nil && events[i].Body == nil && !bodies[i].due(now.UnixMilli()) {
			d.addBody(r.Cursor+i, e.Event)
			events[i] = e.Event
		}
	}
	return nil
}

// MissingPayloads returns up to limit linked events whose payloads have not
// expired and are not here. It begins at the cursor from, and returns the one
// to go on from, which is 0 at the end. What the clock says now is all that counts, so a fast one does no lasting harm.
func (l *Log) MissingPayloads(from uint64, limit int) (refs []chain.Ref, next uint64, err error) {
	err = l.consult(func(c *catalog) (err error) {
		refs, next, err = c.missing(from, limit)
		return err
	})
	return refs, next, err
}

func (c *catalog) missing(from uint64, limit int) (refs []chain.Ref, next uint64, err error) {
	now := c.log.store.options.Now().UnixMilli()
	var keys [][]byte
	err = c.table.Scan(key(keyAbsent), number(uint64(max(now+1, 0))), func(k, _ []byte) bool {
		if numberOf(k[8:]) >= from {
			keys = append(keys, k)
		}
		return true
	})
	slices.SortFunc(keys, func(a, b []byte) int { return bytes.Compare(a[8:], b[8:]) })
	keys = slices.CompactFunc(keys, func(a, b []byte) bool { return bytes.Equal(a[8:], b[8:]) })
	for i := 0; i < len(keys) && next == 0 && err == nil; i++ {
		err = c.eachAbsent(keys[i], now, func(e *chain.Event, cursor uint64) {
			if cursor >= from && len(refs) < limit {
				refs = append(refs, e.Ref())
			} else if cursor >= from && next == 0 {
				next = cursor
			}
		})
	}
	return refs, next, err
}

// eachAbsent visits the unexpired events that lack their bodies in the run of a key. With none, it moves the key into the past.
func (c *catalog) eachAbsent(k []byte, now int64, visit func(e *chain.Event, cursor uint64)) error {
	r, err := c.runAt(numberOf(k[8:]), reading{})
	if err != nil {
		return err
	}
	events, bodies, err := c.attach(r, reading{fromDisk: true}, now)
	var latest int64
	for i, b := range bodies {
		if e := events[i]; e != nil && e.Body == nil && !b.withheld() && err == nil {
			if latest = max(latest, e.Expires); e.Expires > now {
				visit(e, r.Cursor+uint64(i))
			}
		}
	}
	if err != nil || latest > now || !r.sound {
		return err
	}
	changes := []index.Change{{Key: append(key(keyAbsent), k...)}}
	if latest > 0 {
		changes = append(changes, index.Change{Key: key(keyAbsent, uint64(latest), r.lastCursor()), Value: []byte{}})
	}
	return c.table.Write(changes...)
}
