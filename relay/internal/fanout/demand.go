package fanout

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

const (
	// MostCopies is the most that a member can ask for.
	MostCopies = 4
	// An extra copy is kept for a term. That doubles each time that doing without proves too soon.
	firstTerm   = 30 * time.Second
	longestTerm = 8 * time.Minute
)

// A Demand is how many copies of each envelope a member asks for. The zero value asks for one.
type Demand struct {
	extra  int
	term   time.Duration
	raised time.Time
}

// Copies returns the demand: one fewer for each term that has passed since it was raised.
func (d *Demand) Copies(now time.Time) int {
	if d.extra == 0 {
		return 1
	}
	return 1 + max(0, d.extra-int(now.Sub(d.raised)/d.term))
}

// A Pull is one that has brought a member some authors' messages.
type Pull struct {
	Self    chain.Key
	Authors []chain.Key
	Began   time.Time
	// MaxHops is the group's setting, and Members its size.
	MaxHops int
	Members scale.Others
}

// Pulled raises the demand if a tree should have brought what a pull did, and reports whether it has risen.
// A member whose links have just changed, be it the author or the puller, may only be catching up.
func (d *Demand) Pulled(g *Graph, notes reach.Table, p Pull, now time.Time) (risen bool) {
	settle := p.Members.NoteLag() + 2*p.Members.DigestWait()
	settled := func(member chain.Key) bool { return notes[member] != nil && p.Began.Sub(notes[member].Heard) >= settle }
	return settled(p.Self) && slices.ContainsFunc(p.Authors, func(author chain.Key) bool {
		return settled(author) && g.reaches(author, p.Self, p.MaxHops)
	}) && d.missed(now, settle)
}

// missed passes over misses for settle after a rise, as those may be of events that were sent before it.
func (d *Demand) missed(now time.Time, settle time.Duration) (risen bool) {
	since, before := now.Sub(d.raised), d.Copies(now)
	switch {
	case d.extra > 0 && since < settle:
		return false
	case d.extra == 0 || since >= time.Duration(d.extra+1)*d.term:
		d.term = firstTerm // one copy was enough for a whole term
	case since >= d.term:
		d.term = min(2*d.term, longestTerm)
	}
	d.extra, d.raised = min(before, MostCopies-1), now
	return before < MostCopies
}
