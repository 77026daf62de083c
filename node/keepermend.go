package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/holdings"
	"idrelay/session"
)

const (
	// firstMend lets the losses of one accident be fetched together.
	firstMend   = time.Second
	slowestMend = 10 * time.Minute
)

// keepMending looks into what readers have met, and asks for what is lost: ever less often
// while the same members are online. With nothing lost, it sets no timer.
func (k *keeper) keepMending() {
	g, ctx := k.group, k.group.ctx
	var online []MemberID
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
		case hash := <-g.log.Blobs.Doubts():
			if _, lost := k.lossOf(hash); !lost {
				_, _, _ = k.inspect(ctx, hash, nil) // the next check makes up for a failure
			}
		case <-k.toMend:
			soon()
		case <-changed:
			if changed = g.mesh.Changed(); !slices.Equal(online, g.online()) {
				soon()
			}
		case <-due:
			k.saveLosses()
			changed, online = g.mesh.Changed(), g.online()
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

func (g *Group) online() []MemberID {
	return slices.SortedFunc(maps.Keys(g.mesh.Routes()), MemberID.Compare)
}

// saveLosses leaves those of the last run alone until they have been looked at.
func (k *keeper) saveLosses() {
	if lost := k.lost(); k.recalled.Load() {
		k.group.holdings.Change(func(s *holdings.State) {
			s.Losses = nil
			for _, hash := range lost[:min(len(lost), holdings.MaxLosses)] {
				s.Losses = append(s.Losses, hash[:]...)
			}
		})
	}
}

// mendSoon waits a little for a member to come online, as a fetch does.
func (k *keeper) mendSoon(ctx context.Context) error {
	for giveUp := time.Now().Add(firstSourceTime); ; {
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
func (k *keeper) mend(ctx context.Context) (obstacle error) {
	g := k.group
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	for hashes := range slices.Chunk(k.lost(), auditPage) {
		var files []reference
		audits := map[MemberID][]chain.BlobRef{}
		for _, hash := range hashes {
			found := k.stillLost(ctx, hash)
			if len(found) == 1 && found[0].entry.Kind == session.KindCheckpoint {
				audits[found[0].entry.Author] = append(audits[found[0].entry.Author], found[0].BlobRef)
			} else {
				files = append(files, found...)
			}
		}
		for author, refs := range audits {
			obstacle = cmp.Or(obstacle, fetcher.FetchAudits(refs, g.mesh.Sources(author, true)))
		}
		for _, r := range files {
			if err := fetcher.Fetch(r.BlobRef, g.mesh.Sources(r.entry.Author, true), func(uint64) {}); !errors.Is(err, blob.ErrMissing) {
				obstacle = cmp.Or(obstacle, err)
			}
		}
		for _, hash := range hashes {
			if g.log.Blobs.Has(hash) {
				k.forget(hash)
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
func (k *keeper) stillLost(ctx context.Context, hash ID) (found []reference) {
	l, lost := k.lossOf(hash)
	switch {
	case !lost:
	case !l.inspected:
		_, _, _ = k.inspect(ctx, hash, nil) // after a failure it stays as it was
	case l.damaged:
		_ = k.assess(hash, blob.ErrCorrupt)
	default:
		_ = k.assess(hash, blob.ErrMissing)
	}
	if _, lost = k.lossOf(hash); lost && len(k.group.mesh.Routes()) > 0 {
		found, _ = k.group.references(hash.String())
	}
	return found
}
