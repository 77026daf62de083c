package eventstore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"idrelay/eventstore/durable"
)

// filesAtOnce bounds the memory that compaction needs for what it must keep.
const filesAtOnce = 32

// A compaction deletes the payloads that had expired when it began. It changes
// the files first and the slots last, so one that is killed is simply done again.
type compaction struct {
	*Store
	ctx context.Context
	now int64
	// live and dead are each file's bytes of payloads that have not, and have, expired.
	live, dead map[uint32]int64

	payloadsRemoved, bytesFreed uint64
}

// Compact deletes expired payloads from the disk. It keeps every header, and touches nothing durable.
func (s *Store) Compact(ctx context.Context) (payloadsRemoved, bytesFreed uint64, err error) {
	if err := s.compacting.Acquire(ctx, 1); err != nil {
		return 0, 0, err
	}
	defer s.compacting.Release(1)
	c := &compaction{Store: s, ctx: ctx, now: s.options.Now().UnixMilli(), live: map[uint32]int64{}, dead: map[uint32]int64{}}
	files, last, err := s.payloads.seal()
	if err == nil {
		err = c.eachSlot(func(slot slot) {
			if slot.Expires > c.now {
				c.live[slot.File] += int64(slot.Size)
			} else {
				c.dead[slot.File] += int64(slot.Size)
			}
		})
	}
	if err == nil {
		err = c.scrub(files)
		s.payloads.swept = s.payloads.swept || err == nil
	}
	for _, l := range s.Logs() {
		if err == nil {
			err = c.forget(l, last)
		}
	}
	return c.payloadsRemoved, c.bytesFreed, err
}

func (c *compaction) eachSlot(visit func(slot)) error {
	for _, l := range c.Logs() {
		err := l.each(tableSlots, nil, nil, func(p Pair) (bool, error) {
			var slots []slot
			_ = decodeSealed(p.Value, &slots) // what a damaged record pointed to cannot be read anyway
			for _, s := range slots {
				if s.File != 0 {
					visit(s)
				}
			}
			return true, context.Cause(c.ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *compaction) scrub(files []uint32) error {
	var mixed []uint32
	for _, n := range files {
		if c.live[n] == 0 {
			if err := os.Remove(c.payloads.path(n)); err != nil {
				return err
			}
		} else if c.dead[n] > 0 || c.mayHoldOrphans(n) {
			mixed = append(mixed, n)
		}
	}
	for some := range slices.Chunk(mixed, filesAtOnce) {
		keep := map[uint32][]slot{}
		err := c.eachSlot(func(s slot) {
			if s.Expires > c.now && slices.Contains(some, s.File) {
				keep[s.File] = append(keep[s.File], s)
			}
		})
		for _, n := range slices.Sorted(maps.Keys(keep)) {
			if err == nil {
				err = errors.Join(c.db.room(reserveFloor), context.Cause(c.ctx))
			}
			if err == nil {
				err = c.payloads.keepOnly(n, keep[n])
			}
		}
		if err != nil {
			return err
		}
	}
	return durable.SyncDir(c.payloads.dir)
}

// mayHoldOrphans looks for payloads that were synced just before a crash, and never
// committed. Their size does not tell them from holes, so it looks only once for each start.
func (c *compaction) mayHoldOrphans(file uint32) bool {
	if c.payloads.swept {
		return false
	}
	info, err := os.Stat(c.payloads.path(file))
	return err == nil && info.Size() > c.live[file]
}

// keepOnly rewrites a file with holes where all else was, so no slot has to move.
func (f *payloadFiles) keepOnly(number uint32, slots []slot) error {
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.Offset, b.Offset) })
	return durable.Replace(f.path(number), func(fresh *os.File) error {
		old, err := os.Open(f.path(number))
		if err != nil {
			return err
		}
		for len(slots) > 0 && err == nil {
			from, to := slots[0].Offset, slots[0].Offset
			for ; len(slots) > 0 && slots[0].Offset == to; slots = slots[1:] {
				to += slots[0].Size
			}
			_, err = io.Copy(io.NewOffsetWriter(fresh, int64(from)), io.NewSectionReader(old, int64(from), int64(to-from)))
		}
		return errors.Join(err, old.Close())
	})
}

// forget clears the slots of what is gone, a few at a time so that commits are never held up for long.
func (c *compaction) forget(l *Log, lastFile uint32) error {
	gone := func(s slot) bool { return s.File != 0 && s.File <= lastFile && s.Expires <= c.now }
	var runs []uint64
	var changes []change
	flush := func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, last := range runs {
			slots, err := l.slots(last) // again, since a payload may have been filled in meanwhile
			if err != nil {
				return err
			}
			var lapsed int64
			for i, s := range slots {
				if gone(s) {
					lapsed = max(lapsed, s.Expires)
					c.payloadsRemoved, c.bytesFreed, slots[i] = c.payloadsRemoved+1, c.bytesFreed+uint64(s.Size), slot{}
				}
			}
			changes = l.encodeLapsed(append(changes, l.encodeSlots(last, slots)), lapsed, last)
		}
		done := changes
		if runs, changes = nil, nil; len(done) == 0 || l.store.db.room(reserveFloor) != nil {
			return context.Cause(c.ctx) // with no room the slots stay, harmlessly, until next time
		}
		return errors.Join(l.store.db.write(done), context.Cause(c.ctx))
	}
	step := func() error {
		if len(runs)+len(changes) < 32 {
			return nil
		}
		return flush()
	}
	err := l.each(tableSlots, nil, nil, func(p Pair) (bool, error) {
		var slots []slot
		if decodeSealed(p.Value, &slots) == nil && slices.ContainsFunc(slots, gone) {
			runs = append(runs, cursorOf(p.Key))
		}
		return true, step()
	})
	if err == nil {
		err = l.each(tableMissing, nil, nil, func(p Pair) (bool, error) {
			var missing missingPayload
			if decodeSealed(p.Value, &missing) != nil || missing.Expires <= c.now {
				changes = l.encodeLapsed(append(changes, change{key: l.key(tableMissing, cursorOf(p.Key))}), missing.Expires, cursorOf(p.Key))
			}
			return true, step()
		})
	}
	return errors.Join(err, flush())
}
