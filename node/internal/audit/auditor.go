// Package audit looks after a group's audit blobs, each of which holds the frames that one checkpoint sealed.
//
// The store lists each checkpoint from another member as unsettled. An [Auditor] goes through that list, fetches
// the blobs within each author's quota, and settles the checkpoints. Only then do a live channel's messages get
// their cursors, so a reader never has to go back for one. The texts stay in the blobs, where a [Reader] finds them.
//
// A node that cannot open a checkpoint, such as a bridge, fetches and keeps its blob all the same, for those who can.
//
// A blob's bytes are stored by [Auditor.Keep] and read by [Auditor.read]. All else knows only its hash and size.
package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
	"idrelay/session"
)

const (
	pageSize     = 256
	passSpacing  = 20 * time.Millisecond
	slowestRetry = 30 * time.Second
	// maxMissed bounds each list of blobs to ask for again.
	maxMissed = 1 << 16
)

// A Log is what an Auditor needs of a group's log.
type Log interface {
	View() *eventstore.View
	// Settle takes a checkpoint off the list of those to fetch, and gives so many messages their cursors.
	Settle(ctx context.Context, cursor, messages uint64) (*eventstore.Pending, error)
	// The rest reach the memos, where the lapse and the saved states are kept.
	Get(key []byte) ([]byte, error)
	Scan(prefix, from []byte, limit int) ([]eventstore.Pair, error)
	Put(memos ...eventstore.Pair) error
}

// A Config is what an Auditor works with.
type Config struct {
	Self     chain.Key
	Log      Log
	Blobs    *blob.Store
	Holdings *holdings.Holdings
	Mesh     sources.Mesh
	// Quota is for each author. The default is the constant Quota.
	Quota uint64
	Now   func() time.Time
	// Dropped hears of each blob that the quota costs, and Corrupt of each that is read and found damaged.
	Dropped func(reason string)
	Corrupt func(hash chain.ID)
}

// An Auditor stores, fetches and reads a group's audit blobs, and gives the messages in them their cursors.
type Auditor struct {
	Config
	Ledger *Ledger
	lapse  lapse
	saved  savedStates

	// The rest belongs to Run. missed holds, for each author, the checkpoints whose blobs nobody had.
	missed map[chain.Key][]miss
	// evicted is the cursor up to which an author's blobs have made way for newer ones.
	evicted map[chain.Key]uint64
	// lost holds the blobs that were here once, and are wanted again.
	lost map[chain.Key][]chain.BlobRef
}

// A miss is a checkpoint whose blob was asked for in vain.
type miss struct{ cursor, messages uint64 }

// New returns an Auditor that fetches nothing until Run.
func New(config Config) *Auditor {
	a := &Auditor{Config: config, Ledger: NewLedger(cmp.Or(config.Quota, Quota)), missed: map[chain.Key][]miss{}, evicted: map[chain.Key]uint64{}}
	a.lapse.load(config.Log)
	a.saved.load(config.Log)
	return a
}

// Run asks for each new audit blob at once, until ctx ends. For those that nobody had, it
// asks again after each sync, ever less often while the same members are online.
func (a *Auditor) Run(ctx context.Context) {
	var after uint64
	var online []chain.Key
	lacking := true
	for wait, again := time.Second, time.Now(); ctx.Err() == nil; {
		changed, view := a.Mesh.Changed(), a.Log.View()
		if now := sources.Online(a.Mesh); !slices.Equal(now, online) {
			online, wait, again = now, time.Second, time.Now()
		}
		if a.lapse.clockWentBack(a.Now()) {
			lacking, again, a.lost = true, time.Now(), nil
		}
		if lacking && !time.Now().Before(again) {
			after, wait, again = a.lapse.get().Floor, min(2*wait, slowestRetry), time.Now().Add(wait)
			lacking = !a.recall(ctx)
			clear(a.missed)
		}
		lacking = !a.goThrough(ctx, view, after) || lacking
		after = view.Cursor()
		// A joiner syncs before it has a link, and has then asked nobody yet.
		if !lacking || len(online) > 0 || wait > sources.Patience {
			a.Ledger.Tried(after)
		}
		retry := slowestRetry // to look at the clock
		if lacking {
			retry = time.Until(again)
		} else {
			changed = nil
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-time.After(retry):
		case <-ctx.Done():
		}
		select {
		case <-time.After(passSpacing):
		case <-ctx.Done():
		}
	}
}

// Fetched reports whether a counted checkpoint's blob was here, and has been let go neither for the quota nor for a fast clock.
func (a *Auditor) Fetched(view *eventstore.View, e eventstore.Entry) (bool, error) {
	lapsed := a.lapse.get()
	if lapsed.Recalling || a.Now().UnixMilli() < lapsed.Horizon {
		return false, nil
	}
	if e.Via == eventstore.Local {
		return true, nil
	}
	_, next, err := view.Todos(e.Cursor-1, 1)
	return next != e.Cursor && e.Cursor > a.Holdings.LetGo(e.Author) && a.judge(view, []eventstore.Entry{e})[0].fate == wanted, err
}

// Recount is that of the Ledger.
func (a *Auditor) Recount(bytes map[chain.Key]uint64) { a.Ledger.Recount(bytes) }

// Backlog returns how many live messages are on their way, and how many are on no member that is online.
func (a *Auditor) Backlog(view *eventstore.View) (coming, absent uint64) {
	b := a.Ledger.Backlog()
	unseen, _, _ := view.Todos(b.Cursor, pageSize)
	for _, c := range a.judge(view, unseen) {
		b.Coming += c.messages
	}
	return b.Coming, b.Absent
}

// An unsettled is a checkpoint whose blob has not been dealt with, and what is to become of it.
type unsettled struct {
	eventstore.Entry
	ref        chain.BlobRef
	fate       fate
	checkpoint session.Checkpoint
	// messages is how many of a live channel's a wanted blob holds.
	messages uint64
}

type fate int

const (
	wanted fate = iota
	expired
	deferred // it may count again, or its header may yet be opened
	void     // it has no blob that is worth having, and never will
)

// judge decides what is to become of some checkpoints.
func (a *Auditor) judge(view *eventstore.View, entries []eventstore.Entry) []unsettled {
	now, pending, sessions := a.Now(), make([]unsettled, len(entries)), new(headers)
	for i, entry := range entries {
		p := &pending[i]
		p.ref, _ = RefOf(entry.Event)
		switch p.Entry = entry; {
		case marks.Expired(p.ref, now):
			p.fate = expired
		case entry.Retracted:
			p.fate = deferred
		case entry.Shut:
			if p.ref.Size > MaxSize {
				p.fate = void
			}
		default:
			c, header, err := sessions.auditedBy(view, entry)
			if p.checkpoint = c; errors.Is(err, errHeaderShut) {
				p.fate = deferred
			} else if err != nil || p.ref.Size > MaxSize {
				p.fate = void
			} else if _, large := session.LargeAudit(entry.Event); HoldsMessages(header) && !large {
				p.messages = c.Count
			}
		}
	}
	return pending
}
