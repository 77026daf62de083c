package keeper

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/sources"
)

const (
	// firstMend lets the losses of one accident be fetched together.
	firstMend    = time.Second
	slowestMend  = 10 * time.Minute
	mendedAtOnce = 256
)

// KeepMending looks into what readers have met, and asks for what is lost: ever less often
// while the same members are online. With nothing lost, it sets no timer.
func (k *Keeper) KeepMending(ctx context.Context) {
	var online []chain.Key
	var changed <-chan struct{}
	var due <-chan time.Time
	wait := firstMend
	soon := func() {
		if due == nil || wait > firstMend {
			wait, due = firstMend, time.After(firstMend)
		}
	}
	defer k.saveLosses()
	for ctx.Err() == nil {
		select {
		case hash := <-k.Blobs.Doubts():
			if _, lost := k.lossOf(hash); !lost {
				_, _, _ = k.Inspect(ctx, hash) // the next check makes up for a failure
			}
		case <-k.toMend:
			soon()
		case <-changed:
			if changed = k.Mesh.Changed(); !slices.Equal(online, sources.Online(k.Mesh)) {
				soon()
			}
		case <-due:
			k.saveLosses()
			changed, online = k.Mesh.Changed(), sources.Online(k.Mesh)
			_ = k.mend(ctx) // the warning tells of it
			k.saveLosses()
			wait = min(2*wait, slowestMend)
			if due = time.After(wait); len(k.lost()) == 0 {
				changed, due = nil, nil
			}
		case <-ctx.Done():
		}
	}
}

// saveLosses leaves those of the last run alone until they have been looked at.
func (k *Keeper) saveLosses() {
	if lost := k.lost(); k.recalled.Load() {
		k.Holdings.Change(func(s *holdings.State) {
			s.Losses = nil
			for _, hash := range lost[:min(len(lost), holdings.MaxLosses)] {
				s.Losses = append(s.Losses, hash[:]...)
			}
		})
	}
}

// MendSoon asks for each loss now. It waits a little for a member to come online, as a fetch does.
func (k *Keeper) MendSoon(ctx context.Context) error {
	for giveUp := time.Now().Add(sources.Patience); ; {
		if err := k.mend(ctx); err != nil || len(k.lost()) == 0 || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-time.After(firstMend):
		case <-ctx.Done():
		}
	}
}

// mend asks once for each loss. What nobody has is no error.
func (k *Keeper) mend(ctx context.Context) (obstacle error) {
	fetcher := k.Mesh.NewFetcher(ctx)
	defer fetcher.Close()
	for hashes := range slices.Chunk(k.lost(), mendedAtOnce) {
		var files []marks.Reference
		audits := map[chain.Key][]chain.BlobRef{}
		for _, hash := range hashes {
			found := k.stillLost(ctx, hash)
			if len(found) == 1 && marks.Audits(found[0].Entry.Event) {
				audits[found[0].Entry.Author] = append(audits[found[0].Entry.Author], found[0].BlobRef)
			} else {
				files = append(files, found...)
			}
		}
		for author, refs := range audits {
			obstacle = cmp.Or(obstacle, fetcher.FetchAudits(refs, k.Mesh.Sources(author, true)))
		}
		for _, r := range files {
			if err := fetcher.Fetch(r.BlobRef, k.Mesh.Sources(r.Entry.Author, true), func(uint64) {}); !errors.Is(err, blob.ErrMissing) {
				obstacle = cmp.Or(obstacle, err)
			}
		}
		for _, hash := range hashes {
			if k.Blobs.Has(hash) {
				k.Forget(hash)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.obstacle = obstacle
	return obstacle
}

// stillLost returns the references to a loss if it is worth asking for. The first time, it tries what can be done alone.
func (k *Keeper) stillLost(ctx context.Context, hash chain.ID) (found []marks.Reference) {
	l, lost := k.lossOf(hash)
	switch {
	case !lost:
	case !l.inspected:
		_, _, _ = k.Inspect(ctx, hash) // after a failure it stays as it was
	case l.damaged:
		_ = k.Assess(hash, blob.ErrCorrupt)
	default:
		_ = k.Assess(hash, blob.ErrMissing)
	}
	if _, lost = k.lossOf(hash); lost && len(k.Mesh.Routes()) > 0 {
		found, _ = marks.Fetchable(k.Log.View(), hash, k.Now())
	}
	return found
}
