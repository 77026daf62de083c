package eventstore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/chain/keyring"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// indexVersion names the keys below. Raising it, or Options.IndexVersion, makes every store index its journal again.
const indexVersion = "4"

const domainTag chain.Domain = "channel-tag"

// A key is one of these letters, then numbers of 8 bytes, big-endian, so that keys sort as those do.
const (
	keyBack     = 'B' // a page's last cursor → the least cursor of an earlier page that it unfolds or reveals
	keyDoomed   = 'D' // time, cursor → nothing; a run has an erased body to delete from then on
	keyErasure  = 'E' // what is erased, the erasure's cursor → claim
	keyForeign  = 'F' // what an erasure of another tenure's names → nothing
	keyPage     = 'L' // last cursor → the page's items
	keyShifts   = 'R' // 0, the last cursor of a page that retracts or restores → its first
	keyClosing  = 'S' // → closing
	keyAct      = 'a' // cursor → item
	keyChannel  = 'c' // hash of a channel, a page's last cursor → its first
	keyExpiring = 'e' // expiry, cursor → nothing; a run has a body to delete by then
	keyUnfolded = 'f' // an event's cursor → the item that unfolds it
	keyID       = 'i' // an ID's first byte, a cursor → the IDs' next bytes and their cursors from there
	keyMark     = 'k' // Mark.Key → cursor
	keyAbsent   = 'm' // expiry, a run's last cursor → nothing; it may lack a body that lasts until then
	keyPosition = 'p' // branch, its last seq in a page → the page's last cursor
	keyPatch    = 'r' // a run's cursor → its patch
	keySecret   = 's' // a key's ID → the item that holds its secret
	keyDay      = 't' // day, a page's last cursor → its first
	keyUse      = 'u' // a key's ID, branch, seq → nothing; events from there on are sealed under it
	keyReveal   = 'v' // a shut run's cursor → the item that reveals it
	keyTodo     = 'w' // cursor → nothing
	keyBody     = 'x' // cursor, position → size of a body that came later; at position 0, when an erased one may be deleted
	keyRing     = 'y' // one of keyring.Entries → nothing
	keyShut     = 'z' // a key's ID, the cursor of a run that waits for it → nothing
)

// A key costs Badger a third of what an event's signature does. So the log is indexed a page at a time,
// and IDs by the thousand. What has not filled either yet is in memory.
const (
	pageItems   = 64
	pageCursors = 1024
	pageBytes   = 64 << 10
	idsAtOnce   = 16 << 10
	msPerDay    = 24 * 60 * 60 * 1000
	// everyTag is the channel and the day of a page that no filter may skip.
	everyTag = math.MaxUint64
)

