package node

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/node/internal/quota"
)

// ErrQuota means that the person stores as much as the group's PersonQuota allows.
var ErrQuota = errors.New("over the group's person-quota")

func errQuota(used, limit uint64) error {
	return fmt.Errorf("%w: one person may store %s, and you store %s; make room with [Group.Delete], or ask an admin to raise it with [Group.Set]",
		ErrQuota, humanize.IBytes(limit), humanize.IBytes(used))
}

// quotaOf returns 0 if there is no limit.
func quotaOf(state *group.State) uint64 {
	if state.Rules() != group.Encrypted {
		return 0
	}
	return state.Value(group.PersonQuota)
}

// admitToQuota charges a draft that is about to be written, or refuses it.
func (g *Group) admitToQuota(ctx context.Context, d chain.Draft) error {
	limit := quotaOf(g.state())
	if limit == 0 || !seal.Sealable(d.Kind) {
		return nil
	}
	used, fits, err := g.meter.Charge(ctx, quota.Cost(uint64(len(d.Payload)), d.Blobs), limit)
	if err == nil && !fits {
		err = errQuota(used, limit)
	}
	return err
}

// withinQuota returns content that fails as soon as it is more than the person has room for.
func (g *Group) withinQuota(ctx context.Context, content io.Reader) (io.Reader, error) {
	limit := quotaOf(g.state())
	if limit == 0 {
		return content, nil
	}
	used, err := g.meter.Used(ctx)
	return &boundedReader{content, limit - min(used, limit), errQuota(used, limit)}, err
}

type boundedReader struct {
	io.Reader
	left    uint64
	refusal error
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if uint64(n) > r.left {
		return 0, r.refusal
	}
	r.left -= uint64(n)
	return n, err
}
