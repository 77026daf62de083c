package live

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

const (
	// channelIdle is how long a live channel's session stays open with nothing to send.
	channelIdle   = time.Minute
	channelWindow = 4 << 20
)

// channels holds the sessions that this node has opened by itself, for its messages on live channels.
type channels struct {
	lock *semaphore.Weighted
	open map[topic]*Session
}

// A topic has a session of its own, since a header names one room and one kind.
type topic struct {
	room rooms.Room
	kind string
}

// A Sent is a live channel's message that has gone out, and may not be on disk yet.
type Sent struct {
	session *Session
	at      session.Position
}

// Send makes a message the next frame of its topic's session, which it opens if there is none.
func (all *Sessions) Send(ctx context.Context, room rooms.Room, kind string, payload []byte) (Sent, error) {
	c, key := &all.channels, topic{room, kind}
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return Sent{}, err
	}
	defer c.lock.Release(1)
	if s := c.open[key]; s != nil {
		if at, err := s.Write(payload); err == nil {
			return Sent{s, at}, nil
		}
	}
	for other, s := range c.open {
		if len(c.open) >= maxSessions/2 || s.sealed.Err() != nil { // the other half is for apps
			_, _ = s.End(session.Closed) // its own messages' senders hear of a failure
			delete(c.open, other)
		}
	}
	s, err := all.open(ctx, Options{Room: room, Audit: true, Window: channelWindow}, kind)
	if err != nil {
		return Sent{}, err
	}
	c.open[key] = s
	at, err := s.Write(payload)
	return Sent{s, at}, err
}

// Wait returns once the message's checkpoint and audit blob are on disk. Its ID and its frame's index are good even with an error.
func (m Sent) Wait(ctx context.Context) (id chain.ID, frame uint64, err error) {
	return marks.MessageID(m.session.id, m.at.Index), m.at.Index, m.session.awaitSegment(ctx, m.at.Segment)
}
