// Package inbox keeps track of a group's conversations, and of how far this node's user has read in each.
//
// What has been read is a seq for each author, not a place in the log. So it means the
// same on a person's other devices, and a message that arrives late is still unread.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/rooms"
)

const (
	// MaxRooms bounds what members can make a node keep track of.
	MaxRooms = 4096
	// saveEvery is how many entries may have to be read again after a restart.
	saveEvery = 4096
	saveBytes = 256 << 10
)

var scannedKey = []byte("inbox/scanned")

// A box is what is kept of one room.
type box struct {
	_    struct{} `cbor:",toarray"`
	Room rooms.Room
	// Whatever is unread has a cursor above Floor, and up to Last.
	Floor, Last uint64
	// Seen holds the seq below which a tenure's messages have been read. It is replaced, never changed.
	Seen map[chain.ID]uint64
	// Wrote says that the user has written here, and Untold that their other devices have yet to hear of Seen.
	Wrote, Untold bool
}

// An Inbox is one group's. It reads the log only when it is asked something, and from where it left off.
type Inbox struct {
	log  *eventstore.Log
	self chain.Key
	now  func() time.Time
	// due is rung when there may be something to tell.
	due bell.Bell

	mu             sync.Mutex
	boxes          map[rooms.Room]*box
	unsaved        map[rooms.Room]bool
	scanned, saved uint64
	full           atomic.Bool
	// A node that holds only a copy has no user. It keeps its rooms apart, so that all is read again if it joins.
	copied   map[rooms.Room]box
	surveyed uint64
}

// New returns the inbox of a log.
func New(log *eventstore.Log, self chain.Key, now func() time.Time) *Inbox {
	return &Inbox{log: log, self: self, now: now, due: bell.New(), unsaved: map[rooms.Room]bool{}, copied: map[rooms.Room]box{}}
}

// Full reports whether some room's messages have not been counted, for want of a box.
func (in *Inbox) Full() bool { return in.full.Load() }

func (in *Inbox) load() error {
	if in.boxes != nil {
		return nil
	}
	boxes := map[rooms.Room]*box{}
	err := in.log.Confided("inbox").Each(func(value []byte) {
		if b := new(box); cbor.Unmarshal(value, b) == nil {
			boxes[b.Room.Key()] = b
		}
	})
	scanned, failure := in.log.Get(scannedKey)
	if err = cmp.Or(err, failure); err == nil {
		_ = chain.Decode(scanned, &in.scanned) // with none, all is read again
		in.boxes, in.scanned = boxes, min(in.scanned, in.log.View().Cursor())
		in.saved = in.scanned
	}
	return err
}

// save writes the cursor last, since reading an entry twice does no harm.
func (in *Inbox) save() error {
	var memos []eventstore.Pair
	size, left := 0, len(in.unsaved)
	for key := range in.unsaved {
		memo := eventstore.Pair{Key: chain.Encode(key)}
		if b := in.boxes[key]; b != nil {
			memo.Value = chain.Encode(b)
		}
		memos, size, left = append(memos, memo), size+len(memo.Value)+128, left-1
		if size >= saveBytes || left == 0 {
			if err := in.log.Confided("inbox").Put(memos...); err != nil {
				return err
			}
			memos, size = nil, 0
		}
	}
	if clear(in.unsaved); in.scanned-in.saved < saveEvery {
		return nil
	}
	in.saved = in.scanned
	return in.log.Put(eventstore.Pair{Key: scannedKey, Value: chain.Encode(in.scanned)})
}

// open returns a room's box, to be changed, or nil if there is no place for it.
func (in *Inbox) open(r rooms.Room) *box {
	key := r.Key()
	if in.boxes[key] == nil {
		if !in.Full() {
			in.tidy()
		}
		if len(in.boxes) >= MaxRooms {
			in.full.Store(true)
			return nil
		}
		in.boxes[key] = &box{Room: r}
	}
	in.unsaved[key] = true
	return in.boxes[key]
}

// tidy makes place by forgetting the rooms in which nothing is unread, and last those that the user has a part in.
func (in *Inbox) tidy() {
	for _, evenOwn := range []bool{false, true} {
		if len(in.boxes) < MaxRooms {
			break
		}
		for key, b := range in.boxes {
			if b.Last <= b.Floor && (evenOwn || !b.Wrote && !b.Untold && !key.Circle.IsPair()) {
				delete(in.boxes, key)
				in.unsaved[key] = true
			}
		}
	}
	in.full.Store(in.full.Load() && len(in.boxes) >= MaxRooms)
}

func lastCursor(e eventstore.Entry) uint64 { return e.Cursor + max(e.Parts, 1) - 1 }

