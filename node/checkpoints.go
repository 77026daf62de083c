package node

import (
	"cmp"
	"context"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/session"
)

// A sealer writes a session's checkpoints. It queues each behind the last, without waiting for the disk.
type sealer struct {
	*Session
	last   *eventstore.Pending
	keepMs int64
	// held releases the audit blobs whose checkpoints are not on disk yet.
	held []func()
}

func (s *Session) writeCheckpoints(header *eventstore.Pending) error {
	g, ctx := s.group, context.Background()
	w := &sealer{Session: s, last: header, keepMs: DefaultKeep.Milliseconds()}
	defer w.release()
	// A session that carries a channel's messages has no app to close it.
	carrier, ending := s.writer.Header().Kind != "", session.Aborted
	if carrier {
		ending = session.Closed
	}
	due, idle := time.NewTimer(time.Hour), time.NewTimer(channelIdle)
	defer due.Stop()
	defer idle.Stop()
	for closing, saved := g.ctx.Done(), header.Done(); ; {
		select {
		case <-s.writer.Due():
			idle.Reset(channelIdle)
		case <-due.C:
		case <-saved:
			if err := w.last.Wait(ctx); err != nil {
				return err
			}
			saved = nil
			w.release()
		case <-idle.C:
			if carrier {
				s.writer.Close(ending, g.node.config.Now())
			}
		case <-closing:
			s.writer.Close(ending, g.node.config.Now())
			closing = nil
		}
		s.writer.Tighten(g.limits())
		w.keepMs = cmp.Or(g.Channel(s.options.Channel).KeepMs, w.keepMs)
		now := g.node.config.Now()
		sealed, next := s.writer.Take(now)
		signal(s.taken)
		for _, segment := range sealed {
			if err := w.write(ctx, segment, now); err != nil {
				return err
			}
			if saved = w.last.Done(); segment.Ending != session.Continues {
				s.summary.Frames, s.summary.Checkpoints = segment.End(), segment.Segment+1
				return w.last.Wait(ctx)
			}
		}
		if !next.IsZero() {
			due.Reset(next.Sub(now))
		}
	}
}

func (w *sealer) release() {
	for _, release := range w.held {
		release()
	}
	w.held = nil
}

func (w *sealer) write(ctx context.Context, segment session.Sealed, now time.Time) error {
	c, log := segment.Checkpoint, w.group.log
	draft := chain.Draft{Kind: session.KindCheckpoint, Channel: w.options.Channel}
	extension := eventstore.Extension{Payload: func(prev ID) []byte {
		c.Session, c.Prev = w.id, prev
		return chain.Encode(&c)
	}}
	if segment.Audit != nil {
		ref, release, err := log.Blobs.Keep(segment.Audit)
		if err != nil {
			return err
		}
		w.group.audits.ledger.Charge(w.group.node.ID(), blob.Footprint(ref.Size))
		ref.Expires = now.UnixMilli() + w.keepMs
		draft.Blobs, w.held = segment.References(ref), append(w.held, release)
	}
	if w.writer.Header().Kind != "" {
		extension.Parts = c.Count
	}
	queued, err := log.WriteAfter(ctx, w.last, draft, extension)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.advanced)
	w.last, w.queued, w.segments, w.advanced = queued, queued, segment.Segment+1, make(chan struct{})
	return nil
}

// awaitSegment returns once a segment's checkpoint and audit blob are on disk.
func (s *Session) awaitSegment(ctx context.Context, segment uint64) error {
	for {
		ended := s.sealed.Err() != nil
		s.mu.Lock()
		queued, segments, advanced := s.queued, s.segments, s.advanced
		s.mu.Unlock()
		if segments > segment {
			return queued.Wait(ctx)
		} else if ended {
			return context.Cause(s.sealed)
		}
		select {
		case <-advanced:
		case <-s.sealed.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
