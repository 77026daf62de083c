package relay

import (
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
)

// foundOnLAN takes addresses that mDNS gave. Only members are ever dialled.
// They are kept even if there is a link: it may be dead, and mDNS tells only once.
func (h *Host) foundOnLAN(peer chain.Key, addrs []ma.Multiaddr) {
	for _, g := range h.Groups() {
		g.dialler.tell(func(p *dial.Planner) {
			if c := p.Contact(peer); c != nil {
				c.Found(addrs...)
			}
		})
	}
}

// A Reachability is what a host knows of whether others can dial it.
type Reachability struct {
	// Public says that it has a public address, Confirmed that a member has dialled
	// that back, and Refuted that a member has tried and failed.
	Public, Confirmed, Refuted bool
	// Mapped says that a router forwards the port, as it was asked to.
	Mapped bool
	// DialledIn counts the links that others opened with no hole punch, FromAfar
	// those of them that came from a public address, and OverTCP the links that could not use UDP.
	Links, DialledIn, FromAfar, OverTCP int
	// Skews holds how far each neighbour's clock is ahead of this one.
	Skews []time.Duration
}

// Reachability returns what the host has seen of the network.
func (h *Host) Reachability() (r Reachability) {
	reached, failed := h.p2p.Reachability()
	r.Public, r.Confirmed, r.Refuted = h.p2p.Public(), len(reached) > 0, len(failed) > 0 && len(reached) == 0
	r.Mapped = h.p2p.Mapping().Outside.IsValid()
	for _, g := range h.Groups() {
		if g.Ended() != "" || !g.may(group.Carry, h.self) {
			continue
		}
		for _, l := range g.links.all() {
			if r.Links++; !p2p.Dialled(l.conn) && !l.punched {
				if r.DialledIn++; manet.IsPublicAddr(l.conn.RemoteMultiaddr()) {
					r.FromAfar++
				}
			}
			if p2p.DatagramsOf(l.conn) == nil {
				r.OverTCP++
			}
			r.Skews = append(r.Skews, time.Duration(l.skew.Load()))
		}
	}
	return r
}

// A PortMapping says how the request to forward the port stands.
type PortMapping = p2p.Mapping

// PortMapping returns that, for a host with Config.PortMap.
func (h *Host) PortMapping() PortMapping { return h.p2p.Mapping() }
