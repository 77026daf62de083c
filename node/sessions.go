package node

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay"
	"idrelay/session"
)

const (
	serviceSession = "session"
	// maxSessions is how many one member may have open in a group.
	maxSessions = 64
	sessionBeat = time.Second
	sendStall   = 30 * time.Second
)

// sessions holds the sessions that this node writes in one group, and those just closed.
type sessions struct {
	// opening is held from before a header is published until its session can be served.
	opening *semaphore.Weighted

	mu   sync.Mutex
	byID map[ID]*Session
}

func (s *sessions) get(id ID) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id]
}

func (s *sessions) put(id ID, live *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[id] = live; live == nil {
		delete(s.byID, id)
	}
}

func (s *sessions) open() []*Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.byID)), func(live *Session) bool { return live.sealed.Err() != nil })
}

func (g *Group) serveSession(stream *relay.Stream) error {
	stream.SetIdleTimeout(watchSilence)
	greeting, err := session.ReadGreeting(stream)
	if err != nil {
		return err
	}
	stream.SetWriteTimeout(sendStall)
	s := g.sessions.get(greeting.Session)
	if s == nil && g.sessions.opening.Acquire(g.ctx, 1) == nil {
		s = g.sessions.get(greeting.Session)
		g.sessions.opening.Release(1)
	}
	if s == nil {
		return session.Refuse(stream)
	}
	leave, err := s.seat(stream.Peer)
	if err != nil {
		g.node.dropped("too_many_watchers")
		return err
	}
	defer leave()
	defer context.AfterFunc(s.served, stream.Abort)()
	beat := time.NewTicker(sessionBeat)
	defer beat.Stop()
	return s.writer.Serve(stream, greeting, session.Parties{Writer: g.node.ID(), Watcher: stream.Peer}, beat.C)
}

// progressOf returns how far a session's checkpoints have come in a view.
func progressOf(view *eventstore.View, header *chain.Event) (session.Progress, error) {
	last, err := view.LastMarked(mark(markCheckpoint, header.ID, header.Tenure))
	if errors.Is(err, eventstore.ErrNotFound) {
		return session.Progress{Prev: header.ID}, nil
	}
	if err != nil {
		return session.Progress{}, err
	}
	c, err := session.ParseCheckpoint(last.Event)
	return c.After(last.ID), err
}

// eachCheckpoint visits a session's counted checkpoints from one segment on, until visit returns false.
func eachCheckpoint(view *eventstore.View, header *chain.Event, from uint64, visit func(*chain.Event, session.Checkpoint) bool) error {
	return view.Marked(mark(markCheckpoint, header.ID, header.Tenure), number(from), func(entry eventstore.Entry) bool {
		c, err := session.ParseCheckpoint(entry.Event)
		return err != nil || entry.Retracted || visit(entry.Event, c)
	})
}

// openSessions returns the counted headers that have no last checkpoint.
func openSessions(view *eventstore.View, wanted func(*chain.Event) bool) (headers []*chain.Event, err error) {
	each := map[MemberID]int{}
	err = view.Marked(mark(markOpenSession), nil, func(entry eventstore.Entry) bool {
		if t := view.State().Tenure(entry.Tenure); t.Current() && wanted(entry.Event) && each[entry.Author] < maxSessions {
			each[entry.Author]++
			headers = append(headers, entry.Event)
		}
		return true
	})
	return headers, err
}

// abortSessions closes this node's sessions that a crash left open.
func (g *Group) abortSessions(ctx context.Context) error {
	orphans := func() ([]*chain.Event, error) {
		return openSessions(g.log.View(), func(e *chain.Event) bool {
			return e.Author == g.node.ID() && !slices.ContainsFunc(g.sessions.open(), func(s *Session) bool { return s.id == e.ID })
		})
	}
	if headers, err := orphans(); err != nil || len(headers) == 0 {
		return err
	}
	if err := g.writable(ctx); err != nil {
		return err
	}
	if err := g.sessions.opening.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.sessions.opening.Release(1)
	headers, err := orphans()
	for _, header := range headers {
		progress, err := progressOf(g.log.View(), header)
		if err == nil {
			abort := progress.Abort(header.ID, g.node.config.Now().UnixMilli())
			_, err = g.log.Commit(ctx, chain.Draft{Kind: session.KindCheckpoint, Channel: string(header.Channel), Payload: chain.Encode(abort)})
		}
		if err != nil {
			return err
		}
	}
	return err
}

// closeOrphans keeps at abortSessions until it works, as it will once the disk has room.
func (g *Group) closeOrphans() {
	for ctx := g.ctx; ; {
		if err := g.abortSessions(ctx); !errors.Is(err, ErrDiskFull) {
			return
		}
		select {
		case <-time.After(retryTime):
		case <-ctx.Done():
			return
		}
	}
}
