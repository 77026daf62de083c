package relay

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/wire"
)

const (
	firstBackoff = 200 * time.Millisecond
	// offAfter is how many failed attempts suggest that a member with no route is switched off.
	offAfter = 2
)

var bookKey = []byte("relay/book")

// A contact is someone whom the group dials: a member, or someone whom a ticket named.
type contact struct {
	key   chain.Key
	added time.Time
	// addrs come from the member's note, and proven are those that a ticket gave or a dial confirmed.
	addrs, proven []ma.Multiaddr
	// introduced is set from when a ticket names the contact until there is a link.
	introduced bool

	trying   bool
	failures int
	next     time.Time
	// missed is when a contact that has no route becomes worth an extra link. It is zero while there is one.
	missed time.Time
	// seen is when there last was a route. tried is when the last attempt failed, and outcome how.
	routed      bool
	seen, tried time.Time
	outcome     string

	// A hole punch may be under way until punchingUntil. punchAsked says that the contact began it.
	punchingUntil time.Time
	punchAsked    bool
	// punched says that the latest link came of one.
	punched bool

	opening  bool
	awaiting chan arrival
}

func (g *Group) contactLocked(key chain.Key) *contact {
	if g.contacts[key] == nil {
		g.contacts[key] = &contact{key: key, added: time.Now()}
	}
	return g.contacts[key]
}

func (c *contact) addresses() []ma.Multiaddr {
	all := slices.Clone(c.proven)
	for _, addr := range c.addrs {
		if !slices.ContainsFunc(all, addr.Equal) {
			all = append(all, addr)
		}
	}
	return all
}

func (c *contact) prove(addrs ...ma.Multiaddr) {
	older := slices.DeleteFunc(c.proven, func(a ma.Multiaddr) bool { return slices.ContainsFunc(addrs, a.Equal) })
	c.proven = slices.Concat(addrs, older)
	c.proven = c.proven[:min(len(c.proven), reach.MaxAddrs/2)]
}

// diallableLocked reports whether there is any way to try a contact.
func (g *Group) diallableLocked(c *contact) bool {
	if pin := g.host.pin; pin != nil {
		return c.key == pin.Key && (c.introduced || g.state().Member(g.host.self) != nil || len(c.proven) > 0)
	}
	return len(c.addrs)+len(c.proven) > 0 || g.host.p2p.Connected(c.key)
}

func (c *contact) retrySoon() { c.failures, c.next, c.missed = 0, time.Time{}, time.Time{} }

// noteRoute gives a missing route time to show up, as notes lag behind links.
// Otherwise the whole group would dial each member that joins or returns.
func (c *contact) noteRoute(routed bool, now time.Time, lag time.Duration) {
	if routed || c.routed {
		c.seen = now
	}
	if c.routed = routed; routed {
		c.missed = time.Time{}
	} else if c.missed.IsZero() {
		c.missed = now.Add(lag + rand.N(lag))
		if latest := now.Add(longestBackoff); c.next.After(latest) {
			c.next = latest // the longer wait was for a member behind a bridge
		}
	}
}

func (c *contact) lastSeen() time.Time {
	if c.routed {
		return time.Now()
	}
	return c.seen
}

func (c *contact) seemsOff() bool { return !c.missed.IsZero() && c.failures >= offAfter }

func (c *contact) backOff(longest time.Duration) {
	wait := min(firstBackoff<<min(c.failures, 16), longest)
	c.failures++
	c.next = time.Now().Add(wait/2 + rand.N(wait/2))
}

func (c *contact) linked(conn network.Conn) {
	c.introduced, c.outcome = false, ""
	c.punched, c.punchingUntil = time.Now().Before(c.punchingUntil), time.Time{}
	if conn.Stat().Direction == network.DirOutbound {
		c.prove(conn.RemoteMultiaddr())
	}
}

// lost forgives earlier failures only after a link that lasted, so one that flaps is retried ever more slowly.
func (c *contact) lost(lasted time.Duration) {
	if lasted > silence {
		c.failures = 0
	}
	c.backOff(longestBackoff)
}

// A book is what a group remembers across restarts about reaching its members.
type book struct {
	Entries []bookEntry `cbor:"1,keyasint"`
}

type bookEntry struct {
	Key        chain.Key `cbor:"1,keyasint"`
	Addrs      [][]byte  `cbor:"2,keyasint,omitempty"`
	Proven     [][]byte  `cbor:"3,keyasint,omitempty"`
	Introduced bool      `cbor:"4,keyasint,omitempty"`
	SeenMs     int64     `cbor:"5,keyasint,omitempty"`
}

func (g *Group) loadBook() error {
	stored, err := g.log.Get(bookKey)
	var b book
	if stored == nil || wire.Decode(stored, &b) != nil {
		return err // without the book, members can still dial in
	}
	for _, entry := range b.Entries {
		c := g.contactLocked(entry.Key)
		c.addrs, c.proven, c.introduced = p2p.DecodeAddrs(entry.Addrs), p2p.DecodeAddrs(entry.Proven), entry.Introduced
		if entry.SeenMs != 0 {
			c.seen = time.UnixMilli(entry.SeenMs)
		}
	}
	return nil
}

func (g *Group) saveBook() error {
	var b book
	g.mu.Lock()
	g.bookDue = false
	for _, c := range g.contacts {
		if len(c.addrs)+len(c.proven) > 0 || !c.seen.IsZero() {
			b.Entries = append(b.Entries, bookEntry{
				c.key, p2p.EncodeAddrs(c.addrs, reach.MaxAddrs), p2p.EncodeAddrs(c.proven, reach.MaxAddrs), c.introduced,
				max(c.lastSeen().UnixMilli(), 0),
			})
		}
	}
	g.mu.Unlock()
	return g.save(bookKey, chain.Encode(b))
}
