package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"idrelay/eventstore"
	"idrelay/node/internal/holdings"
)

const (
	// Soon after a start, about spotBytes of blobs are checked, which is all of a small store. All are each week, and after a loss.
	firstCheck   = 2 * time.Second
	spotBytes    = 64 << 20
	checkSpacing = 7 * 24 * time.Hour
	// A check reads checkRate bytes a second, and looking a blob up counts as lookupBytes.
	checkRate   = 8 << 20
	lookupBytes = 16 << 10
	// Whether a whole check is due is asked after each checkRetry, and so never at a start.
	checkRetry = time.Hour
)

// eachBlob visits, in order, the hashes from one on that any event refers to.
func (g *Group) eachBlob(ctx context.Context, from []byte, visit func(ID) error) error {
	for ctx.Err() == nil {
		var next []byte
		err := g.log.View().Marked(mark(markBlob), from, func(e eventstore.Entry) bool {
			for _, ref := range e.Blobs {
				if hash := ref.Hash[:]; bytes.Compare(hash, from) >= 0 && (next == nil || bytes.Compare(hash, next) < 0) {
					next = hash
				}
			}
			return next == nil
		})
		if err != nil || next == nil {
			return err
		}
		if err := visit(ID(next)); err != nil {
			return err
		}
		from = slices.Concat(next, bytes.Repeat([]byte{0xff}, len(ID{})+1)) // past each event's key for that hash
	}
	return context.Cause(ctx)
}

// A check reads blobs slowly.
type check struct {
	*keeper
	ctx context.Context
	// It ends after limit bytes, if that is set.
	read, limit, unpaid int
	stop                context.CancelCauseFunc
	failed              bool
}

func (k *keeper) newCheck(limit int) *check {
	c := &check{keeper: k, limit: limit}
	c.ctx, c.stop = context.WithCancelCause(k.group.ctx)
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
func (c *check) visit(hash ID) error {
	c.pace(lookupBytes)
	if _, _, err := c.inspect(c.ctx, hash, c.pace); err != nil && c.ctx.Err() == nil && !c.failed {
		c.failed = true
		c.group.node.config.Logger.Warn("cannot check a stored file", "blob", hash, "error", err)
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

func (k *keeper) keepChecking() {
	g, ctx := k.group, k.group.ctx
	for view := g.log.View(); view.Cursor() == 0; view = g.log.View() { // a join that fails is to leave nothing
		select {
		case <-view.Replaced():
		case <-ctx.Done():
			return
		}
	}
	k.recall(ctx)
	if pause(ctx, firstCheck, nil); ctx.Err() == nil {
		k.spotCheck()
	}
	for ctx.Err() == nil {
		if pause(ctx, checkRetry, k.toCheck) { // damage seldom comes alone
			g.holdings.Change(func(s *holdings.State) { s.Checked = 0 })
		}
		state := g.holdings.State()
		if since := g.node.config.Now().Sub(time.UnixMilli(state.Checked)); since.Abs() >= checkSpacing || state.Next != nil {
			k.checkAll(state.Next)
		}
	}
}

// recall looks at the losses of the last run. They are no news, unless they were too many to remember.
func (k *keeper) recall(ctx context.Context) {
	losses := k.group.holdings.State().Losses
	for hash := range slices.Chunk(losses, len(ID{})) {
		_, _, _ = k.inspect(ctx, ID(hash), nil) // the next check makes up for a failure
	}
	if len(losses) > 0 && len(losses) < holdings.MaxLosses*len(ID{}) {
		select {
		case <-k.toCheck:
		default:
		}
	}
	k.recalled.Store(ctx.Err() == nil)
	k.saveLosses()
}

// spotCheck begins anywhere, so that each start sees other blobs of a large store.
func (k *keeper) spotCheck() {
	c, first := k.newCheck(spotBytes), ID{}
	defer c.stop(nil)
	_, _ = rand.Read(first[:])
	err := k.group.eachBlob(c.ctx, first[:], c.visit)
	if err == nil {
		err = k.group.eachBlob(c.ctx, nil, func(hash ID) error {
			if hash.Compare(first) >= 0 {
				return errEnough
			}
			return c.visit(hash)
		})
	}
	if err != nil && !errors.Is(err, errEnough) && k.group.ctx.Err() == nil {
		k.group.node.config.Logger.Warn("cannot check the stored files", "error", err)
	}
}

// checkAll goes on from where it was cut off.
func (k *keeper) checkAll(from []byte) {
	g, c, saved := k.group, k.newCheck(0), time.Now()
	defer c.stop(nil)
	k.mu.Lock()
	k.overflowed = false
	k.mu.Unlock()
	err := g.eachBlob(c.ctx, from, func(hash ID) error {
		if time.Since(saved) >= time.Minute {
			saved = time.Now()
			g.holdings.Change(func(s *holdings.State) { s.Next = hash[:] })
		}
		return c.visit(hash)
	})
	if err == nil {
		g.holdings.Change(func(s *holdings.State) { s.Checked, s.Next, s.Unrecorded = g.node.config.Now().UnixMilli(), nil, 0 })
	}
}
