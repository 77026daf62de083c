package dial

import (
	"cmp"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

const (
	maxDials = 12
	// healingDials is how many members that have just lost their routes are tried at once.
	healingDials = 2
	idleTime     = time.Minute
)

// Surroundings are where a member stands when it plans.
type Surroundings struct {
	// Links counts its links, and Online the members to whom it has routes, its neighbours included.
	Links  int
	Online scale.Others

	Linked, Routed func(chain.Key) bool
	// Diallable reports whether there is any way to try a contact.
	Diallable func(*Contact) bool
}

// Plan returns the contacts to dial now, and when to plan again if nothing happens sooner. Each attempt must end in Finished.
// A member that stays without a route is always tried, which heals partitions; the others only while links are few.
func (p *Planner) Plan(around Surroundings, now time.Time) (attempts []*Contact, wake time.Time) {
	wake = now.Add(idleTime)
	// Attempts are counted apart for members that seem to be off, or they would take every turn.
	trying := map[bool]int{}
	var due []*Contact
	for _, c := range p.contacts {
		p.observeRoute(c, around.Routed(c.Key), around.Online.NoteLag(), now)
		switch {
		case c.trying:
			trying[c.seemsOff()]++
		case around.Linked(c.Key) || !around.Diallable(c):
		case !c.next.After(now):
			due = append(due, c)
		case c.next.Before(wake):
			wake = c.next
		}
	}
	p.random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	slices.SortStableFunc(due, func(a, b *Contact) int {
		return cmp.Or(cmp.Compare(a.failures, b.failures), cmp.Compare(len(b.Proven), len(a.Proven)))
	})
	for _, c := range due {
		room := around.Online.SoughtLinks() - around.Links
		switch {
		case p.prefers(c.Key) || c.seemsOff():
			room = maxDials
		case c.missed.IsZero():
		case !c.missed.After(now):
			room = max(room, healingDials)
		case c.missed.Before(wake):
			wake = c.missed
		}
		if trying[c.seemsOff()] < room {
			c.trying = true
			trying[c.seemsOff()]++
			attempts = append(attempts, c)
		}
	}
	return attempts, wake
}

// observeRoute gives a missing route time to show up, as notes lag behind links.
// Otherwise the whole group would dial each member that joins or returns.
func (p *Planner) observeRoute(c *Contact, routed bool, lag time.Duration, now time.Time) {
	p.Unsaved = p.Unsaved || routed != c.Routed
	if routed || c.Routed {
		c.Seen = now
	}
	if c.Routed = routed; routed {
		c.missed = time.Time{}
	} else if c.missed.IsZero() {
		c.missed = now.Add(p.upToTwice(lag))
		if latest := now.Add(LongestBackoff); c.next.After(latest) {
			c.next = latest // the longer wait was for a member behind a bridge
		}
	}
}

// A Link is one of a member's own.
type Link struct {
	Peer chain.Key
	// InUse says that streams cross it, and Ending that it is on its way out.
	InUse, Ending bool
}

// Prune picks a link that neither end needs, if there are too many: its peer has others, and stays within two bridges.
// While one is ending it names that one again, so that the way round each is still there when it goes.
func (p *Planner) Prune(self chain.Key, links []Link, notes reach.Table) (spare chain.Key, found bool) {
	if len(links) <= scale.KeptLinks {
		return spare, false
	}
	peers := make([]chain.Key, len(links))
	for i, l := range links {
		if peers[i] = l.Peer; l.Ending {
			return l.Peer, true
		}
	}
	for _, i := range p.random.Perm(len(links)) {
		l := links[i]
		if note := notes[l.Peer]; note == nil || len(note.Neighbours) <= scale.TargetLinks/2 || l.InUse {
			continue
		}
		if _, ok := notes.Routes(self, slices.Concat(peers[:i], peers[i+1:]), 2, nil)[l.Peer]; ok {
			return l.Peer, true
		}
	}
	return spare, false
}
