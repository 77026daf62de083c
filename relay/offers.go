package relay

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
)

// ownOffers is how many of a note's offers are this package's own.
const ownOffers = 2

// Offer puts a name in this node's reach note, for all members to see while it is online, until withdraw.
func (g *Group) Offer(name string) (withdraw func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.offers) >= reach.MaxOffers-ownOffers {
		return nil, errors.New("too many at once")
	}
	g.offers[name], g.noteDue = []byte{1}, true
	g.wakeTend.Ring()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.offers, name)
		g.noteDue = true
		g.wakeTend.Ring()
	}, nil
}

// servesCircuits begins to, if the host has become public.
func (h *Host) servesCircuits() bool {
	return h.p2p.CanPunch() && h.p2p.Public() && h.p2p.ServeCircuits() == nil
}

func (g *Group) offersLocked(circuits bool) map[string][]byte {
	offers := maps.Clone(g.offers)
	if pin := g.host.pin; pin != nil {
		offers[offerPrivate] = pin.Key[:]
	}
	if circuits {
		offers[offerCircuit] = []byte{1}
	}
	return offers
}

// Offering returns, for each offered name that begins with prefix, the members online who make it, this node included.
func (g *Group) Offering(prefix string) map[string][]chain.Key {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := map[string][]chain.Key{}
	add := func(member chain.Key, offers map[string][]byte) {
		for name := range offers {
			if strings.HasPrefix(name, prefix) {
				members[name] = append(members[name], member)
			}
		}
	}
	add(g.host.self, g.offers)
	for member := range g.routesLocked() {
		if note := g.notes[member]; note != nil {
			add(member, note.Offers)
		}
	}
	return members
}

// PublicMembers returns the members that say that anyone can dial them.
func (g *Group) PublicMembers() map[chain.Key]bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	public := map[chain.Key]bool{}
	for member, note := range g.notes {
		if note.Offers[offerCircuit] != nil {
			public[member] = true
		}
	}
	return public
}

// Prefer makes the node seek direct links to some members for a purpose, however many links it has.
func (g *Group) Prefer(purpose string, members []chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Equal(g.preferred[purpose], members) {
		return
	}
	if g.preferred[purpose] = members; len(members) == 0 {
		delete(g.preferred, purpose)
	}
	g.wakeTend.Ring()
}

func (g *Group) prefersLocked(member chain.Key) bool {
	for _, members := range g.preferred {
		if slices.Contains(members, member) {
			return true
		}
	}
	return false
}
