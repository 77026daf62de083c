package relay

import (
	"context"
	"sync/atomic"
	"time"
)

const handOverTime = 2 * time.Second

// A handover holds two cursors of the log: that of the last own event, and that of the last view whose digest a neighbour shared.
type handover struct{ written, shared atomic.Uint64 }

func raise(level *atomic.Uint64, to uint64) {
	for old := level.Load(); old < to && !level.CompareAndSwap(old, to); {
		old = level.Load()
	}
}

// HandOver waits until a neighbour has all that this node has written, if there
// is a neighbour, or until ctx ends.
func (g *Group) HandOver(ctx context.Context) {
	for written := g.handover.written.Load(); g.handover.shared.Load() < written; {
		linked := g.links.sendDigests(true)
		select {
		case <-g.Changed():
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return
		}
		if !linked {
			return
		}
	}
}
