package keeper

import (
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
)

const (
	stockSpacing = 50 * time.Millisecond
	// aheadOfClock is how far ahead a file may be dated. Any further, and it would stay the newest, so it counts as the oldest.
	aheadOfClock = 24 * time.Hour
)

// KeepStocking fetches the group's share of the Stock until ctx ends.
func (k *Keeper) KeepStocking(ctx context.Context) {
	if k.Stock.limit == 0 && !k.Holdings.KeepsAny() {
		return
	}
	defer k.Stock.close(k)
	fetcher := k.Mesh.NewFetcher(ctx)
	defer fetcher.Close()
	var online []chain.Key
	for after := uint64(0); ctx.Err() == nil; {
		changed, view, before := k.Mesh.Changed(), k.Log.View(), online
		if k.takeStock(ctx, view, after) == nil {
			after = view.Cursor()
		}
		k.Stock.trim()
		online = sources.Online(k.Mesh)
		newcomer := slices.ContainsFunc(online, func(member chain.Key) bool { return !slices.Contains(before, member) })
		if newcomer {
			fetcher.Close()
		}
		f, room, due := k.Stock.next(k, newcomer)
		if f != nil && len(online) > 0 {
			k.stock(ctx, fetcher, f, room)
			continue
		}
		fetcher.Close()
		wait := slowestMend // for room that another group has made
		if !due.IsZero() {
			wait = time.Until(due)
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		pause(ctx, stockSpacing, nil)
	}
}

// takeStock tells the Stock of the files that events after a cursor refer to.
func (k *Keeper) takeStock(ctx context.Context, view *eventstore.View, after uint64) error {
	if after == view.Cursor() {
		return nil
	}
	now := k.Now()
	return marks.EachFileSince(view, after, func(r marks.Reference) bool {
		f := &stocked{stockName: stockName{k, r.Hash}, size: r.Size, void: !r.Counts(), cursor: r.Entry.Cursor, timeMs: r.Entry.Time}
		if f.timeMs > now.Add(aheadOfClock).UnixMilli() {
			f.timeMs = 0
		}
		kept := k.Holdings.Keeps(r.Hash)
		if kept {
			f.cost, f.whole = k.costOnDisk(r.Hash)
		}
		if f.cost > 0 || r.Size <= blob.MaxSize && !marks.Expired(r.BlobRef, now) && r.Entry.Via != eventstore.Local && !k.Blobs.Has(r.Hash) {
			k.Stock.add(f)
		}
		return ctx.Err() == nil
	})
}

func (k *Keeper) costOnDisk(hash chain.ID) (cost uint64, whole bool) {
	bytes := k.Blobs.Stored(hash)
	if whole = k.Blobs.Has(hash); bytes > 0 || whole {
		cost = costOf(bytes)
	}
	return cost, whole
}

// stock asks once for a file, of its sender and the neighbours.
func (k *Keeper) stock(ctx context.Context, fetcher sources.Fetcher, f *stocked, room uint64) {
	defer k.Stock.postpone(f)
	found, err := marks.Fetchable(k.Log.View(), f.hash, k.Now())
	fetched, _ := k.Holdings.HasFile(f.hash)
	if fetched || k.Blobs.Has(f.hash) && !k.Holdings.Keeps(f.hash) || err == nil && len(found) == 0 && k.outlived(f.hash) {
		k.Stock.remove(f.stockName)
		return
	}
	k.Stock.setVoid(f.stockName, err == nil && len(found) == 0)
	found = slices.DeleteFunc(found, func(r marks.Reference) bool { return costOf(r.Size) > room })
	if len(found) == 0 || k.Holdings.Keep(f.hash) != nil { // status tells of a full disk
		return
	}
	for _, r := range found {
		err = fetcher.Fetch(r.BlobRef, k.Mesh.Sources(r.Entry.Author, false), func(have uint64) { k.Stock.charge(f.stockName, costOf(have), false) })
		if !errors.Is(err, blob.ErrMissing) {
			break
		}
	}
	if err != nil && !errors.Is(err, blob.ErrMissing) && ctx.Err() == nil {
		k.Logger.Warn("a file could not be kept for others", "blob", f.hash, "error", err)
	}
	k.restock(f.hash)
}

// restock tells the Stock what is on the disk of a file that it may hold.
func (k *Keeper) restock(hash chain.ID) {
	if k.Stock.limit > 0 && k.Holdings.Keeps(hash) {
		cost, whole := k.costOnDisk(hash)
		k.Stock.charge(stockName{k, hash}, cost, whole)
	}
}

// outlived reports whether nothing of a blob is here, and every reference to it has expired.
func (k *Keeper) outlived(hash chain.ID) bool {
	outlived := k.Blobs.Stored(hash) == 0
	err := marks.EachReference(k.Log.View(), hash[:], func(r marks.Reference) bool {
		outlived = outlived && marks.Expired(r.BlobRef, k.Now())
		return outlived
	})
	return outlived && err == nil && k.Holdings.DropKept(hash) == nil
}

// discard deletes a file of the Stock's, unless it is being fetched, or the node has come to need it for itself.
func (k *Keeper) discard(hash chain.ID) (gone, needed bool) {
	small := k.Blobs.Stored(hash) <= audit.MaxSize
	_, _, err := k.Blobs.RemoveUnless(hash, func() (_ bool, err error) {
		if needed, err = k.Holdings.HasFile(hash); needed || err != nil {
			return needed, err
		}
		err = marks.EachReference(k.Log.View(), hash[:], func(r marks.Reference) bool {
			needed = !marks.Expired(r.BlobRef, k.Now()) && (r.Entry.Via == eventstore.Local || small && marks.Audits(r.Entry.Event))
			return !needed
		})
		gone = !needed && err == nil
		return needed, err
	})
	if gone = gone && err == nil; gone || needed {
		_ = k.Holdings.DropKept(hash) // a record with no file costs nothing
	}
	if gone {
		k.Forget(hash)
	}
	return gone, needed
}
