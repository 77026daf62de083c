// Package pull decides when a member pulls, and which of the peers that have the same events it pulls them from.
//
// A pull first asks a peer for its tips, which is cheap, and then fetches what leads up to them. Several peers
// usually have the same news, so all but one of the pulls hold back between those steps, and mostly find
// nothing left to fetch. The package does no IO, reads no clock and takes no lock.
package pull

import (
	"slices"
	"time"

	"idrelay/chain"
)

const (
	// A pull waits for this long at a time while gossip, or another pull, is bringing the same events.
	gossipGrace = 200 * time.Millisecond
	pullGrace   = 2 * time.Second
	// leastPace is how many must come in such a while for that to be believed.
	leastPace = 64
)

// A Pull is one that has its peer's tips.
type Pull struct {
	Tips []chain.Ref
	// Total is about how many events it lacked at first.
	Total uint64

	fetching bool
	// grace is its last wait, if it has had one, and lacked what it lacked before that.
	grace  time.Duration
	lacked uint64
}

// A Schedule holds one member's pulls in one group. The zero value is ready.
type Schedule struct {
	pulls      []*Pull
	lastGossip time.Time
}

// HeardGossip takes the arrival of new events by gossip.
func (s *Schedule) HeardGossip(now time.Time) { s.lastGossip = now }

// Begin adds a pull, which must be ended.
func (s *Schedule) Begin(tips []chain.Ref, lacking uint64) *Pull {
	p := &Pull{Tips: tips, Total: lacking}
	s.pulls = append(s.pulls, p)
	return p
}

// End removes a pull.
func (s *Schedule) End(p *Pull) {
	s.pulls = slices.DeleteFunc(s.pulls, func(other *Pull) bool { return other == p })
}

// Pulls returns those under way.
func (s *Schedule) Pulls() []*Pull { return slices.Clone(s.pulls) }

// Turn returns how long a pull should wait before it asks again, or 0 if it should fetch now:
// when nothing else is bringing its events, or not fast enough.
func (s *Schedule) Turn(p *Pull, lacking uint64, now time.Time) (wait time.Duration) {
	switch slow := p.grace > 0 && p.lacked < lacking+leastPace; {
	case lacking == 0:
		return 0 // what little it does is no reason for others to wait
	case slow:
	case s.fetching():
		wait = pullGrace
	case !s.lastGossip.IsZero() && now.Sub(s.lastGossip) < gossipGrace:
		wait = gossipGrace
	}
	p.fetching, p.grace, p.lacked = wait == 0, wait, lacking
	return wait
}

// Waiting reports whether a pull still has reason to sit out the wait that Turn gave it.
func (s *Schedule) Waiting(p *Pull, lacking uint64) bool {
	return lacking > 0 && (p.grace != pullGrace || s.fetching())
}

func (s *Schedule) fetching() bool {
	return slices.ContainsFunc(s.pulls, func(p *Pull) bool { return p.fetching })
}
