package relay

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A Handler serves a stream from a member. The stream is closed when it returns,
// and aborted if it returns an error or either end loses the capability that the service needs.
type Handler func(s *Stream) error

// Handle is Serve for a service that needs [group.Read].
func (g *Group) Handle(service string, handler Handler) { g.Serve(service, group.Read, handler) }

// Serve sets the handler for a service, or removes it if handler is nil.
// A stream is served only while both of its ends have the capability that the service needs.
func (g *Group) Serve(service string, needs group.Capability, handler Handler) {
	g.streams.register(service, registration{needs, handler})
}

// Require makes a stream that is being served need one more capability of both its ends, for a service that
// learns which from the stream itself. No write may be under way.
func (g *Group) Require(s *Stream, needs group.Capability) error {
	if g.streams.bind(s, needs, s.Peer); !s.permitted() {
		return errNotAllowed
	}
	return nil
}

type registration struct {
	needs   group.Capability
	handler Handler
}

// streams holds the services that members may call, and the streams that must end if one of their parties loses a capability.
type streams struct {
	g      *Group
	served quota

	mu       sync.Mutex
	services map[string]registration
	guarded  map[*Stream]func() bool
}

func newStreams(g *Group) *streams {
	return &streams{g: g, served: quota{each: 96, all: 4096}, services: map[string]registration{}, guarded: map[*Stream]func() bool{}}
}

func (st *streams) register(service string, r registration) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.services[service] = r; r.handler == nil {
		delete(st.services, service)
	}
}

func (st *streams) serve(s *Stream, service string) error {
	g := st.g
	st.mu.Lock()
	registered := st.services[service]
	st.mu.Unlock()
	switch {
	case registered.handler == nil:
		return errors.ErrUnsupported
	case !g.may(registered.needs, s.Peer, g.host.self):
		return errNotAllowed
	}
	release, ok := st.served.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_streams")
		return errBusy
	}
	defer release()
	st.bind(s, registered.needs, s.Peer)
	s.SetIdleTimeout(0)
	if err := registered.handler(s); err != nil {
		// Not wrapped: what a service dislikes is no reason to cut a member off.
		return errors.New(err.Error())
	}
	return nil
}

// bind makes a stream last only as long as its link, and as this node and some others keep a capability.
func (st *streams) bind(s *Stream, needs group.Capability, others ...chain.Key) {
	if s.permitted == nil {
		st.g.links.tie(s)
	}
	parties := append(slices.Clip(others), st.g.host.self)
	st.guard(s, func() bool { return st.g.may(needs, parties...) })
}

// guard adds a condition, which is checked before each write and at each change of membership. It is for the stream's owner, before any other use.
func (st *streams) guard(s *Stream, holds func() bool) {
	if earlier := s.permitted; earlier != nil {
		s.permitted = func() bool { return earlier() && holds() }
	} else {
		s.permitted = holds
		s.cleanup = append(s.cleanup, func() {
			st.mu.Lock()
			defer st.mu.Unlock()
			delete(st.guarded, s)
		})
	}
	st.mu.Lock()
	st.guarded[s] = s.permitted
	st.mu.Unlock()
	if !s.permitted() {
		s.Abort()
	}
}

func (st *streams) enforce() {
	st.mu.Lock()
	guarded := maps.Clone(st.guarded)
	st.mu.Unlock()
	for s, permitted := range guarded {
		if !permitted() {
			s.Abort()
		}
	}
}
