package live

import (
	"context"
	"errors"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// Replay tells of an audited session's frames and checkpoints as a watch would have, until tell returns false.
// It calls fetch for each checkpoint first. A blob that is not here even then is a gap.
func (all *Sessions) Replay(ctx context.Context, header eventstore.Entry, fetch func(checkpoint *chain.Event), tell func(session.Update) bool) error {
	view := all.Log.View()
	r := replay{base: session.Update{Session: header.ID, Author: header.Author}, signed: session.Progress{Prev: header.ID}, tell: tell}
	err := marks.EachCheckpoint(view, header.Event, 0, func(e eventstore.Entry, c session.Checkpoint) bool {
		fetch(e.Event)
		salt, frames, err := all.Audits.Frames(e, &c)
		return ctx.Err() == nil && r.segment(e.ID, c, salt, frames, err)
	})
	over := r.ending != session.Continues || !marks.MayGoOn(view, header.Tenure, header.Circle)
	if err = errors.Join(err, context.Cause(ctx)); err == nil && over {
		u := r.update(session.End)
		u.Clean = r.ending == session.Closed && !r.faulty
		tell(u)
	}
	return err
}

// A replay checks that each checkpoint follows from the one before.
type replay struct {
	base   session.Update
	tell   func(session.Update) bool
	signed session.Progress
	ending session.Ending
	faulty bool
}

func (r *replay) update(kind session.UpdateType) session.Update {
	u := r.base
	u.Type = kind
	return u
}

// segment tells of one checkpoint, after its frames or else a gap. unread is why there are no frames.
func (r *replay) segment(id chain.ID, c session.Checkpoint, salt session.Salt, frames [][]byte, unread error) bool {
	u := r.update(session.Confirmation)
	u.Segment, u.Index, u.Count, u.Root = c.Segment, c.First, c.Count, c.Root
	if c.Segment < r.signed.Segment || r.ending != session.Continues {
		u.Type, r.faulty = session.Equivocation, true
		return r.tell(u)
	}
	u.Mismatch = !r.signed.Continues(&c) || errors.Is(unread, chain.ErrMalformed)
	r.signed, r.ending, r.faulty = c.After(id), c.Ending, r.faulty || u.Mismatch
	if c.Ending == session.Aborted {
		return true
	}
	if u.Verified = unread == nil && !u.Mismatch; u.Verified {
		u.Salt = salt
		frame := r.update(session.Frame)
		for i, payload := range frames {
			frame.Index, frame.Payload = c.First+uint64(i), payload
			r.tell(frame)
		}
	} else if c.Count > 0 {
		gap := r.update(session.Gap)
		gap.Index, gap.Count = c.First, c.Count
		r.tell(gap)
	}
	return r.tell(u)
}
