package node

import (
	"context"
	"errors"
	"io"

	"idrelay/node/internal/home"
	"idrelay/node/internal/marks"
)

// Backup writes the whole home to w, and returns the number of bytes. It holds
// all that was on disk when Backup was called, and the node goes on working
// meanwhile. It holds the key too, unencrypted, so keep it as secret as that.
func (n *Node) Backup(ctx context.Context, w io.Writer) (bytes uint64, err error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	// What has expired must not live on in the backup.
	if _, err := n.Compact(ctx); err != nil && ctx.Err() == nil {
		n.config.Logger.Warn("compaction before a backup failed", "error", err)
	}
	if err := context.Cause(n.ctx); err != nil {
		return 0, err
	}
	return n.home.Backup(ctx, n.store, w)
}

// Restore fills dir, which must be new or empty, from what Backup wrote, and
// returns the ID of the node that Open will then start there. If it fails, as it
// does for a backup that is damaged or cut off, it leaves nothing behind.
func Restore(ctx context.Context, dir string, backup io.Reader) (MemberID, error) {
	if dir == "" {
		return MemberID{}, errors.New("a directory to restore into is required")
	}
	return home.Restore(ctx, dir, backup, marks.Options())
}
