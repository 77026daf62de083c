package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

// Invite writes an invite and returns its ID and its ticket.
func (g *Group) Invite(ctx context.Context, uses int, expires time.Time) (id chain.ID, text string, err error) {
	return g.InviteOn(ctx, Terms{Uses: uses, Expires: expires})
}

// Terms are those of an invite.
type Terms struct {
	Uses    int
	Expires time.Time
	// Approached is for a joiner that this node has dialled: the ticket names this node even if it has no address. Bridge invites one that can never read.
	Approached, Bridge bool
}

// InviteOn is Invite on any terms.
func (g *Group) InviteOn(ctx context.Context, terms Terms) (id chain.ID, text string, err error) {
	secret, state := chain.GenerateSigner(), g.state()
	open, kind := state.OpenInvite, ticket.Member
	if terms.Bridge {
		open, kind = state.OpenBridgeInvite, ticket.Bridge
	} else if state.Rules() == group.Encrypted {
		kind = ticket.Person
	}
	draft, err := open(g.host.self, secret.Key(), terms.Uses, terms.Expires)
	if err != nil {
		return id, "", err
	}
	contacts := g.ticketContacts(terms.Approached)
	if pin := g.host.pin; pin != nil {
		if contacts = g.withPages(g.host.pinnedContacts()); !g.may(group.Carry, pin.Key) {
			return id, "", errRelayAbsent
		}
	}
	if len(contacts) == 0 {
		return id, "", errors.New("no member has an address that a joiner could dial; run one with [Config.Listen], or have this node dial the joiner, with [InviteOptions.Dial]")
	}
	e, err := g.log.Commit(ctx, draft)
	if err != nil {
		return id, "", err
	}
	// The inviter may switch off next, and another member can only honour an invite that it has.
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	g.HandOver(ctx)
	t := ticket.Ticket{Kind: kind, Group: g.log.ID(), Invite: e.ID, Secret: secret.Seed(), Contacts: contacts}
	return e.ID, t.String(), nil
}

// ticketContacts picks the members whom a joiner is likeliest to reach: those online, with a public address, that
// bridge for many. This node is always among them if it listens, and so are the best of those that serve browsers.
func (g *Group) ticketContacts(approached bool) (contacts []ticket.Contact) {
	type candidate struct {
		key           chain.Key
		addrs         []ma.Multiaddr
		online, links int
	}
	var others []candidate
	g.dialler.consult(func(p *dial.Planner) {
		for _, c := range p.Contacts() {
			if other := (candidate{key: c.Key}); g.may(group.Carry, c.Key) {
				if len(c.Claimed) > 0 {
					other.addrs = c.Addresses()
				}
				others = append(others, other)
			}
		}
	})
	for i, c := range others {
		note := g.topology.note(c.key)
		if note != nil && g.topology.routed(c.key) {
			others[i].online, others[i].links = 1, len(note.Neighbours)
		}
		if note != nil && p2p.InBrowser { // the joiner may be none
			others[i].addrs = p2p.MachineAddrs(note.Addrs)
		}
	}
	byPromise := func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.online, a.online), cmp.Compare(farthest(b.addrs), farthest(a.addrs)),
			cmp.Compare(b.links, a.links), a.key.Compare(b.key))
	}
	slices.SortFunc(others, byPromise)
	pages := g.pages()
	pages = pages[:min(len(pages), ticketPages)]
	var chosen, spare []candidate
	if self := (candidate{g.host.self, g.host.p2p.Advertised(), 1, len(g.links.all())}); len(self.addrs) > 0 || approached || g.host.WebURL() != "" {
		chosen = append(chosen, self)
	}
	room := ticket.MaxContacts - 1 + len(chosen)
	for _, c := range others {
		if slices.ContainsFunc(pages, func(p Page) bool { return p.Member == c.key }) {
			chosen = append(chosen, c)
		} else if len(c.addrs) > 0 {
			spare = append(spare, c)
		}
	}
	chosen = append(chosen, spare[:min(len(spare), room-len(chosen))]...)
	slices.SortFunc(chosen, byPromise)
	for _, c := range chosen {
		contacts = append(contacts, ticket.Contact{Member: c.key, Addrs: p2p.EncodeAddrs(c.addrs, ticket.MaxAddrs)})
	}
	return g.withPages(contacts)
}

func farthest(addrs []ma.Multiaddr) (distance int) {
	for _, addr := range addrs {
		distance = max(distance, p2p.Distance(addr))
	}
	return distance
}
