// Package keeper keeps a node's blobs to those that it should have. It fetches a file when asked, or for its [Stock],
// deletes what has expired, and finds what a disk has damaged or lost, to fetch that again.
//
// Most blobs that events refer to need not be on this node: a file that nobody here asked for, or an audit
// blob that made way for newer ones. So a blob that is missing is a loss only if it is owed, which
// the log and package holdings tell between them. Losses are found by whoever reads a blob, and by slow checks.
//
// It goes by hashes alone, so a node that cannot read keeps blobs as any other does. Only [Keeper.Copy] looks at what one says.
package keeper

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
)

// maxLosses bounds the blobs that are mended at once. Another check finds the rest.
const maxLosses = 1 << 16

// A Log is what a Keeper needs of a group's log.
type Log interface {
	View() *eventstore.View
	// WaitingBlobs returns those of the events that are not linked yet.
	WaitingBlobs() []chain.BlobRef
	// SawDamagedEvents reports whether an event that refers to a blob may be unreadable.
	SawDamagedEvents() bool
	// NoteDamage tells the log that a blob is lost, and Healed that none is any more.
	NoteDamage()
	Healed()
}

// Audits is whoever fetches the audit blobs, and keeps them to a quota.
type Audits interface {
	// Fetched reports whether a checkpoint's blob was here once, and has not been let go on purpose.
	Fetched(*eventstore.View, eventstore.Entry) (bool, error)
	// Expiring is called before one is deleted as expired, and Recount with what each author's take after a compaction.
	Expiring(now time.Time)
	Recount(bytes map[chain.Key]uint64)
	// IsSavedState reports whether a blob is the state of an open session, to which no event refers yet.
	IsSavedState(hash chain.ID) bool
}

// A Config is what a Keeper works with.
type Config struct {
	Log      Log
	Blobs    *blob.Store
	Holdings *holdings.Holdings
	Mesh     sources.Mesh
	Audits   Audits
	Stock    *Stock
	Self     chain.Key
	Now      func() time.Time
	Logger   *slog.Logger
}

// A Keeper knows which of a group's blobs are damaged or gone, and gets them back.
type Keeper struct {
	Config
	// toMend and toCheck ring when a loss is found.
	toMend, toCheck bell.Bell
	// recalled says that the losses of the last run have been looked at.
	recalled atomic.Bool

	mu     sync.Mutex
	losses map[chain.ID]loss
	// overflowed says that a loss did not fit, and obstacle what on this node kept the last from being mended.
	overflowed bool
	obstacle   error
}

// A loss is a blob that is owed, and is not here whole.
type loss struct {
	// damaged says that something of it is still here, and inspected that this is more than a bad tree.
	damaged, inspected bool
	audit              bool
	expires            int64
}

// New returns a Keeper that looks for nothing until KeepChecking, and fetches nothing until KeepMending.
func New(config Config) *Keeper {
	return &Keeper{Config: config, toMend: bell.New(), toCheck: bell.New(), losses: map[chain.ID]loss{}}
}

// Inspect reads all of a blob, and records what it finds. remade says that only its tree was damaged, and has been made again.
func (k *Keeper) Inspect(ctx context.Context, hash chain.ID) (here, remade bool, err error) {
	return k.inspect(ctx, hash, func(int) {})
}

// inspect calls pace for each piece that it reads.
func (k *Keeper) inspect(ctx context.Context, hash chain.ID, pace func(bytes int)) (here, remade bool, err error) {
	remade, err = k.Blobs.Check(hash, func(bytes int) error {
		pace(bytes)
		return context.Cause(ctx)
	})
	if remade {
		k.Logger.Warn("made the damaged tree of a file again", "blob", hash)
	}
	if err != nil && !errors.Is(err, blob.ErrMissing) && !errors.Is(err, blob.ErrCorrupt) {
		return false, false, err
	}
	return !errors.Is(err, blob.ErrMissing), remade, k.record(hash, err, true)
}

