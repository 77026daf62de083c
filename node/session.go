package node

import (
	"context"

	"idrelay/chain/group"
	"idrelay/node/internal/live"
	"idrelay/session"
)

// The limits of a live session, in bytes.
const (
	// MaxFrame is the largest frame unless SessionOptions.MaxFrame says otherwise, and MaxLargeFrame the most that it can say.
	MaxFrame      = session.MaxFrame
	MaxLargeFrame = session.MaxLargeFrame
	MaxState      = session.MaxState
)

// SessionOptions describe a live session. The zero value is valid.
type SessionOptions struct {
	// Channel is an address, as for Message. Only those who read there can watch or replay the session.
	Channel string
	// Window is how many bytes of recent frames to keep for watchers that are
	// behind or resuming. The default is 64 MiB.
	Window int
	// Audit keeps the frames, in a blob for each checkpoint, so that Replay can
	// give them later, and the last state for LastState. All members fetch these,
	// and keep them for 90 days, or as long as a live channel says.
	Audit bool
	// MaxFrame is the largest frame that Write takes, up to MaxLargeFrame. The default is
	// the constant MaxFrame. A frame over that constant gets a checkpoint of its own, and is a gap
	// for a watcher whose release cannot take it. The window then holds at least four of the largest.
	MaxFrame int
}

// A Session is the writing end of a live session. Its frames reach those who
// are watching, at once, and are never queued for anyone else. Only its header
// and its checkpoints enter the history.
type Session struct {
	live *live.Session
}

// A SessionSummary is what a closed session came to.
type SessionSummary struct {
	Session     ID     `json:"session"`
	Frames      uint64 `json:"frames"`
	Checkpoints uint64 `json:"checkpoints"`
}

// OpenSession signs a session's header. Several members, and one member several
// times, can each write a session on one channel. Closing the node aborts it,
// and it fails with ErrNotAllowed when this person is out of its private channel.
func (g *Group) OpenSession(ctx context.Context, options SessionOptions) (*Session, error) {
	if err := g.writable(ctx, group.Read); err != nil {
		return nil, err
	}
	room, err := g.destination(ctx, options.Channel)
	if err != nil {
		return nil, err
	}
	s, err := g.sessions.Open(ctx, live.Options{Room: room, Window: options.Window, Audit: options.Audit, MaxFrame: options.MaxFrame})
	if err != nil {
		return nil, err
	}
	return &Session{s}, nil
}

// ID returns the ID of the session's header.
func (s *Session) ID() ID { return s.live.ID() }

// Write sends a frame. It copies the frame, and waits for no watcher. A frame
// over the session's MaxFrame is refused with ErrTooLarge, and the session goes on.
func (s *Session) Write(frame []byte) error {
	_, err := s.live.Write(frame)
	return err
}

// SetState seals the frames so far together with the app's state after them.
// A late watcher gets the latest state, then the frames since. In an audited
// session the last state is kept, for [Group.LastState].
func (s *Session) SetState(state []byte) error { return s.live.SetState(state) }

// Close ends the session, and returns once its last checkpoint is on disk.
func (s *Session) Close() (SessionSummary, error) { return s.end(session.Closed) }

// Abort is Close for a session that was cut short. Watchers report it as not clean.
func (s *Session) Abort() (SessionSummary, error) { return s.end(session.Aborted) }

func (s *Session) end(ending session.Ending) (SessionSummary, error) {
	summary, err := s.live.End(ending)
	return SessionSummary(summary), err
}
