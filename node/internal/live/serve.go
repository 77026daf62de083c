package live

import (
	"context"
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/session"
)

const (
	maxWatchers = 4096
	// watchersEach is low because each stream may hold a copy of the state.
	watchersEach = 8

	heartbeat = time.Second
	sendStall = 30 * time.Second
	// lingerTime is how long a closed session is still served to watchers that are behind, and lastCall how long if the node is closing.
	lingerTime = 20 * time.Second
	lastCall   = 2 * time.Second
)

// serve sends one of this node's sessions to one watcher.
func (all *Sessions) serve(watcher chain.Key, stream Stream) error {
	stream.SetIdleTimeout(watchSilence)
	greeting, err := session.ReadGreeting(stream)
	if err != nil {
		return err
	}
	stream.SetWriteTimeout(sendStall)
	s := all.get(greeting.Session)
	if s == nil && all.opening.Acquire(all.ctx, 1) == nil { // a watcher can hear of a header before Open has returned
		s = all.get(greeting.Session)
		all.opening.Release(1)
	}
	if s == nil {
		return session.Refuse(stream)
	}
	// Not Refuse, which is final: the watcher may have heard before this node that it is in the circle.
	if err := stream.Require(needs(s.room)); err != nil {
		return err
	}
	leave, err := s.seat(watcher)
	if err != nil {
		all.Dropped("too_many_watchers")
		return err
	}
	defer leave()
	defer context.AfterFunc(s.served, stream.Abort)()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	return s.writer.Serve(stream, greeting, session.Parties{Writer: all.Self, Watcher: watcher}, beat.C)
}

// seat makes room for one more of a member's streams.
func (s *Session) seat(member chain.Key) (leave func(), err error) {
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
	case <-s.all.ctx.Done():
		ctx, cancel := context.WithTimeout(context.Background(), lastCall)
		defer cancel()
		_ = s.watchers.Acquire(ctx, maxWatchers)
	}
}
