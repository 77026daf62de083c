package eventstore

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
)

const (
	// runsAtOnce bounds the memory that a compaction needs for what it removes.
	runsAtOnce = 16 << 10
	// scrubSpacing is how long damage can lie unnoticed in what nobody reads.
	scrubSpacing = 7 * 24 * time.Hour
)

// A compaction deletes the bodies that were due when it began. It changes
// the journal first and the index last, so one that is interrupted is simply done again.
type compaction struct {
	ctx context.Context
	now int64
	// erasedBy is the time by which an erased body must be due, to be deleted.
	erasedBy int64

	payloadsRemoved, bytesFreed uint64
}

// Compact deletes expired payloads from the disk, and erased ones whose time has come. It keeps every header, and touches nothing durable.
// It also looks for damage: in the index each time, and in each journal once a week.
func (s *Store) Compact(ctx context.Context) (payloadsRemoved, bytesFreed uint64, err error) {
	return s.compact(ctx, 0)
}

// CompactErased is Compact, and does not wait with any erased payload.
func (s *Store) CompactErased(ctx context.Context) (payloadsRemoved, bytesFreed uint64, err error) {
	return s.compact(ctx, never-1)
}

func (s *Store) compact(ctx context.Context, erasedBy int64) (payloadsRemoved, bytesFreed uint64, err error) {
	if err := s.compacting.Acquire(ctx, 1); err != nil {
		return 0, 0, err
	}
	defer s.compacting.Release(1)
	s.index.Check()
	c := &compaction{ctx: ctx, now: s.options.Now().UnixMilli()}
	c.erasedBy = max(c.now, erasedBy)
	for _, l := range s.Logs() {
		for more := true; more && err == nil; {
			more, err = c.step(l, keyExpiring, c.now)
		}
		for more := true; more && err == nil; {
			more, err = c.step(l, keyDoomed, c.erasedBy)
		}
		if err == nil {
			err = errors.Join(l.memos.compact(), l.scrubIfDue(ctx, c.now))
		}
	}
	return c.payloadsRemoved, c.bytesFreed, err
}

// A removal is what one step takes from the journal, and what the index is to say then.
type removal struct {
	extents         []journal.Extent
	changes         []index.Change
	payloads, bytes uint64
}

func (c *compaction) step(l *Log, letter byte, dueBy int64) (more bool, err error) {
	var keys [][]byte
	var planned *catalog
	err = l.consult(func(cat *catalog) error {
		keys, planned = nil, cat
		return cat.table.Scan(key(letter), nil, func(k, _ []byte) bool {
			if int64(numberOf(k)) > max(dueBy, 0) {
				return false
			}
			keys = append(keys, k)
			return len(keys) < runsAtOnce
		})
	})
	if err != nil || len(keys) == 0 {
		return false, err
	}
	var gone removal
	seen, how := map[uint64]bool{}, l.passing()
	for _, k := range keys {
		gone.changes = append(gone.changes, index.Change{Key: append(key(letter), k...)})
		err := l.consult(func(cat *catalog) error {
			r, err := cat.runAt(numberOf(k[8:]), how)
			if err == nil && !seen[r.Cursor] {
				err = gone.plan(cat, r, c.now, c.erasedBy)
				seen[r.Cursor] = err == nil
			}
			return err
		})
		if err = cmp.Or(err, context.Cause(c.ctx)); err != nil {
			return false, err
		}
	}
	err = l.journal.Remove(gone.extents, func() error { return cmp.Or(context.Cause(c.ctx), l.store.room(reserveFloor)) })
	if l.store.runs.purge(); err != nil { // it may hold those bodies too
		return false, l.store.refusal(err)
	}
	c.payloadsRemoved, c.bytesFreed = c.payloadsRemoved+gone.payloads, c.bytesFreed+gone.bytes
	planned.bodyBytes.Add(-int64(gone.bytes))
	return len(keys) == runsAtOnce, l.consult(func(cat *catalog) error { return cat.table.Write(gone.changes...) })
}

func (gone *removal) plan(c *catalog, r *run, now, erasedBy int64) error {
	bodies, err := c.bodiesOf(r)
	if err != nil {
		return err
	}
	next := int64(math.MaxInt64)
	if !r.sound && r.BodySize > 0 { // its bodies cannot all be told apart, so they go together
		if next = r.expires; r.expires <= now {
			next, err = math.MaxInt64, gone.takeDamaged(c.log.journal, r)
		}
		if err != nil {
			return err
		}
	}
	for _, b := range bodies {
		var size uint64
		for _, place := range b.places {
			kept, err := c.log.journal.Kept(place.At, place.Size)
			if err != nil {
				return err
			}
			if kept > 0 && (b.expires <= now || b.withheld() && b.doomed <= erasedBy) {
				gone.extents, size = append(gone.extents, place), size+uint64(kept)
			} else if kept > 0 {
				next = min(next, b.expires)
			}
		}
		gone.payloads, gone.bytes = gone.payloads+min(size, 1), gone.bytes+size
	}
	if next != math.MaxInt64 {
		gone.changes = append(gone.changes, index.Change{Key: key(keyExpiring, uint64(next), r.Cursor), Value: []byte{}})
	}
	gone.changes = append(gone.changes, index.Change{Key: key(keyAbsent, uint64(r.expires), r.lastCursor()), Value: []byte{}})
	return nil
}

// takeDamaged takes all of a damaged run's bodies, and counts those of its lost events. The others count as any body does.
func (gone *removal) takeDamaged(j *journal.Journal, r *run) error {
	size, err := j.Kept(r.bodiesAt(), r.BodySize)
	var lost uint64
	for i := 0; i < len(r.events) && err == nil; i++ {
		if r.events[i] == nil {
			lost++
			continue
		}
		var known int
		known, err = j.Kept(r.bodyExtent(i).At, r.bodyExtent(i).Size)
		size -= known
	}
	if err != nil {
		return err
	}
	gone.extents = append(gone.extents, journal.Extent{At: r.bodiesAt(), Size: r.BodySize})
	if size > 0 {
		gone.payloads, gone.bytes = gone.payloads+lost, gone.bytes+uint64(size)
	}
	return nil
}
