package audit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
)

var lapseKey = []byte("audit/lapse")

// A lapse remembers what the clock has made the node let go of, in case the clock was fast.
type lapse struct {
	log Log
	mu  sync.Mutex
	lapsed
}

type lapsed struct {
	_ struct{} `cbor:",toarray"`
	// Horizon is the latest time by which an audit blob was taken to have expired.
	Horizon int64
	// Floor is the cursor up to which every unsettled checkpoint had expired by then.
	Floor uint64
	// Recalling says that blobs which were deleted too soon are still to be fetched again.
	Recalling bool
}

func (l *lapse) load(log Log) {
	l.log = log
	if saved, err := log.Get(lapseKey); err != nil || saved != nil && chain.Decode(saved, &l.lapsed) != nil {
		l.lapsed = lapsed{Recalling: true}
	}
}

func (l *lapse) get() lapsed {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lapsed
}

func (l *lapse) change(edit func(*lapsed)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.lapsed
	if edit(&l.lapsed); l.lapsed != before {
		_ = l.log.Put(eventstore.Pair{Key: lapseKey, Value: chain.Encode(l.lapsed)}) // a full disk must not stop a compaction
	}
}

func (l *lapse) letGo(horizon int64, floor uint64) {
	l.change(func(s *lapsed) { s.Horizon, s.Floor = max(s.Horizon, horizon), max(s.Floor, floor) })
}

// clockWentBack reports whether blobs were let go by a time that has not come yet, and if so has them recalled.
func (l *lapse) clockWentBack(now time.Time) (back bool) {
	l.change(func(s *lapsed) {
		if back = now.UnixMilli() < s.Horizon; back {
			*s = lapsed{Horizon: now.UnixMilli(), Recalling: true}
		}
	})
	return back
}

// Expiring is told before a blob is deleted as expired, so that it can be fetched again if the clock turns out to have been fast.
func (a *Auditor) Expiring(now time.Time) { a.lapse.letGo(now.UnixMilli(), 0) }

// recall fetches again the unexpired audit blobs that are gone, as far as the quota has room, and reports whether it is done.
func (a *Auditor) recall(ctx context.Context) (done bool) {
	if !a.lapse.get().Recalling {
		return true
	}
	if a.lost == nil && a.findLost(ctx) != nil {
		return false
	}
	fetcher := a.Mesh.NewFetcher(ctx)
	defer fetcher.Close()
	for author, refs := range a.lost {
		refs, _ = a.lacking(slices.DeleteFunc(refs, func(ref chain.BlobRef) bool { return marks.Expired(ref, a.Now()) }))
		if a.lost[author] = a.bring(fetcher, author, refs); len(a.lost[author]) == 0 {
			delete(a.lost, author)
		}
	}
	if done = len(a.lost) == 0; done {
		a.lapse.change(func(s *lapsed) { s.Recalling = false })
	}
	return done
}

// findLost lists what recall is to fetch, and records that what does not fit is no loss.
func (a *Auditor) findLost(ctx context.Context) error {
	lost, cost := map[chain.Key][]chain.BlobRef{}, map[chain.Key]uint64{}
	passed := map[chain.Key]uint64{}
	err := marks.EachReference(a.Log.View(), nil, func(r marks.Reference) bool {
		author := r.Entry.Author
		if !marks.Audits(r.Entry.Event) || r.Entry.Retracted || r.Size > MaxSize ||
			marks.Expired(r.BlobRef, a.Now()) || a.Blobs.Has(r.Hash) {
			return true
		}
		if cost[author] += blob.Footprint(r.Size); len(lost[author]) < maxMissed && a.Ledger.Excess(author, cost[author]) == 0 {
			lost[author] = append(lost[author], r.BlobRef)
		} else {
			passed[author] = max(passed[author], r.Entry.Cursor)
		}
		return ctx.Err() == nil
	})
	if err = errors.Join(err, context.Cause(ctx), a.Holdings.LetGoUpTo(passed)); err == nil {
		a.lost = lost
	}
	return err
}
