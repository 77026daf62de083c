package dial

import (
	"slices"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
)

const (
	firstBackoff = 200 * time.Millisecond
	// LongestBackoff is the longest wait before a member with no route is tried again, in a small group.
	LongestBackoff = 10 * time.Second
	// A member that can be reached through a bridge is dialled less urgently.
	bridgedBackoff = 2 * time.Minute
	endedBackoff   = 10 * time.Minute

	// offAfter is how many failed attempts suggest that a member with no route is switched off.
	offAfter = 2
	// lasting is the age at which a link shows that earlier failures are over.
	lasting = 10 * time.Second
)

// A Contact is someone to dial: a member, or someone whom a ticket named.
type Contact struct {
	Key   chain.Key
	Added time.Time
	// Claimed are the addresses in the member's note. Proven are those that a ticket gave or a dial confirmed.
	Claimed, Proven []ma.Multiaddr
	// Introduced is set from when a ticket names the contact until there is a link.
	Introduced bool
	// Routed says that there was a route to it at the last plan, and Seen when there last was one.
	Routed bool
	Seen   time.Time
	// Tried is when the last attempt failed, and Failure says how, for the user.
	Tried   time.Time
	Failure string

	trying   bool
	failures int
	next     time.Time
	// missed is when a contact that has no route becomes worth an extra link. It is zero while there is one.
	missed time.Time
}

// Addresses returns where to dial the contact, the proven places first.
func (c *Contact) Addresses() []ma.Multiaddr {
	all := slices.Clone(c.Proven)
	for _, addr := range c.Claimed {
		if !slices.ContainsFunc(all, addr.Equal) {
			all = append(all, addr)
		}
	}
	return all
}

// Found gives a contact addresses that come from somewhere other than its note, and makes it due.
func (c *Contact) Found(addrs ...ma.Multiaddr) {
	c.prove(addrs...)
	c.RetrySoon()
}

// RetrySoon forgets a contact's failures, for when something has changed that may have caused them.
func (c *Contact) RetrySoon() { c.failures, c.next, c.missed = 0, time.Time{}, time.Time{} }

// DialledIn gives a contact that has connected a moment to open the link itself.
// It reports whether an attempt on it is under way, and then changes nothing.
func (c *Contact) DialledIn(now time.Time) (trying bool) {
	if !c.trying {
		c.next = now.Add(time.Second)
	}
	return c.trying
}

func (c *Contact) prove(addrs ...ma.Multiaddr) {
	older := slices.DeleteFunc(slices.Clone(c.Proven), func(a ma.Multiaddr) bool { return slices.ContainsFunc(addrs, a.Equal) })
	c.Proven = slices.Concat(addrs, older)
	c.Proven = c.Proven[:min(len(c.Proven), reach.MaxAddrs/2)]
}

func (c *Contact) seemsOff() bool { return !c.missed.IsZero() && c.failures >= offAfter }
