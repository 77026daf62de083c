package keeper

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/marks"
)

const (
	// Soon after a start, about sampleBytes of blobs are checked, which is all of a small store. All are each week, and after a loss.
	firstCheck   = 2 * time.Second
	sampleBytes  = 64 << 20
	checkSpacing = 7 * 24 * time.Hour
	// A check reads checkRate bytes a second, and looking a blob up counts as lookupBytes.
	checkRate   = 8 << 20
	lookupBytes = 16 << 10
	// Whether a whole check is due is asked after each checkRetry, and so never at a start.
	checkRetry = time.Hour
)

// errEnough ends a check of a sample.
var errEnough = errors.New("enough blobs have been checked")

// A check reads blobs slowly, so that the disk stays free for messages.
type check struct {
	*Keeper
	ctx context.Context
	// It ends after limit bytes, if that is set.
	read, limit, unpaid int
	stop                context.CancelCauseFunc
	failed              bool
}

func (k *Keeper) newCheck(ctx context.Context, limit int) *check {
	c := &check{Keeper: k, limit: limit}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	return c
}

func (c *check) pace(bytes int) {
	if c.read, c.unpaid = c.read+min(bytes, c.limit), c.unpaid+bytes; c.read > c.limit {
		c.stop(errEnough)
	} else if c.unpaid >= checkRate/8 {
		pause(c.ctx, time.Duration(c.unpaid)*time.Second/checkRate, nil)
		c.unpaid = 0
	}
}

// visit goes on past a blob that cannot be checked.
func (c *check) visit(hash chain.ID) error {
	c.pace(lookupBytes)
	if _, _, err := c.inspect(c.ctx, hash, c.pace); err != nil && c.ctx.Err() == nil && !c.failed {
		c.failed = true
		c.Logger.Warn("cannot check a stored file", "blob", hash, "error", err)
	}
	return context.Cause(c.ctx)
}

// pause reports whether it was woken.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) (woken bool) {
	select {
	case <-time.After(d):
	case <-wake:
		return true
	case <-ctx.Done():
	}
	return false
}

// KeepChecking reads the blobs in the background, until ctx ends.
func (k *Keeper) KeepChecking(ctx context.Context) {
	for view := k.Log.View(); view.Cursor() == 0; view = k.Log.View() { // a join that fails is to leave nothing
		select {
		case <-view.Replaced():
		case <-ctx.Done():
			return
		}
	}
	k.recall(ctx)
	if pause(ctx, firstCheck, nil); ctx.Err() == nil {
		k.checkSample(ctx)
	}
	for ctx.Err() == nil {
		if pause(ctx, checkRetry, k.toCheck) { // damage seldom comes alone
			k.Holdings.Change(func(s *holdings.State) { s.Checked = 0 })
		}
		state := k.Holdings.State()
		if since := k.Now().Sub(time.UnixMilli(state.Checked)); since.Abs() >= checkSpacing || state.Next != nil {
			k.checkAll(ctx, state.Next)
		}
	}
}

// recall looks at the losses of the last run. They are no news, unless they were too many to remember.
func (k *Keeper) recall(ctx context.Context) {
	losses := k.Holdings.State().Losses
	for hash := range slices.Chunk(losses, len(chain.ID{})) {
		_, _, _ = k.Inspect(ctx, chain.ID(hash)) // the next check makes up for a failure
	}
	if len(losses) > 0 && len(losses) < holdings.MaxLosses*len(chain.ID{}) {
		select {
		case <-k.toCheck:
		default:
		}
	}
	k.recalled.Store(ctx.Err() == nil)
	k.saveLosses()
}

// checkSample begins anywhere, so that each start sees other blobs of a large store.
func (k *Keeper) checkSample(ctx context.Context) {
	c, first := k.newCheck(ctx, sampleBytes), chain.ID{}
	defer c.stop(nil)
	_, _ = rand.Read(first[:])
	err := marks.EachBlob(c.ctx, k.Log.View, first[:], c.visit)
	if err == nil {
		err = marks.EachBlob(c.ctx, k.Log.View, nil, func(hash chain.ID) error {
			if hash.Compare(first) >= 0 {
				return errEnough
			}
			return c.visit(hash)
		})
	}
	if err != nil && !errors.Is(err, errEnough) && ctx.Err() == nil {
		k.Logger.Warn("cannot check the stored files", "error", err)
	}
}

// checkAll goes on from where it was interrupted.
func (k *Keeper) checkAll(ctx context.Context, from []byte) {
	c, saved := k.newCheck(ctx, 0), time.Now()
	defer c.stop(nil)
	k.mu.Lock()
	k.overflowed = false
	k.mu.Unlock()
	err := marks.EachBlob(c.ctx, k.Log.View, from, func(hash chain.ID) error {
		if time.Since(saved) >= time.Minute {
			saved = time.Now()
			k.Holdings.Change(func(s *holdings.State) { s.Next = hash[:] })
		}
		return c.visit(hash)
	})
	if err == nil {
		k.Holdings.Change(func(s *holdings.State) { s.Checked, s.Next, s.Unrecorded = k.Now().UnixMilli(), nil, 0 })
	}
}
