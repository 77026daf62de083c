package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const routeAttempts = 4

// errNoRoute is returned for a member that cannot be reached now.
var errNoRoute = errors.New("the member is offline, or more than max-hops bridges away")

// Dial is DialFor for a service that needs [group.Read].
func (g *Group) Dial(ctx context.Context, member chain.Key, service string) (*Stream, error) {
	return g.DialFor(ctx, member, service, group.Read)
}

// DialFor opens a stream to a member's service: directly if there is a link, and otherwise through
// bridges, trying other routes if one fails. The stream is private to the two ends either way, so bridges
// need only [group.Carry]. It is aborted when ctx ends, or when either end no longer has what it needs.
func (g *Group) DialFor(ctx context.Context, member chain.Key, service string, needs group.Capability) (*Stream, error) {
	return g.streams.open(ctx, member, preface{Tag: g.tag, Service: service}, needs)
}

func (st *streams) open(ctx context.Context, member chain.Key, first preface, needs group.Capability) (s *Stream, err error) {
	g := st.g
	switch {
	case !g.may(group.Carry, member, g.host.self):
		return nil, errNotServed
	case !g.may(needs, member, g.host.self):
		return nil, errNotAllowed
	case member == g.host.self:
		return st.openToSelf(ctx, first.Service, needs)
	}
	var tried [][]chain.Key
	for err = errNoRoute; len(tried) < routeAttempts && ctx.Err() == nil; {
		via, ok := g.topology.route(member)
		if !ok || slices.ContainsFunc(tried, func(old []chain.Key) bool { return slices.Equal(old, via) }) {
			break
		}
		if len(via) == 0 {
			s, err = st.openOnLink(ctx, member, first)
		} else {
			s, err = g.tunnels.open(ctx, via, member, first)
		}
		if err == nil {
			st.bind(s, needs, member)
			s.SetIdleTimeout(0)
			return s, nil
		}
		g.Distrust(via)
		tried, err = append(tried, via), fmt.Errorf("the member did not answer: %w", err)
	}
	return nil, err
}

// openOnLink opens a stream to a neighbour, which ends with the link.
func (st *streams) openOnLink(ctx context.Context, neighbour chain.Key, first preface) (*Stream, error) {
	g := st.g
	l := g.links.to(neighbour)
	if l == nil {
		return nil, errNoRoute
	}
	s, err := g.host.open(ctx, l.conn, first)
	if err == nil {
		st.bind(s, group.Carry, neighbour)
	}
	return s, err
}

// A selfPipe carries a stream from a node to itself.
type selfPipe struct{ net.Conn }

func (l selfPipe) CloseWrite() error { return l.Close() }
func (l selfPipe) Reset() error      { return l.Close() }

func (st *streams) openToSelf(ctx context.Context, service string, needs group.Capability) (*Stream, error) {
	g := st.g
	near, far := net.Pipe()
	served := g.spawn(func() {
		s := g.host.newStream(g.ctx, nil, selfPipe{far}, g.host.self)
		_, _ = st.serve(s, service), s.Close()
	})
	if !served {
		return nil, g.ctx.Err()
	}
	s := g.host.newStream(ctx, nil, selfPipe{near}, g.host.self)
	st.bind(s, needs)
	return s, nil
}
