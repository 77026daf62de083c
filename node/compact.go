package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

const (
	firstCompaction   = time.Minute
	compactionSpacing = time.Hour
)

// A Compaction is what compacting removed.
type Compaction struct {
	PayloadsRemoved uint64 `json:"payloads_removed"`
	BlobsRemoved    uint64 `json:"blobs_removed"`
	BytesFreed      uint64 `json:"bytes_freed"`
}

// Compact deletes, in all groups, expired payloads and the blobs that nothing
// refers to any more. The node also does so by itself, every hour. Headers stay,
// so the history still verifies, and writing goes on meanwhile.
func (n *Node) Compact(ctx context.Context) (c Compaction, err error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	// Blobs go first: deleting them needs next to no room, and may make what the rest needs.
	for _, g := range n.allGroups() {
		if failure := g.compactBlobs(ctx, &c); !g.forgotten() {
			err = errors.Join(err, failure)
		}
	}
	payloads, freed, failure := n.store.Compact(ctx)
	c.PayloadsRemoved, c.BytesFreed = payloads, c.BytesFreed+freed
	return c, errors.Join(err, failure)
}

func (g *Group) compactBlobs(ctx context.Context, c *Compaction) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	audited, now := map[MemberID]uint64{}, g.node.config.Now()
	var stuck error // a full disk keeps a pack from being rewritten, and the other blobs must still go
	err := g.log.Blobs.Each(func(hash ID) error {
		removed, freed, err := g.log.Blobs.RemoveUnless(hash, func() (bool, error) {
			needed, err := g.needsBlob(hash, now, audited)
			if !needed && err == nil {
				_ = g.holdings.DropFile(hash) // a full disk must not stop a compaction, and the next check drops it
			}
			return needed, err
		})
		if c.BytesFreed += freed; removed {
			c.BlobsRemoved++
		}
		stuck = cmp.Or(stuck, err)
		return context.Cause(ctx)
	})
	if err = errors.Join(stuck, err); err == nil {
		g.audits.Ledger.Recount(audited)
	}
	return err
}

// needsBlob asks the pool before the index, so an event that is linked meanwhile is seen in one or the other.
func (g *Group) needsBlob(hash ID, now time.Time, audited map[MemberID]uint64) (needed bool, err error) {
	needed = slices.ContainsFunc(g.log.WaitingBlobs(), func(ref chain.BlobRef) bool { return ref.Hash == hash })
	err = marks.EachReference(g.log.View(), hash[:], func(r marks.Reference) bool {
		if marks.Expired(r.BlobRef, now) && r.Entry.Kind == session.KindCheckpoint {
			g.audits.Expiring(now)
		}
		// This node's own copy may be the only one, should its event come to count again.
		if marks.Expired(r.BlobRef, now) || r.Entry.Retracted && r.Entry.Author != g.node.ID() {
			return true
		}
		if needed = true; r.Entry.Kind == session.KindCheckpoint {
			audited[r.Entry.Author] += blob.Footprint(min(r.Size, session.MaxAudit))
		}
		return false
	})
	// The event that refers to it may be the damaged one.
	return needed || g.log.SawDamagedEvents(), err
}

func (n *Node) keepCompacting() {
	for wait := firstCompaction; ; wait = compactionSpacing {
		select {
		case <-time.After(wait):
		case <-n.ctx.Done():
			return
		}
		if c, err := n.Compact(n.ctx); err != nil && n.ctx.Err() == nil {
			n.config.Logger.Warn("compaction failed", "error", err)
		} else if c.BytesFreed > 0 {
			n.config.Logger.Info("compacted", "payloads", c.PayloadsRemoved, "blobs", c.BlobsRemoved, "bytes", c.BytesFreed)
		}
	}
}
