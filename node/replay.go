package node

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/session"
)

// Replay gives an audited session's frames and checkpoints as Watch did, checking
// each blob against its checkpoint and fetching those that this node lacks. What
// has expired, or nobody online has, is a gap. The session is named by its ID,
// or a unique prefix of it. An error is the last item.
func (g *Group) Replay(ctx context.Context, id string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		stopped := false
		err := g.replay(ctx, id, func(u Update) bool {
			stopped = stopped || !yield(u, nil)
			return !stopped
		})
		if err != nil && !stopped {
			yield(Update{}, err)
		}
	}
}

func (g *Group) replay(ctx context.Context, id string, tell func(Update) bool) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	view := g.log.View()
	opened, err := findMarked(view, markSession, "session", id)
	if err != nil {
		return err
	}
	if header, err := session.ParseHeader(opened); err != nil || !header.Audited {
		return fmt.Errorf("session %s kept no frames, only checkpoints; open one with `idrelay live send --audit`", opened.ID.Short())
	}
	fetcher := g.mesh.NewFetcher(ctx)
	defer fetcher.Close()
	r := replay{base: Update{Session: opened.ID, Author: opened.Author}, signed: session.Progress{Prev: opened.ID}, tell: tell}
	err = eachCheckpoint(view, opened, 0, func(e *chain.Event, c session.Checkpoint) bool {
		if ref, ok := auditOf(e); ok && !expired(ref, g.node.config.Now()) && ref.Size <= session.MaxAudit {
			_ = fetcher.Fetch(ref, g.mesh.Sources(e.Author, true), func(uint64) {}) // failing that, it is a gap
		}
		salt, frames, err := g.framesOf(e, &c)
		return ctx.Err() == nil && r.segment(e.ID, c, salt, frames, err)
	})
	if err = errors.Join(err, context.Cause(ctx)); err == nil && (r.ending != session.Continues || !stillOpen(view, opened)) {
		u := r.update(UpdateClosed)
		u.Clean = r.ending == session.Closed && !r.faulty
		tell(u)
	}
	return err
}

// framesOf is openAudit for large frames too.
func (g *Group) framesOf(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	ref, large := session.LargeAudit(e)
	if !large {
		return g.openAudit(e, c)
	}
	content, err := g.readAudit(ref)
	if err != nil {
		return session.Salt{}, nil, err
	}
	return session.OpenLargeAudit(content, c)
}

func stillOpen(view *eventstore.View, header *chain.Event) bool {
	return view.State().Tenure(header.Tenure).Current()
}

type replay struct {
	base   Update
	tell   func(Update) bool
	signed session.Progress
	ending session.Ending
	faulty bool
}

func (r *replay) update(kind session.UpdateType) Update {
	u := r.base
	u.Type = kind
	return u
}

func (r *replay) segment(id ID, c session.Checkpoint, salt session.Salt, frames [][]byte, unread error) bool {
	u := r.update(UpdateCheckpoint)
	u.Segment, u.Index, u.Count, u.Root = c.Segment, c.First, c.Count, c.Root
	if c.Segment < r.signed.Segment || r.ending != session.Continues {
		u.Type, r.faulty = UpdateEquivocation, true
		return r.tell(u)
	}
	u.Mismatch = !r.signed.Continues(&c) || errors.Is(unread, chain.ErrMalformed)
	r.signed, r.ending, r.faulty = c.After(id), c.Ending, r.faulty || u.Mismatch
	if c.Ending == session.Aborted {
		return true
	}
	if u.Verified = unread == nil && !u.Mismatch; u.Verified {
		u.Salt = salt
		frame := r.update(UpdateFrame)
		for i, payload := range frames {
			frame.Index, frame.Payload = c.First+uint64(i), payload
			r.tell(frame)
		}
	} else if c.Count > 0 {
		gap := r.update(UpdateGap)
		gap.Index, gap.Count = c.First, c.Count
		r.tell(gap)
	}
	return r.tell(u)
}
