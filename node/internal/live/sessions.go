package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

// maxSessions is how many one member may have open in a group.
const maxSessions = 64

// Options describe a session. They are those of the Go API, with the room that its Channel stands for.
type Options struct {
	Room     rooms.Room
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
	release, err := all.turnToWrite(ctx, needs(options.Room))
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
	header, err := all.write(ctx, draft{kind: session.KindHeader, room: options.Room, payload: func(chain.ID) any { return writer.Header() }})
	if err == nil {
		err = header.Wait(context.WithoutCancel(ctx)) // or nobody would close it
	}
	if err != nil {
		return nil, err
	}
	s := newSession(all, header.Event.ID, options.Room, writer)
	if !s.start(header) {
		return nil, eventstore.ErrClosed
	}
	return s, nil
}

// turnToWrite waits until this node may write, and is opening no other session.
func (all *Sessions) turnToWrite(ctx context.Context, needs group.Capability) (release func(), err error) {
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
func openHeaders(view *eventstore.View, wanted func(eventstore.Entry) bool) (headers []eventstore.Entry, err error) {
	each := map[chain.Key]int{}
	err = marks.EachOpenSession(view, func(header eventstore.Entry) {
		if wanted(header) && each[header.Author] < maxSessions {
			each[header.Author]++
			headers = append(headers, header)
		}
	})
	return headers, err
}
