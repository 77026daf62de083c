package node

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
)

const (
	// confirmBlobs is how many of a live channel's blobs a neighbour is asked about. It fetches the oldest first, so the latest vouch for the rest.
	confirmBlobs = 32
	// confirmReach is how many of this node's latest checkpoints are searched for those.
	confirmReach = 256
	// firstConfirm gives a neighbour that has a checkpoint the time to fetch its blob. The pause doubles while some blob is unconfirmed.
	firstConfirm   = time.Second / 2
	slowestConfirm = time.Minute
)

// deliverySpacing is how long a rise may stay unsaved. A browser's node is never closed, which would save it.
func deliverySpacing() time.Duration {
	if runtime.GOOS == "js" {
		return time.Second
	}
	return time.Minute
}

var deliveredKey = []byte("delivery/cursor")

// A delivery keeps the cursor up to which another member is known to have all that this node wrote.
type delivery struct {
	g    *Group
	upTo atomic.Uint64
	rose bell.Bell
	// saved belongs to keepSaving, and then to close.
	saved uint64
}

func newDelivery(g *Group) *delivery {
	d := &delivery{g: g, rose: bell.New()}
	if memo, err := g.log.Get(deliveredKey); err != nil || chain.Decode(memo, &d.saved) != nil {
		d.saved = 0
	}
	if d.saved <= g.adoptedAt {
		d.upTo.Store(d.saved)
	}
	d.save() // a memo that is ahead of the log, as from a copy of a running home, must not vouch for what is written next
	return d
}

func (d *delivery) raise(to uint64) {
	for old := d.upTo.Load(); old < to; old = d.upTo.Load() {
		if d.upTo.CompareAndSwap(old, to) {
			d.rose.Ring()
		}
	}
}

// unconfirmed returns the blobs of what this node last sent on live channels. Their checkpoints hold no text.
func (d *delivery) unconfirmed(view *eventstore.View, tenure chain.ID) (blobs []chain.BlobRef, err error) {
	upTo, left := d.upTo.Load(), confirmReach
	err = marks.EachAudited(view, tenure, func(e eventstore.Entry) bool {
		if e.Cursor <= upTo {
			return false
		}
		if ref := e.Blobs[len(e.Blobs)-1]; !marks.Expired(ref, d.g.node.config.Now()) && audit.SealsMessages(view, e) && d.g.log.Blobs.Has(ref.Hash) {
			blobs = append(blobs, ref)
		}
		left--
		return left > 0 && len(blobs) < confirmBlobs
	})
	return blobs, err
}

// takeDigests raises the cursor to what neighbours' digests have shown, unless blobs are in the way, of which a digest says nothing.
func (d *delivery) takeDigests() (blocked bool) {
	shared := d.g.mesh.Shared()
	view := d.g.log.View()
	self := view.State().Member(d.g.node.ID())
	if shared <= d.upTo.Load() || self == nil {
		return false
	}
	blobs, err := d.unconfirmed(view, self.ID)
	if err == nil && len(blobs) == 0 {
		d.raise(shared)
	}
	return len(blobs) > 0
}

// keepRising follows the digests, and asks a neighbour about blobs that are in the way. With no neighbour it sleeps.
func (d *delivery) keepRising() {
	g := d.g
	for pause := firstConfirm; g.ctx.Err() == nil; {
		changed := g.mesh.Changed()
		if d.takeDigests() && len(g.mesh.Routes()) > 0 {
			if rest(g.ctx, pause) && d.takeDigests() {
				g.Delivered(g.ctx)
			}
			pause = min(2*pause, slowestConfirm)
			continue
		}
		pause = firstConfirm
		select {
		case <-changed:
		case <-g.ctx.Done():
		}
	}
}

func (d *delivery) keepSaving() {
	for {
		select {
		case <-d.rose:
		case <-d.g.ctx.Done():
		}
		if !rest(d.g.ctx, deliverySpacing()) {
			return
		}
		d.save()
	}
}

// save may fail, as on a full disk. The next start then knows less, until a neighbour shows its digest.
func (d *delivery) save() {
	if upTo := d.upTo.Load(); upTo != d.saved && d.g.log.Put(eventstore.Pair{Key: deliveredKey, Value: chain.Encode(upTo)}) == nil {
		d.saved = upTo
	}
}

// close is for when the group's tasks have ended.
func (d *delivery) close() {
	d.takeDigests()
	d.save()
}

// rest reports whether a time has passed before ctx ended.
func rest(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
