package relay

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"idrelay/chain"
)

const (
	handOverTime = 2 * time.Second
	// askingTime is how long after a blob is written a member who fetches such blobs unasked may take to begin.
	askingTime = time.Second
)

// A handover holds two cursors of the log: that of the last own event, and that of the last view whose digest a neighbour shared.
type handover struct {
	written, shared atomic.Uint64
	// blob is the last that an own event referred to.
	blob atomic.Pointer[ownBlob]
}

type ownBlob struct {
	hash    chain.ID
	written time.Time
	// takers counts the streams that have asked for it and go on.
	takers atomic.Int32
	// taken says that one has ended in order, and so has stored what it got. offered says that AwaitBlob has given them time.
	taken, offered atomic.Bool
}

func (b *ownBlob) letGo() {
	if b != nil {
		b.takers.Add(-1)
	}
}

func (h *handover) wrote(events []*chain.Event) {
	for _, e := range slices.Backward(events) {
		if len(e.Blobs) > 0 {
			h.blob.Store(&ownBlob{hash: e.Blobs[len(e.Blobs)-1].Hash, written: time.Now()})
			return
		}
	}
}

// handOverBlob lets a neighbour fetch the blob that this node has just written, or ctx end. Without that, a
// live channel's last message would stay behind on a node that is stopped as soon as it is sent.
func (g *Group) handOverBlob(ctx context.Context) {
	if b := g.handover.blob.Load(); b != nil {
		g.awaitTaker(ctx, b, b.written)
	}
}

// AwaitBlob lets a member who fetches it unasked take the blob that this node wrote last. It is for when the event has
// just reached a member, which may be long after the write.
func (g *Group) AwaitBlob(ctx context.Context) {
	if b := g.handover.blob.Load(); b != nil && !b.offered.Load() {
		g.awaitTaker(ctx, b, time.Now())
		b.offered.Store(ctx.Err() == nil)
	}
}

func (g *Group) awaitTaker(ctx context.Context, b *ownBlob, known time.Time) {
	for !b.taken.Load() && (b.takers.Load() > 0 || time.Since(known) < askingTime) && len(g.Routes()) > 0 {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

func raise(level *atomic.Uint64, to uint64) {
	for old := level.Load(); old < to && !level.CompareAndSwap(old, to); {
		old = level.Load()
	}
}

// Shared returns the cursor of the last view whose digest a neighbour has shown since the start. Changed tells of a rise.
func (g *Group) Shared() uint64 { return g.handover.shared.Load() }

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
