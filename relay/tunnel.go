package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

const domainTunnel chain.Domain = "tunnel"

// A path follows the preface of a splice, unchanged, on each link that it crosses.
type path struct {
	// Members holds the origin, the bridges in order, and the target.
	Members []chain.Key `cbor:"1,keyasint"`
}

// tunnels opens streams through bridges, and serves them as a bridge or as their target. Each step of one is a splice.
type tunnels struct {
	g *Group
	// These count the splices that a neighbour has here: in all, for each origin, and to each next link.
	byNeighbour, byOrigin, byNext quota
}

func newTunnels(g *Group) *tunnels {
	return &tunnels{g: g, byNeighbour: quota{each: 192, all: 1024}, byOrigin: quota{each: 64, all: 1024}, byNext: quota{each: 96, all: 1024}}
}

// position checks a path as received from a neighbour, and returns this node's place in it.
func (t *tunnels) position(p path, from chain.Key) (int, error) {
	g := t.g
	at := slices.Index(p.Members, g.host.self)
	distinct := slices.Compact(slices.SortedFunc(slices.Values(p.Members), chain.Key.Compare))
	switch {
	case at < 1 || p.Members[at-1] != from || len(distinct) != len(p.Members):
		return 0, errors.New("the path does not lead here")
	case uint64(len(p.Members)) > 2+g.state().Value(group.MaxHops):
		return 0, errors.New("the path has more than max-hops bridges")
	case !g.may(group.Carry, p.Members...):
		return 0, errNotServed
	}
	return at, nil
}

func (t *tunnels) open(ctx context.Context, via []chain.Key, member chain.Key, first preface) (*Stream, error) {
	g := t.g
	s, err := g.streams.openOnLink(ctx, via[0], preface{Tag: g.tag, Service: serviceSplice})
	if err != nil {
		return nil, err
	}
	s.Via = via
	if err = s.Send(path{slices.Concat([]chain.Key{g.host.self}, via, []chain.Key{member})}); err == nil {
		err = t.secure(ctx, s, member, true)
	}
	if err == nil {
		err = s.Send(first)
	}
	if err != nil {
		s.Abort()
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (t *tunnels) serve(s *Stream) error {
	g := t.g
	var p path
	if err := s.Receive(&p, maxPreface); err != nil {
		return err
	}
	at, err := t.position(p, s.Peer)
	if err != nil {
		return err
	}
	release, ok := t.byNeighbour.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_splices")
		return errBusy
	}
	defer release()
	g.streams.bind(s, group.Carry, p.Members...)
	if at < len(p.Members)-1 {
		return t.splice(s, p, p.Members[at+1])
	}
	s.Via = slices.Clone(p.Members[1:at])
	slices.Reverse(s.Via)
	var inner preface
	if err = t.secure(g.ctx, s, p.Members[0], false); err == nil {
		err = s.Receive(&inner, maxPreface)
	}
	if err != nil {
		return err
	}
	s.preface = inner
	return g.streams.serve(s, inner.Service)
}

// secure runs Noise from end to end, pinned to both identities and the group.
func (t *tunnels) secure(ctx context.Context, s *Stream, other chain.Key, initiator bool) error {
	g := t.g
	err := g.host.secure(ctx, s, append(domainTunnel.Prefix(nil), g.tag[:]...), other, initiator)
	if err == nil {
		g.streams.bind(s, group.Carry, other)
	}
	return err
}

// secure layers Noise on a stream, and makes another the stream's peer.
func (h *Host) secure(ctx context.Context, s *Stream, prologue []byte, other chain.Key, initiator bool) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	secured, err := h.p2p.Secure(ctx, layered{s.pipe, s.raw}, prologue, other, initiator)
	if err != nil {
		return err
	}
	s.Peer, s.pipe = other, secured
	s.SetIdleTimeout(handshakeTime)
	return nil
}

// layered is what is layered on a carrier, with that carrier's deadlines: a connection, as Noise expects one.
type layered struct {
	io.ReadWriter
	raw carrier
}

func (s layered) Close() error                       { return s.raw.Reset() }
func (s layered) LocalAddr() net.Addr                { return &net.UnixAddr{} }
func (s layered) RemoteAddr() net.Addr               { return &net.UnixAddr{} }
func (s layered) SetDeadline(t time.Time) error      { return s.raw.SetDeadline(t) }
func (s layered) SetReadDeadline(t time.Time) error  { return s.raw.SetReadDeadline(t) }
func (s layered) SetWriteDeadline(t time.Time) error { return s.raw.SetWriteDeadline(t) }
