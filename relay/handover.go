package relay

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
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
	// taken says that a member who asked for it has ended its stream, and so has stored what it got.
	asked, taken atomic.Bool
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
	b := g.handover.blob.Load()
	for b != nil && !b.taken.Load() && (b.asked.Load() || time.Since(b.written) < askingTime) && len(g.Routes()) > 0 {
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

// AwaitCopy is HandOver for a caller who must know. It returns nil only once a neighbour has shown that it has all that this
// node wrote before the call, even in an earlier run. With patient it also waits for a neighbour, and otherwise fails if there is none.
func (g *Group) AwaitCopy(ctx context.Context, patient bool) error {
	view := g.log.View()
	self := view.State().Member(g.host.self)
	if self == nil {
		return group.ErrNotAllowed
	}
	tips := view.Cut(self.ID)
	for pause := time.Millisecond; g.handover.shared.Load() < view.Cursor(); pause = min(2*pause, time.Second/4) {
		if len(g.links.all()) == 0 && !patient {
			return ErrNoCopy
		}
		if len(g.Copies(ctx, tips)) == len(tips) { // a neighbour serves an event only once it has stored all before it
			break
		}
		g.links.sendDigests(true)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// ErrNoCopy means that no member is in reach.
var ErrNoCopy = errors.New("no other member is in reach")

// AwaitBlob lets a member who fetches it unasked take the blob that this node wrote last.
func (g *Group) AwaitBlob(ctx context.Context) { g.handOverBlob(ctx) }
