package node

import (
	"context"
	"errors"
	"time"
)

const (
	firstCompaction   = time.Minute
	compactionSpacing = time.Hour
	// restFactor keeps a member who erases all the time from taking more than a tenth of a core.
	restFactor = 9
)

// A Compaction is what compacting removed.
type Compaction struct {
	PayloadsRemoved uint64 `json:"payloads_removed"`
	BlobsRemoved    uint64 `json:"blobs_removed"`
	BytesFreed      uint64 `json:"bytes_freed"`
}

// Compact deletes, in all groups, expired payloads, erased ones whose time has come, and the blobs that nothing
// refers to any more. The node also does so by itself, every hour. Headers stay,
// so the history still verifies, and writing goes on meanwhile.
func (n *Node) Compact(ctx context.Context) (Compaction, error) { return n.compact(ctx, false) }

// CompactErased is Compact, and also deletes what others have erased and the node would keep for 7 days. They are kept
// in case a thief erased them: if the erasure ceases to count, they come back only from a member who still has them.
func (n *Node) CompactErased(ctx context.Context) (Compaction, error) { return n.compact(ctx, true) }

func (n *Node) compact(ctx context.Context, erased bool) (c Compaction, err error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	// Blobs go first: deleting them needs next to no room, and may make what the rest needs.
	for _, g := range n.allGroups() {
		inGroup, cancel := g.bound(ctx)
		removed, freed, failure := g.keeper.Compact(inGroup, erased)
		cancel()
		if c.BlobsRemoved, c.BytesFreed = c.BlobsRemoved+removed, c.BytesFreed+freed; !g.forgotten() {
			err = errors.Join(err, failure)
		}
	}
	compact := n.store.Compact
	if erased {
		compact = n.store.CompactErased
	}
	payloads, freed, failure := compact(ctx)
	c.PayloadsRemoved, c.BytesFreed = payloads, c.BytesFreed+freed
	return c, errors.Join(err, failure)
}

func (n *Node) keepCompacting() {
	var rested <-chan time.Time
	for due, erased := time.After(firstCompaction), n.erased; ; {
		select {
		case <-due:
			due = time.After(compactionSpacing)
		case <-erased:
		case <-rested:
			erased, rested = n.erased, nil
			continue
		case <-n.ctx.Done():
			return
		}
		began := time.Now()
		if c, err := n.Compact(n.ctx); err != nil && n.ctx.Err() == nil {
			n.config.Logger.Warn("compaction failed", "error", err)
		} else if c.BytesFreed > 0 {
			n.config.Logger.Info("compacted", "payloads", c.PayloadsRemoved, "blobs", c.BlobsRemoved, "bytes", c.BytesFreed)
		}
		erased, rested = nil, time.After(restFactor*time.Since(began))
	}
}
