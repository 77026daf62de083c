package live

import (
	"cmp"
	"context"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/session"
)

// DefaultKeep is how long audit blobs are kept unless a channel says otherwise.
const DefaultKeep = 90 * 24 * time.Hour

// A sealer writes a session's checkpoints. It queues each behind the last, without waiting for the disk.
type sealer struct {
	*Session
	last   *eventstore.Pending
	keepMs int64
	// held releases the audit blobs whose checkpoints are not on disk yet.
	held []func()
}

// writeCheckpoints returns once the last one is on disk, or one has failed.
func (s *Session) writeCheckpoints(header *eventstore.Pending) error {
	ctx := context.Background()
	w := &sealer{Session: s, last: header, keepMs: DefaultKeep.Milliseconds()}
	defer w.release()
	// A session that holds a channel's messages has no app to close it.
	forChannel, ending := s.writer.Header().Kind != "", session.Aborted
	if forChannel {
		ending = session.Closed
	}
	due, idle := time.NewTimer(time.Hour), time.NewTimer(channelIdle)
	defer due.Stop()
	defer idle.Stop()
	for closing, saved := s.all.ctx.Done(), header.Done(); ; {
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
			if forChannel {
				s.writer.Close(ending, s.all.Now())
			}
		case <-closing:
			s.writer.Close(ending, s.all.Now())
			closing = nil
		}
		s.writer.Tighten(s.all.limits())
		w.keepMs = cmp.Or(s.all.KeepMs(s.room), w.keepMs)
		now := s.all.Now()
		sealed, next := s.writer.Take(now)
		s.taken.Ring()
		for _, segment := range sealed {
			if err := w.write(ctx, segment, now); err != nil {
				return err
			}
			if err := w.saveState(ctx, segment); err != nil {
				return err
			}
			if saved = w.last.Done(); segment.Ending != session.Continues {
				s.summary.Frames, s.summary.Checkpoints = segment.End(), segment.Segment+1
				return nil
			}
		}
		if !next.IsZero() {
			due.Reset(next.Sub(now))
		}
	}
}

// saveState brings the saved state up to date with a checkpoint, once that is on disk. It always waits for the last one.
func (w *sealer) saveState(ctx context.Context, segment session.Sealed) error {
	if segment.Save == nil && segment.Ending == session.Continues {
		return nil
	}
	if err := w.last.Wait(ctx); err != nil {
		return err
	}
	if segment.Save != nil {
		return w.all.Audits.SaveState(w.id, segment.Save)
	}
	w.all.Audits.DropState(w.id)
	return nil
}

// attach stores a segment's blob and has a draft refer to it. The blob is held until release.
func (all *Sessions) attach(d *draft, segment session.Sealed, expiresMs int64) (release func(), err error) {
	ref, key, release, err := all.Audits.Keep(segment.Audit)
	if err != nil {
		return nil, err
	}
	ref.Expires = expiresMs
	d.blobs = segment.References(ref)
	d.blobKeys = append(make([][32]byte, len(d.blobs)-1), key)
	return release, nil
}

func (w *sealer) release() {
	for _, release := range w.held {
		release()
	}
	w.held = nil
}

func (w *sealer) write(ctx context.Context, segment session.Sealed, now time.Time) error {
	c := segment.Checkpoint
	d := draft{kind: session.KindCheckpoint, room: w.room, after: w.last, payload: func(prev chain.ID) any {
		c.Session, c.Prev = w.id, prev
		return &c
	}}
	if segment.Audit != nil {
		release, err := w.all.attach(&d, segment, now.UnixMilli()+w.keepMs)
		if err != nil {
			return err
		}
		w.held = append(w.held, release)
	}
	if w.writer.Header().Kind != "" {
		d.messages = c.Count
	}
	queued, err := w.all.write(ctx, d)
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
