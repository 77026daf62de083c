package relay

import (
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

// foundOnLAN takes addresses that mDNS gave. Only members are ever dialled.
func (h *Host) foundOnLAN(peer chain.Key, addrs []ma.Multiaddr) {
	for _, g := range h.Groups() {
		g.mu.Lock()
		if c := g.contacts[peer]; c != nil && g.links[peer] == nil {
			c.prove(addrs...)
			c.retrySoon()
			g.wakeTend.ring()
		}
		g.mu.Unlock()
	}
}

// A Reachability is what a host knows of whether others can dial it.
type Reachability struct {
	// Public says that it has a public address, Confirmed that a member has dialled
	// that back, and Refuted that a member has tried and failed.
	Public, Confirmed, Refuted bool
	// DialledIn counts the links that others opened, and OverTCP those that could not use UDP.
	Links, DialledIn, OverTCP int
	// Skews holds how far each neighbour's clock is ahead of this one.
	Skews []time.Duration
}

// Reachability returns what the host has seen of the network.
func (h *Host) Reachability() (r Reachability) {
	reached, failed := h.p2p.Reachability()
	r.Public, r.Confirmed, r.Refuted = h.p2p.Public(), len(reached) > 0, len(failed) > 0 && len(reached) == 0
	for _, g := range h.Groups() {
		g.eachLink(func(l *link) {
			if r.Links++; l.conn.Stat().Direction == network.DirInbound {
				r.DialledIn++
			}
			if quicOf(l.conn) == nil {
				r.OverTCP++
			}
			r.Skews = append(r.Skews, time.Duration(l.skew.Load()))
		})
	}
	return r
}
