package relay

import (
	"time"

	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
)

// The services of the protocol itself.
const (
	serviceJoin    = "join"
	serviceMeet    = "meet"
	servicePrivacy = "privacy"
	serviceLink    = "link"
	serviceGossip  = "gossip"
	serviceSync    = "sync"
	serviceSplice  = "splice"
	servicePing    = "ping"
	serviceBlob    = "blob"
	servicePunch   = "punch"
	serviceEnrol   = "enrol"
	servicePassed  = "enrol-passed"
	serviceRecover = "recover"
)

// openServices answer anyone who connects, within the host's quota for strangers. Each decides for itself what a peer
// must prove. Its group is nil if the host has none under the stream's tag, and it must not give that away unasked.
var openServices = map[string]func(*Host, *Group, *Stream) error{
	serviceJoin:    (*Host).serveJoin,
	serviceMeet:    (*Host).serveMeet,
	servicePrivacy: (*Host).serveConsent,
	serviceEnrol:   (*Host).serveEnrol,
	serviceRecover: (*Host).serveRecover,
}

// directServices are reached only on a connection, never through bridges, and cannot be replaced.
// All others are registered with [Group.Serve].
var directServices = map[string]struct {
	needs group.Capability
	// guests says that a guest's proof stands in for the capability, and that this node need not have it.
	guests bool
	serve  func(*Group, *Stream) error
}{
	serviceLink:   {needs: group.Carry, serve: func(g *Group, s *Stream) error { return g.handshakes.serveLink(s) }},
	serviceGossip: {needs: group.Carry, serve: func(g *Group, s *Stream) error { return g.handshakes.serveGossip(s) }},
	serviceSplice: {needs: group.Carry, serve: func(g *Group, s *Stream) error { return g.tunnels.serve(s) }},
	serviceSync:   {needs: group.Carry, guests: true, serve: func(g *Group, s *Stream) error { return g.syncer.serve(s) }},
}

func (h *Host) handleStream(conn p2p.Conn, raw p2p.Stream) {
	peer := p2p.PeerOf(conn)
	if !p2p.Direct(conn.RemoteMultiaddr()) || !h.heeds(conn) || !h.enter() {
		_ = raw.Reset()
		return
	}
	defer h.exit()
	s := h.newStream(h.ctx, conn, raw, peer)
	defer func() { _ = s.Close() }()
	if !h.knows(peer) {
		release, ok := h.strangersByAddress.take(p2p.Subnet(conn))
		if ok {
			defer release()
			release, ok = h.strangers.take(peer)
		}
		if !ok {
			h.config.Dropped("too_many_strangers")
			s.Abort()
			return
		}
		defer release()
	}
	// One deadline for all, so that a stranger cannot hold its place by trickling.
	_ = raw.SetDeadline(time.Now().Add(2 * handshakeTime))
	var first preface
	err := s.Receive(&first, maxPreface)
	if err == nil {
		err = h.dispatch(s, first)
	}
	if err != nil {
		h.config.Logger.Debug("stream ended", "peer", peer, "service", first.Service, "cause", err)
		if first.Service != serviceSplice { // a bridge is not to blame for what it carries
			h.punish(peer, err)
		}
		s.Abort()
	}
}

func (h *Host) dispatch(s *Stream, first preface) error {
	g := h.tagged(first.Tag)
	if s.preface = first; g != nil {
		if !g.enter() {
			return errNotServed
		}
		defer g.exit()
		s.until(g.ctx)
	}
	if serve, open := openServices[first.Service]; open {
		return serve(h, g, s)
	}
	service, direct := directServices[first.Service]
	switch {
	case g != nil && service.guests && g.guests.mayPull(s.Peer):
	case g == nil || !g.may(group.Carry, s.Peer, h.self):
		h.config.Dropped("not_a_member")
		return errNotServed
	case !direct:
		return g.streams.serve(s, first.Service)
	case !g.may(service.needs, s.Peer, h.self):
		return errNotAllowed
	}
	return service.serve(g, s)
}
