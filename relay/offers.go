package relay

import (
	"errors"
	"maps"
	"strings"

	"idrelay/chain"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
)

// ownOffers is how many of a note's offers can be this package's own at once.
const ownOffers = 2

// Offer puts a name in this node's reach note, for all members to see while it is online, until withdraw.
func (g *Group) Offer(name string) (withdraw func(), err error) { return g.OfferWith(name, []byte{1}) }

// OfferWith is Offer with a short value beside the name.
func (g *Group) OfferWith(name string, value []byte) (withdraw func(), err error) {
	return g.notes.offer(name, value)
}

func (n *notes) offer(name string, value []byte) (withdraw func(), err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.offers) >= reach.MaxOffers-ownOffers {
		return nil, errors.New("too many at once")
	}
	n.offers[name] = value
	n.renew()
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.offers, name)
		n.renew()
	}, nil
}

// offered returns what Offer has been given, which the own note may not show yet.
func (n *notes) offered() map[string][]byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.offers)
}

// servesCircuits begins to, if the host has become public.
func (h *Host) servesCircuits() bool {
	return h.p2p.CanPunch() && h.p2p.Public() && h.p2p.ServeCircuits() == nil
}

func (n *notes) offersLocked(circuits bool) map[string][]byte {
	offers := maps.Clone(n.offers)
	if pin := n.g.host.pin; pin != nil {
		offers[offerPrivate] = pin.Key[:]
	}
	if circuits {
		offers[offerCircuit] = []byte{1}
	}
	if url := n.g.host.config.WebURL; url != "" {
		offers[offerWeb] = []byte(url)
	}
	if p2p.InBrowser {
		offers[offerBrowser] = []byte{1}
	}
	return offers
}

// Offering returns, for each offered name that begins with prefix, the members online who make it, this node included.
func (g *Group) Offering(prefix string) map[string][]chain.Key {
	members := map[string][]chain.Key{}
	g.EachOffer(prefix, func(member chain.Key, name string, _ []byte) { members[name] = append(members[name], member) })
	return members
}

// EachOffer visits the offers that Offering lists, with their values.
func (g *Group) EachOffer(prefix string, visit func(member chain.Key, name string, value []byte)) {
	add := func(member chain.Key, offers map[string][]byte) {
		for name, value := range offers {
			if strings.HasPrefix(name, prefix) {
				visit(member, name, value)
			}
		}
	}
	add(g.host.self, g.notes.offered())
	for member := range g.Routes() {
		if note := g.topology.note(member); note != nil {
			add(member, note.Offers)
		}
	}
}

// PublicMembers returns the members that say that anyone can dial them.
func (g *Group) PublicMembers() map[chain.Key]bool { return g.topology.making(offerCircuit) }

func (t *topology) making(offer string) map[chain.Key]bool {
	members := map[chain.Key]bool{}
	for member := range t.offersOf(offer) {
		members[member] = true
	}
	return members
}

// offersOf returns what each member's note holds under a name, whether or not the member is online.
func (t *topology) offersOf(name string) map[chain.Key][]byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	values := map[chain.Key][]byte{}
	for member, note := range t.notes {
		if value := note.Offers[name]; value != nil {
			values[member] = value
		}
	}
	return values
}