// Assess is for a reader that has found a blob blob.ErrMissing or blob.ErrCorrupt.
func (k *Keeper) Assess(hash chain.ID, fault error) error { return k.record(hash, fault, false) }

// record takes a fault, which may be nil, for a loss if the node should have the blob.
func (k *Keeper) record(hash chain.ID, fault error, inspected bool) error {
	l, owed, err := k.owed(hash, !errors.Is(fault, blob.ErrMissing))
	if err != nil {
		return err
	}
	if errors.Is(fault, blob.ErrMissing) {
		k.restock(hash)
	}
	// It may have come, and its checkpoint been settled, since it was looked for.
	if l.damaged = errors.Is(fault, blob.ErrCorrupt); !owed || fault == nil || k.Blobs.Has(hash) {
		k.Forget(hash)
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	before, known := k.losses[hash]
	if l.inspected = inspected || before.inspected; !known && len(k.losses) >= maxLosses {
		k.overflowed = true
		return nil
	}
	if k.losses[hash] = l; !known {
		k.Log.NoteDamage()
		k.toMend.Ring()
		k.toCheck.Ring()
	}
	return nil
}

// owed reports whether the node should have a blob, and brings the holdings up to date with whether it is here.
func (k *Keeper) owed(hash chain.ID, here bool) (l loss, owed bool, err error) {
	now := k.Now()
	view, unrecorded := k.Log.View(), k.Holdings.State().Unrecorded
	var file, sent bool
	var failure error
	err = marks.EachReference(view, hash[:], func(r marks.Reference) bool {
		if !r.Counts() || marks.Expired(r.BlobRef, now) {
			return true
		}
		if first := !file && !l.audit; first || r.Expires == 0 || l.expires != 0 && r.Expires > l.expires {
			l.expires = r.Expires
		}
		if !marks.Audits(r.Entry.Event) {
			file, sent = true, sent || r.Entry.Via == eventstore.Local
		} else if ref, _ := audit.RefOf(r.Entry.Event); ref.Hash == hash && !owed {
			if l.audit, owed = true, here; !here {
				owed, failure = k.Audits.Fetched(view, r.Entry)
			}
			if owed && !here && r.Entry.Cursor <= unrecorded && r.Entry.Via != eventstore.Local {
				owed, failure = false, k.Holdings.LetGoUpTo(map[chain.Key]uint64{r.Entry.Author: r.Entry.Cursor})
			}
		}
		return failure == nil
	})
	if err = errors.Join(err, failure); err != nil {
		return l, false, err
	}
	fetched, err := k.Holdings.HasFile(hash)
	// A full disk keeps these from being recorded until the next check.
	if file && here && !sent && !k.Holdings.Keeps(hash) {
		_ = k.Holdings.AddFile(hash)
	} else if fetched && !file && !here && !k.Log.SawDamagedEvents() {
		_ = k.Holdings.DropFile(hash)
	}
	return l, owed || file && (here || sent || fetched), err
}

// Forget ends a loss, as when the blob has just been stored.
func (k *Keeper) Forget(hash chain.ID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.losses, hash); len(k.losses) == 0 {
		k.Log.Healed()
		if k.overflowed {
			k.toCheck.Ring()
		}
	}
}

// Lost reports whether a blob is known to be lost and, if so, whether damaged bytes of it are still here.
func (k *Keeper) Lost(hash chain.ID) (lost, damaged bool) {
	l, lost := k.lossOf(hash)
	return lost, l.damaged
}

func (k *Keeper) lossOf(hash chain.ID) (l loss, lost bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l, lost = k.losses[hash]
	return l, lost
}

func (k *Keeper) lost() []chain.ID {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.SortedFunc(maps.Keys(k.losses), chain.ID.Compare)
}

// Losses counts those that have not expired. obstacle is what on this node kept them from being fetched, if anything did.
func (k *Keeper) Losses() (files, audits int, obstacle error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.losses {
		switch {
		case l.expires != 0 && l.expires <= k.Now().UnixMilli():
		case l.audit:
			audits++
		default:
			files++
		}
	}
	return files, audits, k.obstacle
}
