package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/session"
)

// maxLosses bounds the blobs that are mended at once. Another check finds the rest.
const maxLosses = 1 << 16

// A keeper knows which of a group's blobs are damaged or gone, and gets them back.
type keeper struct {
	group *Group
	// toMend and toCheck get a value when a loss is found.
	toMend, toCheck chan struct{}
	// recalled says that the losses of the last run have been looked at.
	recalled atomic.Bool

	mu     sync.Mutex
	losses map[ID]loss
	// overflowed says that a loss did not fit, and obstacle what on this node kept the last from being mended.
	overflowed bool
	obstacle   error
}

type loss struct {
	// damaged says that something of it is still here, and inspected that this is more than a bad tree.
	damaged, inspected bool
	audit              bool
	expires            int64
}

func newKeeper(g *Group) *keeper {
	return &keeper{group: g, toMend: make(chan struct{}, 1), toCheck: make(chan struct{}, 1), losses: map[ID]loss{}}
}

// inspect reads all of a blob, and records what it finds. pace may be nil.
func (k *keeper) inspect(ctx context.Context, hash ID, pace func(bytes int)) (here, remade bool, err error) {
	remade, err = k.group.log.Blobs.Check(hash, func(bytes int) error {
		if pace != nil {
			pace(bytes)
		}
		return context.Cause(ctx)
	})
	if remade {
		k.group.node.config.Logger.Warn("made the damaged tree of a file again", "blob", hash)
	}
	if err != nil && !errors.Is(err, blob.ErrMissing) && !errors.Is(err, blob.ErrCorrupt) {
		return false, false, err
	}
	return !errors.Is(err, blob.ErrMissing), remade, k.record(hash, err, true)
}

// assess is for a reader that has found a blob blob.ErrMissing or blob.ErrCorrupt.
func (k *keeper) assess(hash ID, fault error) error { return k.record(hash, fault, false) }

// record takes a fault, which may be nil, for a loss if the node should have the blob.
func (k *keeper) record(hash ID, fault error, inspected bool) error {
	l, owed, err := k.owed(hash, !errors.Is(fault, blob.ErrMissing))
	if err != nil {
		return err
	}
	// It may have come, and its checkpoint been settled, since it was looked for.
	if l.damaged = errors.Is(fault, blob.ErrCorrupt); !owed || fault == nil || k.group.log.Blobs.Has(hash) {
		k.forget(hash)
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
		k.group.log.NoteDamage()
		signal(k.toMend)
		signal(k.toCheck)
	}
	return nil
}

// owed reports whether the node should have a blob, and brings the holdings up to date with whether it is here.
func (k *keeper) owed(hash ID, here bool) (l loss, owed bool, err error) {
	g, now := k.group, k.group.node.config.Now()
	view, unrecorded := g.log.View(), g.holdings.State().Unrecorded
	var file, sent bool
	var failure error
	err = g.eachReference(hash[:], func(r reference) bool {
		if r.entry.Retracted || r.Size > blob.MaxSize || expired(r.BlobRef, now) {
			return true
		}
		if first := !file && !l.audit; first || r.Expires == 0 || l.expires != 0 && r.Expires > l.expires {
			l.expires = r.Expires
		}
		if r.entry.Kind != session.KindCheckpoint {
			file, sent = true, sent || r.entry.Via == eventstore.Local
		} else if ref, _ := auditOf(r.entry.Event); ref.Hash == hash && !owed {
			if l.audit, owed = true, here; !here {
				owed, failure = g.audits.fetched(view, r.entry)
			}
			if owed && !here && r.entry.Cursor <= unrecorded && r.entry.Via != eventstore.Local {
				owed, failure = false, g.holdings.LetGoUpTo(map[MemberID]uint64{r.entry.Author: r.entry.Cursor})
			}
		}
		return failure == nil
	})
	if err = errors.Join(err, failure); err != nil {
		return l, false, err
	}
	fetched, err := g.holdings.HasFile(hash)
	// A full disk keeps these from being recorded until the next check.
	if file && here && !sent {
		_ = g.holdings.AddFile(hash)
	} else if fetched && !file && !here && !g.log.SawDamagedEvents() {
		_ = g.holdings.DropFile(hash)
	}
	return l, owed || file && (here || sent || fetched), err
}

func (k *keeper) forget(hash ID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.losses, hash); len(k.losses) == 0 {
		k.group.log.Healed()
		if k.overflowed {
			signal(k.toCheck)
		}
	}
}

func (k *keeper) lossOf(hash ID) (l loss, lost bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l, lost = k.losses[hash]
	return l, lost
}

func (k *keeper) lost() []ID {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.SortedFunc(maps.Keys(k.losses), ID.Compare)
}

func (k *keeper) warning() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	var files, audits int
	for _, l := range k.losses {
		switch {
		case l.expires != 0 && l.expires <= k.group.node.config.Now().UnixMilli():
		case l.audit:
			audits++
		default:
			files++
		}
	}
	if files+audits == 0 {
		return ""
	}
	remedy := "they are fetched again once a member who has them is online (`idrelay verify --repair` lists them, and asks at once)"
	if k.obstacle != nil {
		remedy = fmt.Sprintf("fetching them again has failed: %v", k.obstacle)
	}
	return fmt.Sprintf("%d stored files and %d blobs of live messages or frames are damaged or gone; %s", files, audits, remedy)
}
