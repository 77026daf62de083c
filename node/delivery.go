package node

import (
	"cmp"
	"context"
	"time"

	"idrelay/chain/group"
)

// confirmTime is how long Delivered gives a member who is in reach to show a copy.
const confirmTime = time.Second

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

// DeliveredUpTo returns, at once, a cursor up to which another member is known to have all that this node wrote, in the sense
// of Delivered. It rises by itself, and to the end of the history whenever Delivered or AwaitDelivery succeeds. It outlives
// a restart, though a crash may set it back by a minute.
func (g *Group) DeliveredUpTo() uint64 { return g.delivery.upTo.Load() }

func (g *Group) awaitCopy(ctx context.Context, patient bool) error {
	view := g.log.View()
	self := view.State().Member(g.node.ID())
	if self == nil {
		return ErrNotMember
	}
	blobs, err := g.delivery.unconfirmed(view, self.ID)
	if err == nil {
		err = g.mesh.AwaitCopy(ctx, view.Cut(self.ID), blobs, patient)
	}
	if err == nil {
		g.delivery.raise(view.Cursor())
	}
	return err
}
