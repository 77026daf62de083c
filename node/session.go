package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/session"
)

// The limits of a live session, in bytes.
const (
	// MaxFrame is the largest frame unless SessionOptions.MaxFrame says otherwise, and MaxLargeFrame the most that it can say.
	MaxFrame      = session.MaxFrame
	MaxLargeFrame = session.MaxLargeFrame
	MaxState      = session.MaxState
)

const (
	// lingerTime is how long a closed session is still served to watchers that are behind.
	lingerTime  = 20 * time.Second
	maxWatchers = 4096
	// watchersEach is low because each stream may hold a copy of the state.
	watchersEach = 8
)

// SessionOptions describe a live session. The zero value is valid.
type SessionOptions struct {
	Channel string
	// Window is how many bytes of recent frames to keep for watchers that are
	// behind or resuming. The default is 64 MiB.
	Window int
	// Audit keeps the frames, in a blob for each checkpoint, so that Replay can
	// give them later. All members fetch these, and keep them for 90 days, or as long as a live channel says.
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
	group   *Group
	id      ID
	options SessionOptions
	writer  *session.Writer

	taken    chan struct{}
	watchers *semaphore.Weighted
	// sealed ends when no more checkpoints will be written, and served when no more frames will be sent.
	sealed, served context.Context
	summary        SessionSummary

	mu       sync.Mutex
	watching map[MemberID]int
	// queued is the latest checkpoint given to the store, and segments how many there have been.
	queued   *eventstore.Pending
	segments uint64
	advanced chan struct{}
}

// A SessionSummary is what a closed session came to.
type SessionSummary struct {
	Session     ID     `json:"session"`
	Frames      uint64 `json:"frames"`
	Checkpoints uint64 `json:"checkpoints"`
}

func (g *Group) limits() session.Limits {
	state := g.state()
	return session.Limits{
		Frames:   state.Value(group.CheckpointFrames),
		Interval: time.Duration(state.Value(group.CheckpointInterval)) * time.Millisecond,
	}
}

// OpenSession signs a session's header. Several members, and one member several
// times, can each write a session on one channel. Closing the node aborts it.
func (g *Group) OpenSession(ctx context.Context, options SessionOptions) (*Session, error) {
	return g.openSession(ctx, options, "")
}

// openSession opens one that carries a live channel's messages, if kind is set.
func (g *Group) openSession(ctx context.Context, options SessionOptions, kind string) (*Session, error) {
	options.Channel = g.spelling(cmp.Or(options.Channel, DefaultChannel))
	if err := g.writable(ctx); err != nil {
		return nil, err
	}
	if err := g.sessions.opening.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.sessions.opening.Release(1)
	if len(g.sessions.open()) >= maxSessions {
		return nil, fmt.Errorf("this node has %d sessions open in the group; close one first", maxSessions)
	}
	writer, err := session.NewWriter(session.Options{Limits: g.limits(), Window: options.Window, Audited: options.Audit, Kind: kind, MaxFrame: options.MaxFrame})
	if err != nil {
		return nil, err
	}
	header, err := g.log.Write(ctx, chain.Draft{Kind: session.KindHeader, Channel: options.Channel, Payload: chain.Encode(writer.Header())})
	if err == nil {
		err = header.Wait(context.WithoutCancel(ctx)) // or nobody would close it
	}
	if err != nil {
		return nil, err
	}
	s := &Session{
		group: g, id: header.Event.ID, options: options, writer: writer,
		taken: make(chan struct{}, 1), watchers: semaphore.NewWeighted(maxWatchers), summary: SessionSummary{Session: header.Event.ID},
		watching: map[MemberID]int{}, advanced: make(chan struct{}),
	}
	if !s.start(header) {
		return nil, ErrClosed
	}
	return s, nil
}

func (s *Session) start(header *eventstore.Pending) bool {
	g := s.group
	sealed, endSealing := context.WithCancelCause(context.Background())
	served, endServing := context.WithCancel(context.Background())
	s.sealed, s.served = sealed, served
	g.sessions.put(s.id, s)
	end := func() {
		endSealing(ErrClosed)
		g.sessions.put(s.id, nil)
		endServing()
	}
	started := g.spawn(func() {
		defer end()
		err := s.writeCheckpoints(header)
		s.writer.Close(session.Aborted, g.node.config.Now())
		if endSealing(cmp.Or(err, session.ErrClosed)); err != nil {
			g.spawn(g.closeOrphans)
			return
		}
		s.linger()
	})
	if !started {
		end()
	}
	return started
}

// seat makes room for one more of a member's streams.
func (s *Session) seat(member MemberID) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watching[member] >= watchersEach || !s.watchers.TryAcquire(1) {
		return nil, errors.New("too many watchers")
	}
	s.watching[member]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watching[member]--
		s.watchers.Release(1)
	}, nil
}

// linger serves a closed session a while longer. If the node is closing, that
// is only until its watchers have the rest.
func (s *Session) linger() {
	select {
	case <-time.After(lingerTime):
	case <-s.group.ctx.Done():
		ctx, cancel := context.WithTimeout(context.Background(), handOverTime)
		defer cancel()
		_ = s.watchers.Acquire(ctx, maxWatchers)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ID returns the ID of the session's header.
func (s *Session) ID() ID { return s.id }

// Write sends a frame. It copies the frame, and waits for no watcher. A frame
// over the session's MaxFrame is refused with ErrTooLarge, and the session goes on.
func (s *Session) Write(frame []byte) error {
	_, err := s.write(frame)
	return err
}

func (s *Session) write(frame []byte) (session.Position, error) {
	for {
		at, err := s.writer.Write(frame, s.group.node.config.Now())
		if err == nil {
			return at, nil
		}
		if err = s.overcome(err); err != nil {
			return at, err
		}
	}
}

// SetState seals the frames so far together with the app's state after them.
// A late watcher gets the latest state, then the frames since.
func (s *Session) SetState(state []byte) error {
	state = slices.Clone(state)
	for {
		err := s.writer.SetState(state, s.group.node.config.Now())
		if err == nil {
			return nil
		}
		if err = s.overcome(err); err != nil {
			return err
		}
	}
}

// overcome waits out a backlog, which only a disk that has all but stopped can
// cause, and explains any other error.
func (s *Session) overcome(err error) error {
	var room <-chan struct{}
	if errors.Is(err, session.ErrBacklog) {
		room = s.taken
	} else if !errors.Is(err, session.ErrClosed) {
		return err
	}
	select {
	case <-room:
		return nil
	case <-s.sealed.Done():
		return context.Cause(s.sealed)
	}
}

// Close ends the session, and returns once its last checkpoint is on disk.
func (s *Session) Close() (SessionSummary, error) { return s.end(session.Closed) }

// Abort is Close for a session that was cut short. Watchers report it as not clean.
func (s *Session) Abort() (SessionSummary, error) { return s.end(session.Aborted) }

func (s *Session) end(ending session.Ending) (SessionSummary, error) {
	s.writer.Close(ending, s.group.node.config.Now())
	<-s.sealed.Done()
	if err := context.Cause(s.sealed); !errors.Is(err, session.ErrClosed) {
		return SessionSummary{}, err
	}
	return s.summary, nil
}