func key(letter byte, numbers ...uint64) []byte {
	k := append(make([]byte, 0, 1+8*len(numbers)), letter)
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

func number(n uint64) []byte   { return binary.BigEndian.AppendUint64(nil, n) }
func numberOf(b []byte) uint64 { return binary.BigEndian.Uint64(b) }

// A catalog is a group's index. It is changed under the log's indexing lock, and read under that lock's other side.
type catalog struct {
	log   *Log
	table index.Table
	// end is where the commits end that it is meant to hold, and stale says that it does not.
	end   journal.Pos
	stale bool
	// partial says that it was made while some runs could not be read, and patched that one has been replaced since.
	partial, patched bool
	// disowned says that the tree has been taken back, so an old view may know of runs that are gone.
	disowned bool

	cursor    uint64
	bodyBytes atomic.Int64
	// scrubbed is when every byte was last checked, in Unix ms.
	scrubbed atomic.Int64

	erased erased

	recentPage atomic.Pointer[[]*item]
	// untouched is the last stretch that was found to have nothing under keyBody. Looking costs more than reading a short run does.
	untouched atomic.Pointer[stretch]

	open    page
	ids     []idEntry
	changes []index.Change
	// lastKeys holds the key that each branch was last sealed under.
	lastKeys map[int]chain.ID
}

// A page is consecutive items of the log.
type page struct {
	items []*item
	size  int
	tags  map[tag]bool
}

type tag struct {
	letter byte
	value  uint64
}

type idEntry struct {
	prefix [4]byte
	cursor uint64
}

func (c *catalog) sound() bool { return !c.stale && c.table.Sound() }

func (c *catalog) set(key, value []byte) {
	c.changes = append(c.changes, index.Change{Key: key, Value: value})
}

func (c *catalog) flush() error {
	changes := c.changes
	c.changes = nil
	if slices.ContainsFunc(changes, func(change index.Change) bool { return change.Key[0] == keyBody }) {
		c.untouched.Store(nil)
	}
	return c.table.Write(changes...)
}

func (c *catalog) apply(items []*item, how reading) error {
	for i, it := range items {
		var err error
		switch it.Kind {
		case itemRun:
			err = c.applyRun(it, how)
		case itemUnfolding:
			err = c.applyUnfolding(it)
		case itemSecret:
			c.set(append(key(keySecret), it.Tip[:]...), encode(it))
			c.log.keyChanges.Add(1)
			err = c.flush() // the runs that follow need it
		case itemReveal:
			if i%openedAtOnce == 0 && how.window == nil {
				c.openAhead(items[i:min(len(items), i+openedAtOnce)])
			}
			err = c.applyReveal(it, how)
		case itemShifts:
			c.tag(tag{keyShifts, 0})
			err = c.tagShifts(it, how)
		case itemGap:
			it = &item{Kind: itemGap, Cursor: c.cursor + 1, Count: max(it.Of, c.cursor) - c.cursor}
		case itemSettled:
			c.set(key(keyTodo, it.Of), nil)
		case itemBody:
			c.set(key(keyBody, it.Of, uint64(it.At)), number(uint64(it.BodySize)))
			err = c.indexBodies(it, it.Of, it.Expires)
		case itemErasure:
			err = c.applyErasure(it)
		case itemPatch:
			c.set(key(keyPatch, it.Of), encode(it))
			c.patched = c.partial
		}
		if err == nil && it.Count > 0 {
			err = c.extend(it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *catalog) applyRun(it *item, how reading) error {
	r, err := c.load(it, how)
	if err != nil {
		return err
	}
	if it.Act != nil {
		c.set(key(keyAct, it.Cursor), encode(it))
	}
	earliest := r.expires
	for i, e := range r.events {
		if e == nil {
			continue
		}
		cursor := it.Cursor + uint64(i)
		earliest, c.ids = min(earliest, e.Expires), append(c.ids, idEntry{[4]byte(e.ID[:]), cursor})
		c.indexClaim(e, link.Spot{Branch: it.Branch, Seq: e.Seq}, cursor)
		for _, k := range keyring.Entries(e, cursor) {
			c.set(append(key(keyRing), k...), []byte{})
			c.log.keyChanges.Add(1)
		}
	}
	events := r.events
	if it.Sealed {
		c.applySealed(r)
	}
	if !it.Shut {
		if events, err = c.opened(r); err != nil {
			return err
		}
	}
	c.describe(r, events, it.Cursor)
	if r.expires != 0 && (it.BodySize == 0 || how.fromDisk && !c.hasAllBodies(r, how)) {
		c.set(key(keyAbsent, uint64(r.expires), it.lastCursor()), []byte{})
	}
	return c.indexBodies(it, it.Cursor, earliest)
}

// describe indexes what a run's events say, for the cursors from first on.
func (c *catalog) describe(r *run, events []*chain.Event, first uint64) {
	if !r.sound {
		c.partial = true
		c.tag(tag{keyChannel, everyTag}, tag{keyDay, everyTag})
	}
	var before *chain.Event
	for i, e := range events {
		if e == nil {
			continue
		}
		if before == nil || !bytes.Equal(e.Channel, before.Channel) || e.Time/msPerDay != before.Time/msPerDay {
			c.tagWith(e)
		}
		before = e
		for _, m := range c.log.store.options.Marks(e) {
			switch cursor := first + uint64(i); {
			case m.Todo && r.Via == Local:
			case m.Todo:
				c.set(key(keyTodo, cursor), []byte{})
			case m.ByCursor:
				c.set(slices.Concat(key(keyMark), m.Key, number(cursor)), number(cursor))
			case m.Remove:
				c.set(append(key(keyMark), m.Key...), nil)
			default:
				c.set(append(key(keyMark), m.Key...), number(cursor))
			}
		}
	}
}

func (c *catalog) indexBodies(it *item, cursor uint64, earliest int64) error {
	if it.BodySize == 0 {
		return nil
	}
	kept, err := c.log.journal.Kept(it.bodiesAt(), it.BodySize)
	if c.bodyBytes.Add(int64(kept)); kept > 0 {
		c.set(key(keyExpiring, uint64(earliest), cursor), []byte{})
	}
	return err
}

func (c *catalog) applyUnfolding(it *item) error {
	c.set(key(keyUnfolded, it.Of), encode(it))
	r, home, err := c.shownAt(it.Of, reading{})
	var events []*chain.Event
	if err == nil {
		events, err = c.opened(r)
	}
	if err != nil {
		return err
	}
	var e *chain.Event
	if i := it.Of - home.Cursor; i < uint64(len(events)) {
		e = events[i]
	}
	if e == nil {
		c.partial = true
		c.tag(tag{keyChannel, everyTag}, tag{keyDay, everyTag})
		return nil
	}
	c.tagWith(e)
	for i, id := range c.log.store.options.PartIDs(e, it.Count) {
		c.ids = append(c.ids, idEntry{[4]byte(id[:]), it.Cursor + uint64(i)})
	}
	return nil
}

// channelTag is keyed, so that a copy of the index does not confirm a guess at an encrypted channel's name.
func (s *Store) channelTag(channel []byte) tag {
	sum := domainTag.Hash(s.tagKey[:], []byte(s.options.ChannelKey(string(channel))))
	return tag{keyChannel, numberOf(sum[:])}
}

func (c *catalog) tagWith(e *chain.Event) {
	c.tag(c.log.store.channelTag(e.Channel), tag{keyDay, uint64(e.Time / msPerDay)})
}

func (c *catalog) tag(tags ...tag) {
	if c.open.tags == nil {
		c.open.tags = map[tag]bool{}
	}
	for _, t := range tags {
		c.open.tags[t] = true
	}
}

func (c *catalog) extend(it *item) error {
	if it.Cursor != c.cursor+1 {
		return fmt.Errorf("%w: cursor %d follows %d", ErrDamaged, it.Cursor, c.cursor)
	}
	c.cursor, c.open.items, c.open.size = it.lastCursor(), append(c.open.items, it), c.open.size+len(it.Act)+16*len(it.Shifts)
	if len(c.ids) >= idsAtOnce {
		c.closeIDs()
	}
	if len(c.open.items) >= pageItems || c.cursor-c.open.items[0].Cursor+1 >= pageCursors || c.open.size >= pageBytes {
		return c.closePage()
	}
	return nil
}

func (c *catalog) closePage() error {
	if p := c.open; len(p.items) > 0 {
		c.set(key(keyPage, c.cursor), encode(p.items))
		lastSeqs := map[int]uint64{}
		for _, it := range p.items {
			if it.Kind == itemRun {
				lastSeqs[it.Branch] = it.lastSeq()
			}
		}
		for branch, seq := range lastSeqs {
			c.set(key(keyPosition, uint64(branch), seq), number(c.cursor))
		}
		if back := reachBack(p.items, p.items[0].Cursor); back < p.items[0].Cursor {
			c.set(key(keyBack, c.cursor), number(back))
		}
		for t := range p.tags {
			c.set(key(t.letter, t.value, c.cursor), number(p.items[0].Cursor))
		}
		c.log.store.pages.Add(pageKey{c.table, c.cursor}, p.items)
	}
	c.open = page{}
	return c.flush()
}

func (c *catalog) closeIDs() {
	var lists [256][]byte
	var first, last [256]uint64
	for _, id := range c.ids {
		b := id.prefix[0]
		if lists[b] == nil {
			first[b], last[b] = id.cursor, id.cursor
		}
		lists[b], last[b] = binary.AppendUvarint(append(lists[b], id.prefix[1:]...), id.cursor-last[b]), id.cursor
	}
	for b, list := range lists {
		if list != nil {
			c.set(key(keyID, uint64(b), first[b]), list)
		}
	}
	c.ids = nil
}
