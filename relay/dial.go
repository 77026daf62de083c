package relay

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
)

const (
	maxDials = 12
	// healingDials is how many members that have just lost their routes are tried at once.
	healingDials = 2

	longestBackoff = 10 * time.Second
	// A member that can be reached through a bridge is dialled less urgently.
	bridgedBackoff = 2 * time.Minute
	endedBackoff   = 10 * time.Minute

	bookSpacing = time.Second
	// bookRefresh is how far out the times in the book can be after a crash.
	bookRefresh = 15 * time.Minute
)

// tend keeps the group's links, its own note and its address book up to date.
func (g *Group) tend() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var nextNote, nextBook time.Time
	for {
		select {
		case <-g.wakeTend:
		case <-timer.C:
		case <-g.ctx.Done():
			g.refreshBook()
			g.saveBookIfDue()
			return
		}
		now := time.Now()
		if now.Sub(nextBook) > bookRefresh {
			g.refreshBook()
		}
		g.mu.Lock()
		online := scale(len(g.routesLocked()))
		wake, pruning := g.dialLocked(now, online), g.pruneLocked()
		noting := g.noteDue && !now.Before(nextNote)
		if noting {
			g.noteDue, nextNote = false, now.Add(online.noteSpacing())
		}
		if g.noteDue && nextNote.Before(wake) {
			wake = nextNote
		}
		if g.bookDue && now.Before(nextBook) && nextBook.Before(wake) {
			wake = nextBook
		}
		g.mu.Unlock()
		if noting {
			g.publishNote()
		}
		g.mu.Lock()
		g.passNotesLocked()
		g.mu.Unlock()
		if !now.Before(nextBook) && g.saveBookIfDue() {
			nextBook = now.Add(bookSpacing)
		}
		if !pruning {
			pause(g.ctx, online.rest())
		}
		timer.Reset(time.Until(wake))
	}
}

// refreshBook makes the book due if it would say that someone has just been seen.
func (g *Group) refreshBook() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.contacts {
		g.bookDue = g.bookDue || c.routed
	}
}

func (g *Group) saveBookIfDue() (due bool) {
	g.mu.Lock()
	due = g.bookDue
	g.mu.Unlock()
	if due {
		if err := g.saveBook(); err != nil {
			g.logger.Warn("could not save members' addresses", "error", err)
		}
	}
	return due
}

func (g *Group) save(key, value []byte) error {
	return g.log.Put(eventstore.Pair{Key: key, Value: value})
}

// dialLocked starts the attempts that are due, and returns when to look again.
// A member that stays without a route is always tried, which heals partitions;
// the others only while links are few.
func (g *Group) dialLocked(now time.Time, online scale) (wake time.Time) {
	wake = now.Add(time.Minute)
	routes := g.routesLocked()
	// Attempts are counted apart for members that seem to be off, or they would take every turn.
	trying := map[bool]int{}
	var due []*contact
	for _, c := range g.contacts {
		_, routed := routes[c.key]
		g.bookDue = g.bookDue || routed != c.routed
		c.noteRoute(routed, now, online.noteLag())
		switch {
		case c.trying:
			trying[c.seemsOff()]++
		case g.links[c.key] != nil || !g.diallableLocked(c):
		case !c.next.After(now):
			due = append(due, c)
		case c.next.Before(wake):
			wake = c.next
		}
	}
	rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	slices.SortStableFunc(due, func(a, b *contact) int {
		return cmp.Or(cmp.Compare(a.failures, b.failures), cmp.Compare(len(b.proven), len(a.proven)))
	})
	for _, c := range due {
		room := online.soughtLinks() - len(g.links)
		switch {
		case g.prefersLocked(c.key) || c.seemsOff():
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
			g.spawn(func() { g.attempt(c) })
		}
	}
	return wake
}

func (g *Group) attempt(c *contact) {
	err := g.reach(c)
	if err != nil {
		g.logger.Debug("no link yet", "peer", c.key)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	c.trying = false
	if err != nil && !errors.Is(err, errBusy) {
		c.tried, c.outcome = time.Now(), outcomeOf(err, c.addresses())
	}
	g.wakeTend.Ring()
	switch _, routed := g.routesLocked()[c.key]; {
	case err == nil:
	case errors.Is(err, errEnded):
		c.next = time.Now().Add(endedBackoff)
	case routed && !g.prefersLocked(c.key):
		c.backOff(bridgedBackoff)
	default:
		c.backOff(max(longestBackoff, time.Duration(len(g.contacts))*time.Second/4))
	}
}

// reach makes a link or, where either side does not count the other, lets them compare their standing.
func (g *Group) reach(c *contact) error {
	ctx := g.ctx
	g.mu.Lock()
	addrs := c.addresses()
	g.mu.Unlock()
	conn, err := g.connect(ctx, c, addrs)
	if err != nil {
		return dialFailure{err}
	}
	mutual := func() bool { return g.counts(c.key) && g.counts(g.host.self) }
	if mutual() {
		if err = g.openLink(ctx, conn, c); err == nil || errors.Is(err, errBusy) {
			return err
		}
	}
	if err := g.meet(ctx, conn); err != nil {
		return err
	}
	if !mutual() {
		return errNotServed
	}
	return g.openLink(ctx, conn, c)
}

// pruneLocked drops one link that neither end needs, if there are too many. It reports whether one is on its way out.
func (g *Group) pruneLocked() bool {
	if len(g.links) <= 2*targetLinks {
		return false
	}
	for _, l := range g.links {
		note := g.notes[l.peer]
		if l.ctx.Err() != nil {
			return true // one at a time, so that the way round each is still there
		}
		if note == nil || len(note.Neighbours) <= targetLinks/2 || l.streams.Load() > 0 {
			continue
		}
		others := slices.DeleteFunc(slices.Collect(maps.Keys(g.links)), func(k chain.Key) bool { return k == l.peer })
		if _, ok := g.notes.Routes(g.host.self, others, 2, nil)[l.peer]; ok {
			l.end()
			return true
		}
	}
	return false
}

// connected gives a member that has dialled in a moment to open the link itself.
func (g *Group) connected(peer chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.contacts[peer]; c != nil && c.trying {
		g.announceLocked() // a hole punch may be waiting for it
	} else if c != nil {
		c.next = time.Now().Add(time.Second)
		g.wakeTend.Ring()
	}
}

// moved reacts to a change of this host's addresses: old failures say nothing about the new network.
func (g *Group) moved() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.contacts {
		c.retrySoon()
	}
	g.noteDue = true
	g.wakeTend.Ring()
}
