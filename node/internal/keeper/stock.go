package keeper

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
)

const (
	// maxStocked is how many of the newest files a Stock knows of.
	maxStocked = 1 << 16
	// leastCost is what the smallest file takes of a disk.
	leastCost = 4 << 10
)

// A Stock is the files that a node keeps for others unasked, in all its groups: the newest, up to a size.
// Those that the node sent or was asked to fetch are no part of it. Only bytes that have come take
// room, so a file that nobody can supply pushes nothing out.
type Stock struct {
	limit uint64

	mu sync.Mutex
	// files is in order, newest first.
	files  []*stocked
	byName map[stockName]*stocked
	used   uint64
}

type stockName struct {
	keeper *Keeper
	hash   chain.ID
}

// A stocked is a file that is in the stock, or would be if there were room and a source.
type stocked struct {
	stockName
	// size is the least that is claimed for it. timeMs and cursor are those of its newest mention.
	size, cursor uint64
	timeMs       int64
	// cost is what it takes of the limit now.
	cost  uint64
	whole bool
	// void says that no message that counts refers to it now, as when that was deleted. It may count again.
	void bool
	// due is when it may be asked for again, after a wait that doubles.
	due  time.Time
	wait time.Duration
}

func newestFirst(a, b *stocked) int {
	return cmp.Or(cmp.Compare(b.timeMs, a.timeMs), cmp.Compare(b.cursor, a.cursor), a.hash.Compare(b.hash))
}

func costOf(bytes uint64) uint64 { return max(blob.Footprint(bytes), leastCost) }

// NewStock returns one of at most limit bytes. With 0, what an earlier one kept is deleted.
func NewStock(limit uint64) *Stock { return &Stock{limit: limit, byName: map[stockName]*stocked{}} }

// A Tally is the state of a Stock.
type Tally struct {
	Limit, Bytes uint64
	// Files are here whole, Missing ones fit and are not, and there is no room for those LeftOut.
	Files, Missing, LeftOut int
}

// Tally counts the stock.
func (s *Stock) Tally() Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, room := Tally{Limit: s.limit, Bytes: s.used}, s.limit
	for _, f := range s.files {
		switch {
		case f.whole:
			t.Files++
		case f.void:
		case costOf(f.size) <= room:
			t.Missing++
		default:
			t.LeftOut++
		}
		room -= min(room, f.cost)
	}
	return t
}

// add takes a mention of a file, and what of it is on the disk.
func (s *Stock) add(f *stocked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byName[f.stockName]; known != nil {
		s.removeLocked(known)
		if known.size, known.due, known.void = min(known.size, f.size), f.due, known.void && f.void; newestFirst(f, known) < 0 {
			known.timeMs, known.cursor = f.timeMs, f.cursor
		}
		f = known
	}
	at, _ := slices.BinarySearchFunc(s.files, f, newestFirst)
	s.files, s.byName[f.stockName], s.used = slices.Insert(s.files, at, f), f, s.used+f.cost
	if last := s.files[len(s.files)-1]; len(s.files) > maxStocked {
		s.evictLocked(last)
		s.removeLocked(last)
	}
}

func (s *Stock) removeLocked(f *stocked) {
	if s.byName[f.stockName] == f {
		s.files, s.used = slices.DeleteFunc(s.files, func(other *stocked) bool { return other == f }), s.used-f.cost
		delete(s.byName, f.stockName)
	}
}

// remove takes a file off the stock's account, and leaves the disk as it is.
func (s *Stock) remove(name stockName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byName[name]; f != nil {
		s.removeLocked(f)
	}
}

// close does the same for all of a group's.
func (s *Stock) close(k *Keeper) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = slices.DeleteFunc(s.files, func(f *stocked) bool {
		if f.keeper == k {
			s.used -= f.cost
			delete(s.byName, f.stockName)
		}
		return f.keeper == k
	})
}

// next returns a group's newest file that is lacking, fits and is due, and the room that newer ones leave it. Failing
// that, it returns when one will be due, if ever. afresh forgets all earlier failures.
func (s *Stock) next(k *Keeper, afresh bool) (found *stocked, room uint64, due time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left, now := s.limit, time.Now()
	for _, f := range s.files {
		if f.keeper == k && afresh {
			f.due, f.wait = time.Time{}, 0
		}
		switch {
		case f.keeper != k || f.whole || costOf(f.size) > left:
		case f.due.After(now):
			if due.IsZero() || f.due.Before(due) {
				due = f.due
			}
		case found == nil:
			found, room = f, left
		}
		left -= min(left, f.cost)
	}
	return found, room, due
}

// postpone records that a file was asked for.
func (s *Stock) postpone(f *stocked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.wait = min(max(2*f.wait, firstMend), slowestMend)
	f.due = time.Now().Add(f.wait)
}

func (s *Stock) setVoid(name stockName, void bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byName[name]; f != nil {
		f.void = void
	}
}

// charge records what a file takes now, and deletes older ones until all fit.
func (s *Stock) charge(name stockName, cost uint64, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byName[name]; f != nil {
		s.used, f.cost, f.whole = s.used-f.cost+cost, cost, whole
		s.trimLocked(f)
	}
}

// trim deletes the oldest files until the rest fit.
func (s *Stock) trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trimLocked(nil)
}

func (s *Stock) trimLocked(upTo *stocked) {
	for i := len(s.files) - 1; s.used > s.limit && i >= 0 && s.files[i] != upTo; i-- {
		s.evictLocked(s.files[i])
	}
}

// evictLocked leaves a file that is being fetched, or cannot be deleted, for the next time.
func (s *Stock) evictLocked(f *stocked) {
	if f.cost == 0 {
		return
	}
	switch gone, needed := f.keeper.discard(f.hash); {
	case needed:
		s.removeLocked(f)
	case gone:
		s.used, f.cost, f.whole = s.used-f.cost, 0, false
	}
}
