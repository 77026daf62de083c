package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

const abortRetry = 5 * time.Second

// KeepAborting ends this node's sessions that a crash or a failed write left open, so that their watchers stop
// waiting. If the disk is full, it keeps trying until there is room. It returns when the sessions' context ends.
//
// It also ends the sessions of a room that this node no longer reads. Nothing more can be signed there, so they are aborted if it is let back in.
func (all *Sessions) KeepAborting() {
	var retry <-chan time.Time
	var asOf *people.State
	for due := true; all.ctx.Err() == nil; {
		changed, now := all.Mesh.Changed(), all.Log.View().State().People()
		if now != nil {
			all.endExcluded()
		}
		if due || now != asOf {
			if due, asOf, retry = false, now, nil; errors.Is(all.abortOrphans(all.ctx), eventstore.ErrDiskFull) {
				retry = time.After(abortRetry)
			}
			all.dropEndedStates()
		}
		select {
		case <-changed:
		case <-all.orphaned:
			due = true
		case <-retry:
			due = true
		case <-all.ctx.Done():
		}
	}
}

func (all *Sessions) endExcluded() {
	for _, s := range all.unsealed() {
		if err := all.Allowed(needs(s.room)); err != nil {
			s.fail(err)
		}
	}
}

func (all *Sessions) abortOrphans(ctx context.Context) error {
	orphans := func() ([]eventstore.Entry, error) {
		return openHeaders(all.Log.View(), func(e eventstore.Entry) bool {
			return e.Author == all.Self && !slices.ContainsFunc(all.unsealed(), func(s *Session) bool { return s.id == e.ID })
		})
	}
	if headers, err := orphans(); err != nil || len(headers) == 0 {
		return err
	}
	release, err := all.turnToWrite(ctx, group.Read)
	if err != nil {
		return err
	}
	defer release()
	headers, err := orphans() // again, since one that was just being opened has looked like an orphan
	for _, header := range headers {
		if err := all.abort(ctx, header); err != nil {
			return err
		}
	}
	return err
}

func (all *Sessions) abort(ctx context.Context, header eventstore.Entry) error {
	progress, err := marks.Progress(all.Log.View(), header.Event)
	if err != nil {
		return err
	}
	now := all.Now().UnixMilli()
	last := session.Sealed{Checkpoint: progress.Abort(header.ID, now)}
	d := draft{kind: session.KindCheckpoint, room: rooms.Of(header), payload: func(chain.ID) any { return last.Checkpoint }}
	if state := all.Audits.SavedState(header.ID); state != nil {
		last.Carry(state)
		release, err := all.attach(&d, last, now+cmp.Or(all.KeepMs(d.room), DefaultKeep.Milliseconds()))
		if err != nil {
			return err
		}
		defer release()
	}
	queued, err := all.write(ctx, d)
	if err != nil {
		return err
	}
	return queued.Wait(ctx)
}
