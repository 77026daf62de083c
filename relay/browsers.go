package relay

import (
	"cmp"
	"errors"
	"net"
	"slices"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/ticket"
)

const (
	// offerWeb is in the note of a member that serves browsers, and holds its page's URL.
	offerWeb = "web"
	// offerBrowser is in the note of a member that is one.
	offerBrowser = "browser"

	// ticketPages is how many of a ticket's contacts are chosen for serving browsers.
	ticketPages = 2
)

var (
	errNoPage          = errors.New("the ticket names no member that serves browsers; ask for a new one once a member runs with [Config.WebURL]")
	errBrowserAsBridge = errors.New("that ticket is for a bridge, which a browser cannot be; ask for one for a person")
)

// CheckPage says why a URL cannot be that of the browser's page.
func CheckPage(url string) error {
	_, err := p2p.WebAddr(url)
	return err
}

// WebURL returns Config.WebURL, with a slash at its end.
func (h *Host) WebURL() string { return h.config.WebURL }

// Accept takes over a browser's WebSocket, whose RemoteAddr is a TCP address. It closes one that it refuses.
func (h *Host) Accept(conn net.Conn) { h.p2p.Accept(conn) }

// Browsers returns the members that say that they run in one.
func (g *Group) Browsers() map[chain.Key]bool { return g.topology.making(offerBrowser) }

// WebURLs returns where members say that they serve browsers.
func (g *Group) WebURLs() map[chain.Key]string {
	urls := map[chain.Key]string{}
	for _, page := range g.pages() {
		urls[page.Member] = page.URL
	}
	return urls
}

// diallableIn returns the addresses in a note that this kind of host can use.
func diallableIn(note *reach.Note) []ma.Multiaddr {
	if !p2p.InBrowser {
		return p2p.DecodeAddrs(note.Addrs)
	} else if addr, err := p2p.WebAddr(string(note.Offers[offerWeb])); err == nil {
		return []ma.Multiaddr{addr}
	}
	return nil
}

// A Page is where a member serves browsers.
type Page struct {
	Member chain.Key
	URL    string
	// Vouched says that the member is this node, an admin, or a bridge that an admin has invited.
	Vouched bool

	addr ma.Multiaddr
}

// pages puts first those that are vouched for, since any member can claim a page, and its server can serve other code.
// Among them it prefers this node, then admins and then bridges that are online.
func (g *Group) pages() (pages []Page) {
	urls, state := g.topology.offersOf(offerWeb), g.state()
	urls[g.host.self] = []byte(g.host.config.WebURL)
	for member, url := range urls {
		if addr, err := p2p.WebAddr(string(url)); err == nil && g.may(group.Carry, member) {
			m := state.Member(member)
			vouched := member == g.host.self || state.May(member, group.Administer) || m != nil && m.Role == group.Bridge
			pages = append(pages, Page{member, string(url), vouched, addr})
		}
	}
	rank := func(p Page) int {
		online := g.topology.routed(p.Member)
		return slices.Index([]bool{p.Member == g.host.self, online && state.May(p.Member, group.Administer), online && p.Vouched, p.Vouched, online, true}, true)
	}
	slices.SortFunc(pages, func(a, b Page) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Member.Compare(b.Member)) })
	return pages
}

// withPages adds to a ticket's contacts the addresses that a browser dials.
func (g *Group) withPages(contacts []ticket.Contact) []ticket.Contact {
	for _, page := range g.pages() {
		if i := slices.IndexFunc(contacts, func(c ticket.Contact) bool { return c.Member == page.Member }); i >= 0 {
			c := &contacts[i]
			c.Addrs = append(c.Addrs[:min(len(c.Addrs), ticket.MaxAddrs-1)], page.addr.Bytes())
		}
	}
	return contacts
}

// PageFor returns the best page for a ticket that this host has made, if a browser can use the ticket.
// An open group has no bridges as such, and nothing that a member cannot read, so there every page is vouched for.
func (h *Host) PageFor(text string) (page Page, ok bool) {
	t, err := ticket.Parse(text)
	if err != nil || t.Kind == ticket.Bridge {
		return page, false
	} else if g := h.tagged(tagOf(t.Group)); g != nil {
		page, ok = g.pageAmong(t.Contacts)
		page.Vouched = page.Vouched || t.Kind == ticket.Member
	}
	return page, ok
}

func (g *Group) pageAmong(contacts []ticket.Contact) (Page, bool) {
	for _, page := range g.pages() {
		if slices.ContainsFunc(contacts, func(c ticket.Contact) bool { return c.Member == page.Member }) {
			return page, true
		}
	}
	return Page{}, false
}

// narrowForBrowser leaves in a ticket the contacts that a browser can dial.
func narrowForBrowser(t *ticket.Ticket) error {
	t.Contacts = slices.DeleteFunc(t.Contacts, func(c ticket.Contact) bool { return len(p2p.DecodeAddrs(c.Addrs)) == 0 })
	if t.Kind == ticket.Bridge {
		return errBrowserAsBridge
	} else if len(t.Contacts) == 0 {
		return errNoPage
	}
	return nil
}

// A Purpose is what a ticket is for.
type Purpose struct {
	Group     chain.ID `json:"group"`
	Encrypted bool     `json:"encrypted"`
	// Device says that it makes its holder a device of the person who made it.
	Device bool `json:"device"`
}

// PurposeOf reads the ticket in a text, as Join would.
func PurposeOf(text string) (Purpose, error) {
	t, err := ticket.Parse(text)
	if err == nil && p2p.InBrowser {
		err = narrowForBrowser(t)
	}
	if err != nil {
		return Purpose{}, err
	}
	return Purpose{t.Group, t.Kind != ticket.Member, t.Kind == ticket.Device}, nil
}
