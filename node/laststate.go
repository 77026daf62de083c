package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/node/internal/live"
)

// LastState returns, as an UpdateState, the last that the writer of an audited session gave to
// SetState, checked against the checkpoint that signed it. Replay has any frames from its Index on.
//
// Whoever reads its channel can have it once the session has ended, and for as long as the frames are kept. The
// writer saves each state just after its checkpoint, and so has one while the session is open, and after a crash.
// The session is named as for Replay. The error is ErrNotFound if there is no state to give, or none yet.
func (g *Group) LastState(ctx context.Context, id string) (Update, error) {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	opened, err := g.auditedSession(id, "state")
	if err != nil {
		return Update{}, err
	}
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	state, err := g.sessions.LastState(opened, func(checkpoint *chain.Event) { g.audits.Fetch(fetcher, checkpoint) })
	switch short := opened.ID.Short(); {
	case err == nil:
		return updateNamer(g)(state), nil
	case errors.Is(err, live.ErrOpen):
		err = notFound("session %s has not ended, as far as this node knows; [Group.Watch] gives its latest state", short)
	case errors.Is(err, live.ErrNoState):
		err = notFound("session %s ended with no state; [Group.Replay for %s] gives its frames", short, short)
	case errors.Is(err, blob.ErrMissing):
		err = cmp.Or(context.Cause(ctx), notFound("the state of session %s has expired, or no member that is online has it", short))
	default:
		err = fmt.Errorf("the state of session %s: %w", short, err)
	}
	return Update{}, err
}
