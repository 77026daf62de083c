package node

import (
	"context"
	"errors"
	"time"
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
		inGroup, cancel := g.bound(ctx)
		removed, freed, failure := g.keeper.Compact(inGroup)
		cancel()
		if c.BlobsRemoved, c.BytesFreed = c.BlobsRemoved+removed, c.BytesFreed+freed; !g.forgotten() {
			err = errors.Join(err, failure)
		}
	}
	payloads, freed, failure := n.store.Compact(ctx)
	c.PayloadsRemoved, c.BytesFreed = payloads, c.BytesFreed+freed
	return c, errors.Join(err, failure)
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
