// Package dial decides whom a member dials, when, and which links it drops.
//
// It does no IO, reads no clock and takes no lock. A [Planner] is told what has happened, and asked what
// to do next; the same seed and the same inputs give the same answers.
package dial

import (
	"math/rand/v2"
	"slices"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

// A Planner holds one member's contacts in one group.
type Planner struct {
	// Unsaved is set when contacts change in a way that should outlast a restart. Whoever saves them clears it.
	Unsaved bool

	random    *rand.Rand
	contacts  []*Contact // in the order of their adding, since a map's would differ from run to run
	byKey     map[chain.Key]*Contact
	preferred map[string][]chain.Key // by purpose
}

// NewPlanner returns a planner with no contacts, which makes all its random choices from source.
func NewPlanner(source rand.Source) *Planner {
	return &Planner{random: rand.New(source), byKey: map[chain.Key]*Contact{}, preferred: map[string][]chain.Key{}}
}

// Add returns a contact, adding it if it is new.
func (p *Planner) Add(key chain.Key, now time.Time) *Contact {
	c := p.byKey[key]
	if c == nil {
		c = &Contact{Key: key, Added: now}
		p.byKey[key], p.contacts = c, append(p.contacts, c)
	}
	return c
}

// Contact returns nil for a key that is no contact.
func (p *Planner) Contact(key chain.Key) *Contact { return p.byKey[key] }

// Contacts returns them all, until the next Add or Remove.
func (p *Planner) Contacts() []*Contact { return p.contacts }

// Remove deletes the contacts for which gone is true.
func (p *Planner) Remove(gone func(*Contact) bool) {
	p.contacts = slices.DeleteFunc(p.contacts, func(c *Contact) bool {
		if !gone(c) {
			return false
		}
		delete(p.byKey, c.Key)
		p.Unsaved = true
		return true
	})
}

// Prefer replaces the members to whom direct links are wanted for a purpose, and reports whether they differ.
func (p *Planner) Prefer(purpose string, members []chain.Key) (changed bool) {
	changed = !slices.Equal(p.preferred[purpose], members)
	if p.preferred[purpose] = members; len(members) == 0 {
		delete(p.preferred, purpose)
	}
	return changed
}

func (p *Planner) prefers(member chain.Key) bool {
	for _, members := range p.preferred {
		if slices.Contains(members, member) {
			return true
		}
	}
	return false
}

// News is what a member's new note says about dialling it.
type News struct {
	Addrs []ma.Multiaddr
	// Private says that it is in privacy mode, so that no earlier address of its may be kept.
	Private bool
	// Back says that it had no note, or no links in the last. A hole punch may have become possible.
	Back bool
}

// Heard takes the news in a member's note.
func (p *Planner) Heard(key chain.Key, news News, now time.Time) {
	c := p.Add(key, now)
	if !slices.EqualFunc(news.Addrs, c.Claimed, ma.Multiaddr.Equal) {
		c.Claimed, p.Unsaved = news.Addrs, true
		c.RetrySoon()
	}
	if news.Private && len(c.Proven) > 0 {
		c.Proven, p.Unsaved = nil, true
	}
	if news.Back {
		c.RetrySoon()
	}
}

// Linked takes a new link. dialled is the address that worked, or nil if the other end dialled.
func (p *Planner) Linked(key chain.Key, dialled ma.Multiaddr, now time.Time) {
	c := p.Add(key, now)
	c.Introduced, c.Failure, p.Unsaved = false, "", true
	if dialled != nil {
		c.prove(dialled)
	}
}

// Unlinked forgives earlier failures only after a link that lasted, so one that flaps is retried ever more slowly.
func (p *Planner) Unlinked(key chain.Key, lasted time.Duration, now time.Time) {
	if c := p.byKey[key]; c != nil {
		if lasted > lasting {
			c.failures = 0
		}
		p.backOff(c, LongestBackoff, now)
	}
}

// An Outcome is how an attempt ended.
type Outcome uint8

// The outcomes.
const (
	// Succeeded made a link.
	Succeeded Outcome = iota
	// Failed made none.
	Failed
	// Dismissed was shown that this node is no longer a member.
	Dismissed
)

// Finished ends an attempt that Plan began.
func (p *Planner) Finished(c *Contact, outcome Outcome, routed bool, now time.Time) {
	switch c.trying = false; {
	case outcome == Succeeded:
	case outcome == Dismissed:
		c.next = now.Add(endedBackoff)
	case routed && !p.prefers(c.Key):
		p.backOff(c, bridgedBackoff, now)
	default:
		p.backOff(c, max(LongestBackoff, time.Duration(len(p.contacts))*time.Second/4), now)
	}
}

func (p *Planner) backOff(c *Contact, longest time.Duration, now time.Time) {
	wait := min(firstBackoff<<min(c.failures, 16), longest)
	c.failures++
	c.next = now.Add(p.upToTwice(wait / 2))
}

// upToTwice spreads a wait, so that members who began it together do not end it together.
func (p *Planner) upToTwice(least time.Duration) time.Duration {
	return least + time.Duration(p.random.Int64N(int64(least)))
}
