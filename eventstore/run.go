package eventstore

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// cachedBytes is about how much of the latest and the last read runs stays decoded, for all groups together.
const cachedBytes = 4 << 20

// A run is an item and its events, which lack any body that can be deleted. Unless it is private it is shared, and only its labels change.
type run struct {
	*item
	// events has nil for each that is damaged.
	events []*chain.Event
	// whole holds them with their bodies, if the run was just committed.
	whole []*chain.Event
	// labels holds that of each sealed event which has been opened, so that the index and the readers share that work.
	labels []atomic.Pointer[seal.Label]
	orders []link.Order
	// bodyEnds holds where each event's body ends among the item's.
	bodyEnds []int
	trail    []byte
	expires  int64
	sound    bool
	// private says that one passing reader has it, so attach can give its events their bodies without copying them.
	private bool
	// named holds the IDs that are known of damaged events, by index.
	named map[int]chain.ID
}

// newRun takes the item's events, or as many of the first as could be decoded.
func newRun(it *item, events []*chain.Event, trail []byte) *run {
	r := &run{item: it, events: events, orders: make([]link.Order, it.Count), trail: trail, expires: it.Expires, sound: true}
	if it.BodySize > 0 {
		r.bodyEnds = make([]int, 0, len(events))
	}
	if it.Sealed {
		r.labels = make([]atomic.Pointer[seal.Label], it.Count)
	}
	for i, e := range events {
		if r.orders[i] = it.Order; i > 0 {
			r.orders[i] = r.orders[i-1].Next(e.Time)
		}
		if it.BodySize > 0 {
			r.bodyEnds = append(r.bodyEnds, r.bodyStart(i)+int(e.BodySize()))
		}
		if it.Expires == 0 {
			r.expires = max(r.expires, e.Expires) // a run that was lost when it was migrated
		}
	}
	return r
}

func (r *run) bodyStart(i int) int {
	if i == 0 {
		return 0
	}
	return r.bodyEnds[i-1]
}

// A reading says how to get at the journal. The zero value suits a single lookup.
type reading struct {
	// window reads ahead. Whoever has one is passing through, and leaves nothing in the cache.
	window *journal.Window
	// fromDisk passes the cache by, to find damage.
	fromDisk bool
}

func (l *Log) passing() reading { return reading{window: l.journal.Window()} }

func (l *Log) bytesAt(at journal.Pos, size int, how reading) ([]byte, error) {
	switch {
	case size == 0:
		return nil, nil
	case how.window != nil:
		return how.window.Read(at, size)
	}
	return l.journal.Read(at, size)
}

// content returns a run's packed events and its hop records, from its patch if need be.
func (c *catalog) content(it *item, how reading) (packed, trail []byte, sound bool, err error) {
	read := func(from *item) {
		var data []byte
		if data, err = c.log.bytesAt(from.At, from.Size+from.TrailSize, how); err == nil {
			packed, trail, sound = data[:from.Size:from.Size], data[from.Size:], journal.Checksum(data) == from.Sum
		}
	}
	if read(it); it.Act != nil && !sound {
		return it.Act, nil, true, err // hop records are no loss
	} else if it.Act != nil {
		return it.Act, trail, true, err
	}
	if !sound && err == nil {
		var patch *item
		if patch, err = c.itemUnder(key(keyPatch, it.Cursor)); patch != nil {
			read(patch)
		}
	}
	return packed, trail, sound, err
}

// load decodes an item's events, if it is a run. Of a damaged run it keeps each event that still proves itself.
func (c *catalog) load(it *item, how reading) (*run, error) {
	l := c.log
	if it.Kind != itemRun {
		return &run{item: it, sound: true}, nil
	}
	if r := l.store.runs.get(l, it.Cursor); r != nil && !how.fromDisk {
		return r, nil
	}
	packed, trail, sound, err := c.content(it, how)
	if err != nil {
		return nil, err
	}
	events, _ := chain.Unpack(l.id, packed)
	if sound && uint64(len(events)) == it.Count && events[len(events)-1].ID == it.Tip {
		r := newRun(it, events, trail)
		if r.private = how.window != nil; !r.private {
			l.store.runs.add(l, r)
		}
		return r, nil
	}
	r := salvageRun(it, events[:min(uint64(len(events)), it.Count)])
	l.damage.recordRun(r)
	return r, nil
}

type runKey struct {
	log    *Log
	cursor uint64
}

type runCache struct {
	mu    sync.Mutex
	runs  *simplelru.LRU[runKey, *run]
	bytes int
}

func (r *run) cost() int {
	size := r.Size + len(r.Act) + 512*len(r.events) + 256*len(r.labels)
	if r.whole != nil {
		size += r.BodySize + 512*len(r.whole)
	}
	return size
}

func newRunCache() *runCache {
	c := new(runCache)
	c.runs, _ = simplelru.NewLRU(cachedBytes/512, func(_ runKey, r *run) { c.bytes -= r.cost() })
	return c
}

func (c *runCache) get(l *Log, cursor uint64) *run {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, _ := c.runs.Get(runKey{l, cursor})
	return r
}

func (c *runCache) add(l *Log, r *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs.Remove(runKey{l, r.Cursor})
	c.runs.Add(runKey{l, r.Cursor}, r)
	for c.bytes += r.cost(); c.bytes > cachedBytes; {
		c.runs.RemoveOldest()
	}
}

func (c *runCache) purge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs.Purge()
}