// catchUp returns nil while the history lacks the user's join. The caller holds mu.
func (in *Inbox) catchUp(ctx context.Context) (*user, error) {
	if err := in.load(); err != nil {
		return nil, err
	}
	u, err := userOf(in.log.View(), in.self)
	if u == nil {
		return nil, err
	}
	in.tidy()
	err = scan(ctx, u.view, in.scanned, u.view.Cursor(), "", func(e eventstore.Entry) {
		if in.scanned = lastCursor(e); e.Kind == seal.KindRead && u.wrote(e) {
			in.hear(u.view.State(), e)
		} else if !isMessage(e) {
			return
		} else if b := in.open(rooms.Of(e)); b != nil && u.wrote(e) {
			b.Wrote = true
		} else if b != nil && u.mayBeNew(e) {
			if b.Last <= b.Floor {
				b.Floor = max(b.Floor, e.Cursor-1)
			}
			b.Last = max(b.Last, lastCursor(e))
		}
	})
	if err == nil {
		in.scanned = u.view.Cursor()
	}
	if in.scanned-in.saved >= saveEvery {
		_ = in.save() // a full disk must not stop reading
	}
	return u, err
}

// scan visits the entries that count between two cursors, of a channel at least.
func scan(ctx context.Context, view *eventstore.View, after, upTo uint64, channel string, visit func(eventstore.Entry)) error {
	err := view.Read(after, 0, eventstore.Filter{Channel: channel}).Drain(ctx, view, func(e eventstore.Entry) error {
		if e.Cursor > upTo {
			return errPastTheEnd
		} else if !e.Retracted && !e.Erased {
			visit(e)
		}
		return nil
	})
	if errors.Is(err, errPastTheEnd) {
		return nil
	}
	return err
}

var errPastTheEnd = errors.New("the entry is past the last cursor that is wanted")

// MarkRead notes on disk that the user has read, up to a cursor, one room or with nil all of them.
func (in *Inbox) MarkRead(ctx context.Context, only *rooms.Room, upTo uint64) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	u, err := in.catchUp(ctx)
	if u == nil || err != nil {
		return err
	}
	upTo = min(upTo, u.view.Cursor())
	seen, after, channel := map[rooms.Room]map[chain.ID]uint64{}, upTo, ""
	for key, b := range in.boxes {
		if b.Floor < min(b.Last, upTo) && (only == nil || only.Key() == key) {
			seen[key], after = map[chain.ID]uint64{}, min(after, b.Floor)
		}
	}
	if only != nil {
		channel = only.Name
	}
	err = scan(ctx, u.view, after, upTo, channel, func(e eventstore.Entry) {
		if seqs := seen[rooms.Of(e).Key()]; seqs != nil && isMessage(e) && u.mayBeNew(e) {
			seqs[e.Tenure] = max(seqs[e.Tenure], e.Seq+1)
		}
	})
	if err != nil {
		return err
	}
	for key, seqs := range seen {
		b := in.open(key)
		b.Floor, b.Untold = upTo, b.see(seqs) || b.Untold
	}
	in.Ring()
	return in.save()
}

// MarkSeen notes on disk that the user has read some entries, and what came before each in its tenure and its room.
func (in *Inbox) MarkSeen(ctx context.Context, entries []eventstore.Entry) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	u, err := in.catchUp(ctx)
	if u == nil || err != nil {
		return err
	}
	seen := map[rooms.Room]map[chain.ID]uint64{}
	for _, e := range entries {
		if key := rooms.Of(e).Key(); in.boxes[key] != nil && isMessage(e) && u.mayBeNew(e) {
			if seen[key] == nil {
				seen[key] = map[chain.ID]uint64{}
			}
			seen[key][e.Tenure] = max(seen[key][e.Tenure], e.Seq+1)
		}
	}
	for key, seqs := range seen {
		if in.boxes[key].see(seqs) {
			in.open(key).Untold = true
			in.Ring()
		}
	}
	return in.save()
}

// see reports whether any of the seqs is news.
func (b *box) see(seqs map[chain.ID]uint64) (news bool) {
	for tenure, seq := range seqs {
		if seq <= b.Seen[tenure] {
			continue
		}
		if !news {
			seen := make(map[chain.ID]uint64, len(b.Seen)+1)
			maps.Copy(seen, b.Seen)
			b.Seen, news = seen, true
		}
		b.Seen[tenure] = seq
	}
	return news
}

// Settle notes that nothing in a room is unread up to a cursor, so that the next count can begin there.
func (in *Inbox) Settle(r rooms.Room, upTo uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if b := in.boxes[r.Key()]; b != nil && b.Floor < upTo {
		in.open(r).Floor = upTo
	}
}
