package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

// A Session is the writing end of one.
type Session struct {
	all    *Sessions
	id     chain.ID
	room   rooms.Room
	writer *session.Writer

	// taken rings when sealed segments have been taken from the writer, which makes room for more.
	taken    bell.Bell
	watchers *semaphore.Weighted
	// sealed ends when no more checkpoints will be written, and served when no more frames will be sent.
	sealed, served context.Context
	summary        Summary

	mu       sync.Mutex
	watching map[chain.Key]int
	failure  error
	// queued is the latest checkpoint given to the store, and segments how many there have been. advanced is closed at the next.
	queued   *eventstore.Pending
	segments uint64
	advanced chan struct{}
}

// A Summary is what a closed session came to.
type Summary struct {
	Session             chain.ID
	Frames, Checkpoints uint64
}

func newSession(all *Sessions, id chain.ID, room rooms.Room, writer *session.Writer) *Session {
	return &Session{
		all: all, id: id, room: room, writer: writer,
		taken: bell.New(), watchers: semaphore.NewWeighted(maxWatchers), summary: Summary{Session: id},
		watching: map[chain.Key]int{}, advanced: make(chan struct{}),
	}
}

// start runs the session's one goroutine, which writes its checkpoints and then lingers.
func (s *Session) start(header *eventstore.Pending) bool {
	sealed, endSealing := context.WithCancelCause(context.Background())
	served, endServing := context.WithCancel(context.Background())
	s.sealed, s.served = sealed, served
	s.all.put(s.id, s)
	end := func() {
		endSealing(eventstore.ErrClosed)
		s.all.put(s.id, nil)
		endServing()
	}
	started := s.all.Spawn(func() {
		defer end()
		err := s.writeCheckpoints(header)
		s.writer.Close(session.Aborted, s.all.Now())
		s.mu.Lock()
		err = cmp.Or(s.failure, err)
		s.mu.Unlock()
		if endSealing(cmp.Or(err, session.ErrClosed)); err != nil {
			s.all.orphaned.Ring()
			return
		}
		s.linger()
	})
	if !started {
		end()
	}
	return started
}

// fail aborts the session, and has its writer told why.
func (s *Session) fail(why error) {
	s.mu.Lock()
	s.failure = why
	s.mu.Unlock()
	s.writer.Close(session.Aborted, s.all.Now())
}

// ID returns the ID of the session's header.
func (s *Session) ID() chain.ID { return s.id }

// Write sends a frame, and returns its place in the session.
func (s *Session) Write(frame []byte) (session.Position, error) {
	for {
		at, err := s.writer.Write(frame, s.all.Now())
		if err == nil {
			return at, nil
		}
		if err = s.overcome(err); err != nil {
			return at, err
		}
	}
}

// SetState seals the frames so far together with the state after them.
func (s *Session) SetState(state []byte) error {
	state = slices.Clone(state)
	for {
		err := s.writer.SetState(state, s.all.Now())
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

// End closes or aborts the session, and returns once its last checkpoint is on disk.
func (s *Session) End(ending session.Ending) (Summary, error) {
	s.writer.Close(ending, s.all.Now())
	<-s.sealed.Done()
	if err := context.Cause(s.sealed); !errors.Is(err, session.ErrClosed) {
		return Summary{}, err
	}
	return s.summary, nil
}
