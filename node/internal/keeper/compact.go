package keeper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
)

// Compact deletes the blobs that nothing needs any more. Since it sees all the others, it also counts each author's audit blobs afresh.
// With erased, it does not wait with those of an encrypted group's erased messages.
func (k *Keeper) Compact(ctx context.Context, erased bool) (blobs, bytes uint64, err error) {
	audited, now := map[chain.Key]uint64{}, k.Now()
	var stuck error // a full disk keeps a pack from being rewritten, and the other blobs must still go
	err = k.Blobs.Each(func(hash chain.ID) error {
		removed, freed, err := k.Blobs.RemoveUnless(hash, func() (bool, error) {
			needed, err := k.needed(hash, now, erased, audited)
			if !needed && err == nil {
				_, _ = k.Holdings.DropFile(hash), k.Holdings.DropKept(hash) // a full disk must not stop a compaction, and the next check drops it
			}
			return needed, err
		})
		if bytes += freed; removed {
			blobs++
			k.Stock.setVoid(stockName{k, hash}, true)
			k.Stock.charge(stockName{k, hash}, 0, false)
		}
		stuck = cmp.Or(stuck, err)
		return context.Cause(ctx)
	})
	if err = errors.Join(stuck, err); err == nil {
		k.Audits.Recount(audited)
	}
	return blobs, bytes, err
}

// needed asks the waiting pool before the index, so an event that is linked meanwhile is seen in one or the other.
func (k *Keeper) needed(hash chain.ID, now time.Time, erased bool, audited map[chain.Key]uint64) (needed bool, err error) {
	needed = k.Audits.IsSavedState(hash) || slices.ContainsFunc(k.Log.WaitingBlobs(), func(ref chain.BlobRef) bool { return ref.Hash == hash })
	err = marks.EachReference(k.Log.View(), hash[:], func(r marks.Reference) bool {
		expired, audits := marks.Expired(r.BlobRef, now), marks.Audits(r.Entry.Event)
		if expired && audits {
			k.Audits.Expiring(now)
		}
		if r.Entry.Erased && (r.Entry.DeleteAt <= now.UnixMilli() || erased && r.Entry.Signed().Kind == chain.KindSealed) {
			return true
		}
		// This node's own copy may be the only one, should its event come to count again.
		if expired || r.Entry.Retracted && r.Entry.Author != k.Self {
			return true
		}
		if needed = true; audits {
			audited[r.Entry.Author] += blob.Footprint(min(r.Size, audit.MaxSize))
		}
		return false
	})
	// The event that refers to it may be the damaged one.
	return needed || k.Log.SawDamagedEvents(), err
}
