package node

import (
	"context"
	"time"
)

// confirmTime is how long Delivered gives a member who is in reach to show a copy.
const confirmTime = time.Second

// Delivered reports whether another member has, on its disk, all that this node has published so far. A bridge counts. With
// nobody in reach it returns at once, and otherwise within a second. It says nothing of a file's bytes, which wait to be fetched.
func (g *Group) Delivered(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	return g.mesh.AwaitCopy(ctx, false) == nil
}

// AwaitDelivery returns once Delivered is true, however long that takes. It then gives a member
// who keeps files, or a live channel's messages, the time to take the last of those.
func (g *Group) AwaitDelivery(ctx context.Context) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	if err := g.mesh.AwaitCopy(ctx, true); err != nil {
		return err
	}
	g.mesh.AwaitBlob(ctx)
	return context.Cause(ctx)
}
