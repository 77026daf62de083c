package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	routeAttempts = 4
	suspicionTime = 2 * time.Minute
)

// errNoRoute is returned for a member that cannot be reached now.
var errNoRoute = errors.New("the member is offline, or more than max-hops bridges away")

// A Handler serves a stream from a member. The stream is closed when it returns,
// and aborted if it returns an error or either end loses the capability that the service needs.
type Handler func(s *Stream) error

type registration struct {
	needs   group.Capability
	handler Handler
}

// A requirement is a capability that one party to a stream must keep.
type requirement struct {
	party chain.Key
	needs group.Capability
}

// Handle is Serve for a service that needs [group.Read].
func (g *Group) Handle(service string, handler Handler) { g.Serve(service, group.Read, handler) }

// Serve sets the handler for a service, or removes it if handler is nil.
// A stream is served only while both of its ends have the capability that the service needs.
func (g *Group) Serve(service string, needs group.Capability, handler Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.services[service] = (registration{needs, handler}); handler == nil {
		delete(g.services, service)
	}
}

// Dial is DialFor for a service that needs [group.Read].
func (g *Group) Dial(ctx context.Context, member chain.Key, service string) (*Stream, error) {
	return g.DialFor(ctx, member, service, group.Read)
}

// DialFor opens a stream to a member's service: directly if there is a link, and otherwise through
// bridges, trying other routes if one fails. The stream is private to the two ends either way, so bridges
// need only [group.Carry]. It is aborted when ctx ends, or when either end no longer has what it needs.
func (g *Group) DialFor(ctx context.Context, member chain.Key, service string, needs group.Capability) (*Stream, error) {
	return g.dial(ctx, member, preface{Tag: g.tag, Service: service}, needs)
}

func (g *Group) dial(ctx context.Context, member chain.Key, first preface, needs group.Capability) (s *Stream, err error) {
	if state := g.state(); !state.May(member, needs) || !state.May(g.host.self, needs) {
		return nil, errNotServed
	}
	if member == g.host.self {
		return g.dialSelf(ctx, first.Service)
	}
	var tried [][]chain.Key
	for err = errNoRoute; len(tried) < routeAttempts && ctx.Err() == nil; {
		via, ok := g.route(member)
		if !ok || slices.ContainsFunc(tried, func(old []chain.Key) bool { return slices.Equal(old, via) }) {
			break
		}
		if len(via) == 0 {
			s, err = g.openOnLink(ctx, member, first)
		} else {
			s, err = g.openThrough(ctx, via, member, first)
		}
		if err == nil {
			g.bind(s, needs, g.host.self, member)
			s.SetIdleTimeout(0)
			return s, nil
		}
		g.Distrust(via)
		tried, err = append(tried, via), fmt.Errorf("the member did not answer: %w", err)
	}
	return nil, err
}

// openOnLink opens a stream to a neighbour, which ends with the link.
func (g *Group) openOnLink(ctx context.Context, neighbour chain.Key, first preface) (*Stream, error) {
	g.mu.Lock()
	l := g.links[neighbour]
	g.mu.Unlock()
	if l == nil {
		return nil, errNoRoute
	}
	s, err := g.host.open(ctx, l.conn, first)
	if err == nil {
		g.bind(s, group.Carry, neighbour)
	}
	return s, err
}

// bind ties a stream to its link, and to the membership of this node and some others.
func (g *Group) bind(s *Stream, needs group.Capability, parties ...chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.streams[s] == nil {
		g.streams[s] = []requirement{{g.host.self, group.Carry}}
		s.cleanup = append(s.cleanup, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			delete(g.streams, s)
		})
		if l := g.links[s.Peer]; l != nil && l.conn == s.conn {
			l.streams.Add(1)
			s.until(l.ctx)
			s.cleanup = append(s.cleanup, func() { l.streams.Add(-1) })
		}
	}
	all := slices.Clone(g.streams[s])
	for _, party := range parties {
		all = append(all, requirement{party, needs})
	}
	g.streams[s] = all
	s.permitted = func() bool {
		return !slices.ContainsFunc(all, func(r requirement) bool { return !g.state().May(r.party, r.needs) })
	}
	if !s.permitted() {
		s.Abort()
	}
}

func (g *Group) serveMember(s *Stream, service string) error {
	g.mu.Lock()
	registered := g.services[service]
	g.mu.Unlock()
	if registered.handler == nil {
		return errors.ErrUnsupported
	}
	if state := g.state(); !state.May(s.Peer, registered.needs) || !state.May(g.host.self, registered.needs) {
		return errNotServed
	}
	release, ok := g.served.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_streams")
		return errBusy
	}
	defer release()
	g.bind(s, registered.needs, g.host.self, s.Peer)
	s.SetIdleTimeout(0)
	if err := registered.handler(s); err != nil {
		// Not wrapped: what a service dislikes is no reason to cut a member off.
		return errors.New(err.Error())
	}
	return nil
}

// A loop carries a stream from a node to itself.
type loop struct{ net.Conn }

func (l loop) CloseWrite() error { return l.Close() }
func (l loop) Reset() error      { return l.Close() }

func (g *Group) dialSelf(ctx context.Context, service string) (*Stream, error) {
	near, far := net.Pipe()
	served := g.spawn(func() {
		s := g.host.newStream(g.ctx, nil, loop{far}, g.host.self)
		_, _ = g.serveMember(s, service), s.Close()
	})
	if !served {
		return nil, g.ctx.Err()
	}
	return g.host.newStream(ctx, nil, loop{near}, g.host.self), nil
}

// A suspicion counts the recent streams that failed while crossing a bridge.
type suspicion struct {
	failures int
	last     time.Time
}

// Distrust makes later streams avoid some bridges where they can. Which of them
// was at fault is unknown, but one that every route needs loses nothing by it.
func (g *Group) Distrust(bridges []chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, bridge := range bridges {
		g.suspects[bridge] = suspicion{g.suspects[bridge].failures + 1, time.Now()}
	}
}

func (g *Group) route(member chain.Key) (via []chain.Key, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.suspects, func(_ chain.Key, s suspicion) bool { return time.Since(s.last) > suspicionTime })
	if via, ok = g.routesLocked()[member]; len(via) == 0 || len(g.suspects) == 0 {
		return via, ok
	}
	hops, penalty := int(g.state().Value(group.MaxHops)), map[chain.Key]int{}
	for bridge, s := range g.suspects {
		penalty[bridge] = hops * s.failures // more than any detour costs
	}
	via, ok = g.notes.Routes(g.host.self, g.neighboursLocked(), hops, penalty)[member]
	return via, ok
}

// Ping returns the round trip to a member, and the bridges that it crossed.
func (g *Group) Ping(ctx context.Context, member chain.Key) (rtt time.Duration, via []chain.Key, err error) {
	s, err := g.DialFor(ctx, member, servicePing, group.Carry)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = s.Close() }()
	s.SetIdleTimeout(handshakeTime)
	for range 2 { // the first also sets the stream up
		began := time.Now()
		if err = s.WriteMessage(nil); err == nil {
			_, err = s.ReadMessage(nil, 0)
		}
		if rtt = time.Since(began); err != nil {
			return 0, nil, fmt.Errorf("the member did not answer: %w", err)
		}
	}
	return rtt, s.Via, nil
}

func servePing(s *Stream) (err error) {
	s.SetIdleTimeout(handshakeTime)
	for range 2 {
		if _, err = s.ReadMessage(nil, 0); err == nil {
			err = s.WriteMessage(nil)
		}
	}
	return err
}
