package eventstore

import (
	"errors"
	"maps"
	"math"

	"idrelay/eventstore/internal/link"
)

// The journal says which events are erased, so that readers are told once and the wait to delete outlives a restart.
// This is the index's side of that. erasures.go decides it.

// never is when an open group deletes what is erased.
const never = math.MaxInt64

// erased is what a catalog keeps in memory of that. Single events are under keyBody.
type erased struct {
	// Durable says that some event was erased which has no body to delete, so that runs of those must be looked up too.
	Durable  bool
	Branches map[int]erasedBranch
}

// An erasedBranch is so below the seq To.
type erasedBranch struct {
	To     uint64
	Doomed int64
}

func (c *catalog) applyErasure(it *item) error {
	c.erased.Durable = c.erased.Durable || it.Expires == never
	if it.Of != 0 {
		items, i, err := c.pageAt(it.Of)
		if err != nil {
			return err
		}
		if c.schedule(it, items[i]); it.Restored {
			c.set(key(keyBody, it.Of, 0), nil)
		} else {
			c.set(key(keyBody, it.Of, 0), number(uint64(it.Expires)))
		}
		return nil
	}
	s := it.Shifts[0]
	if c.erased.Branches == nil {
		c.erased.Branches = map[int]erasedBranch{}
	}
	if c.erased.Branches[s.Branch] = (erasedBranch{s.To, it.Expires}); it.Restored {
		delete(c.erased.Branches, s.Branch)
	}
	for seq := s.From; seq < s.To; {
		runs, i, err := c.runsAround(link.Spot{Branch: s.Branch, Seq: seq})
		if errors.Is(err, ErrDamaged) {
			break
		}
		if err = errors.Join(err, c.flush()); err != nil {
			return err
		}
		for _, r := range runs[i:] {
			c.schedule(it, r)
			seq = r.lastSeq() + 1
		}
	}
	return nil
}

// schedule has a run looked at by the compaction that is to delete its bodies, or by the sync that is to bring them back.
func (c *catalog) schedule(erasure, r *item) {
	switch {
	case !r.Sealed || r.Expires == 0:
	case erasure.Restored:
		c.set(key(keyAbsent, uint64(r.Expires), r.lastCursor()), []byte{})
	default:
		c.set(key(keyDoomed, uint64(erasure.Expires), r.Cursor), []byte{})
	}
}

// tagShifts keeps every filter from skipping their page, unless they are of one erased message. Those are common.
func (c *catalog) tagShifts(it *item, how reading) error {
	if it.Erased && it.Of != 0 {
		r, err := c.runAt(it.Of, how)
		if err != nil {
			return err
		}
		events, err := c.opened(r)
		if i := it.Of - r.Cursor; err == nil && i < uint64(len(events)) && events[i] != nil {
			c.tagWith(events[i])
			return nil
		}
	}
	c.tag(tag{keyChannel, everyTag}, tag{keyDay, everyTag})
	return nil
}

// erasedBranches returns a copy.
func (l *Log) erasedBranches() (branches map[int]erasedBranch, err error) {
	err = l.consult(func(c *catalog) error {
		branches = maps.Clone(c.erased.Branches)
		return nil
	})
	return branches, err
}
