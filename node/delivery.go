package node

import (
	"cmp"
	"context"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
)

const (
	// confirmTime is how long Delivered gives a member who is in reach to show a copy.
	confirmTime = time.Second
	// confirmReach is how many of this node's latest events are searched for a live channel's messages.
	confirmReach = 32
)

// Delivered reports whether another member has, on its disk, all that this node has published so far. A bridge counts. With
// nobody in reach it returns at once, and otherwise within a second. It says nothing of a file's bytes, which wait to be fetched.
func (g *Group) Delivered(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	return g.awaitCopy(ctx, false) == nil
}

// AwaitDelivery returns once Delivered is true, however long that takes, or with an error if this node ceases to be a member.
// It then gives a member who keeps files a second to ask for the last one, and waits for as long as that transfer runs.
func (g *Group) AwaitDelivery(ctx context.Context) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	if err := g.awaitCopy(ctx, true); err != nil {
		return cmp.Or(g.allowed(group.Carry), err)
	}
	g.mesh.AwaitBlob(ctx)
	return context.Cause(ctx)
}

func (g *Group) awaitCopy(ctx context.Context, patient bool) error {
	view := g.log.View()
	self := view.State().Member(g.node.ID())
	if self == nil {
		return ErrNotMember
	}
	tips := view.Cut(self.ID)
	err := g.mesh.AwaitCopy(ctx, tips, g.unconfirmedFrames(view, tips), patient)
	if err == nil {
		g.delivered.Store(view.Cursor())
	}
	return err
}

// unconfirmedFrames returns the blobs of what this node last sent on live channels. Their checkpoints hold no text.
func (g *Group) unconfirmedFrames(view *eventstore.View, tips []Position) (blobs []chain.BlobRef) {
	for _, at := range tips {
		for range confirmReach {
			e, err := view.Get(at)
			if err != nil || e.Seq == 0 || e.Cursor <= g.delivered.Load() {
				break
			}
			if at = e.PrevRef(); audit.SealsMessages(view, e) {
				if ref := e.Blobs[len(e.Blobs)-1]; !marks.Expired(ref, g.node.config.Now()) && g.log.Blobs.Has(ref.Hash) {
					blobs = append(blobs, ref)
				}
			}
		}
	}
	return blobs
}
