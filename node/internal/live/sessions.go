package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

const (
	// maxSessions is how many one member may have open in a group.
	maxSessions = 64
	abortRetry  = 5 * time.Second
)

// Options describe a session. They are those of the Go API, with Channel spelt as it is to be written.
type Options struct {
	Channel  string
	Window   int
	Audit    bool
	MaxFrame int
}

// Open signs a session's header, and returns once that is on disk.
func (all *Sessions) Open(ctx context.Context, options Options) (*Session, error) {
	return all.open(ctx, options, "")
}

// open takes the kind of a live channel's messages, if the frames are to be those.
func (all *Sessions) open(ctx context.Context, options Options, kind string) (*Session, error) {
	release, err := all.turnToWrite(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if len(all.unsealed()) >= maxSessions {
		return nil, fmt.Errorf("this node has %d sessions open in the group; close one first", maxSessions)
	}
	writer, err := session.NewWriter(session.Options{Limits: all.limits(), Window: options.Window, Audited: options.Audit, Kind: kind, MaxFrame: options.MaxFrame})
	if err != nil {
		return nil, err
	}
	header, err := all.write(ctx, draft{kind: session.KindHeader, channel: options.Channel, payload: func(chain.ID) any { return writer.Header() }})
	if err == nil {
		err = header.Wait(context.WithoutCancel(ctx)) // or nobody would close it
	}
	if err != nil {
		return nil, err
	}
	s := newSession(all, header.Event.ID, options.Channel, writer)
	if !s.start(header) {
		return nil, eventstore.ErrClosed
	}
	return s, nil
}

// turnToWrite waits until this node may write, and is opening no other session.
func (all *Sessions) turnToWrite(ctx context.Context) (release func(), err error) {
	if err = all.Writable(ctx, needs); err == nil {
		err = all.opening.Acquire(ctx, 1)
	}
	return func() { all.opening.Release(1) }, err
}

// limits returns how often the group wants a checkpoint.
func (all *Sessions) limits() session.Limits {
	state := all.Log.View().State()
	return session.Limits{
		Frames:   state.Value(group.CheckpointFrames),
		Interval: time.Duration(state.Value(group.CheckpointInterval)) * time.Millisecond,
	}
}

func (all *Sessions) get(id chain.ID) *Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

func (all *Sessions) put(id chain.ID, s *Session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID[id] = s; s == nil {
		delete(all.byID, id)
	}
}

// unsealed returns this node's sessions that can still write a checkpoint.
func (all *Sessions) unsealed() []*Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(all.byID)), func(s *Session) bool { return s.sealed.Err() != nil })
}

// openHeaders returns the wanted headers of open sessions, up to maxSessions for each author.
func openHeaders(view *eventstore.View, wanted func(*chain.Event) bool) (headers []*chain.Event, err error) {
	each := map[chain.Key]int{}
	err = marks.EachOpenSession(view, func(header *chain.Event) {
		if wanted(header) && each[header.Author] < maxSessions {
			each[header.Author]++
			headers = append(headers, header)
		}
	})
	return headers, err
}

// AbortOrphans ends this node's sessions that a crash or a failed write left open, so that their
// watchers stop waiting. If the disk is full, it keeps trying until there is room.
func (all *Sessions) AbortOrphans() {
	defer all.dropEndedStates()
	for errors.Is(all.abortOrphans(all.ctx), eventstore.ErrDiskFull) {
		select {
		case <-time.After(abortRetry):
		case <-all.ctx.Done():
			return
		}
	}
}

func (all *Sessions) abortOrphans(ctx context.Context) error {
	orphans := func() ([]*chain.Event, error) {
		return openHeaders(all.Log.View(), func(e *chain.Event) bool {
			return e.Author == all.Self && !slices.ContainsFunc(all.unsealed(), func(s *Session) bool { return s.id == e.ID })
		})
	}
	if headers, err := orphans(); err != nil || len(headers) == 0 {
		return err
	}
	release, err := all.turnToWrite(ctx)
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

func (all *Sessions) abort(ctx context.Context, header *chain.Event) error {
	progress, err := marks.Progress(all.Log.View(), header)
	if err != nil {
		return err
	}
	now := all.Now().UnixMilli()
	last := session.Sealed{Checkpoint: progress.Abort(header.ID, now)}
	d := draft{kind: session.KindCheckpoint, channel: string(header.Channel), payload: func(chain.ID) any { return last.Checkpoint }}
	if state := all.Audits.SavedState(header.ID); state != nil {
		last.Carry(state)
		release, err := all.attach(&d, last, now+cmp.Or(all.KeepMs(d.channel), DefaultKeep.Milliseconds()))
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
