package pull

import "time"

const (
	spacing      = 50 * time.Millisecond
	guestSpacing = 2 * time.Second
	retry        = 2 * time.Second
	longRest     = 30 * time.Second
)

// An Outcome is how a pull ended.
type Outcome uint8

// The outcomes.
const (
	// Done got all that the peer had.
	Done Outcome = iota
	// Failed broke off.
	Failed
	// Wasteful was sent too much that could not be linked.
	Wasteful
	// Newer met events of a later version, which each further pull would bring again.
	Newer
)

// Rest returns how long to leave a neighbour alone after a pull, and whether to pull again then with no new reason.
func (o Outcome) Rest() (rest time.Duration, again bool) {
	switch o {
	case Failed:
		return retry, true
	case Wasteful:
		return longRest, true
	case Newer:
		return longRest, false
	}
	return spacing, false
}

// A Guest spaces the pulls from a peer with which there is no link. The zero value is ready.
type Guest struct {
	pulling bool
	ended   time.Time
	outcome Outcome
}

// Begin reports whether a pull may start. A member need not wait as a stranger must.
func (g *Guest) Begin(member bool, now time.Time) bool {
	rested := now.Sub(g.ended)
	if g.pulling || !member && rested < guestSpacing || g.outcome == Newer && rested < longRest {
		return false
	}
	g.pulling = true
	return true
}

// End takes the outcome of the pull that Begin allowed.
func (g *Guest) End(outcome Outcome, now time.Time) { *g = Guest{ended: now, outcome: outcome} }

// Pulling reports whether a pull is under way.
func (g *Guest) Pulling() bool { return g.pulling }

// Newer reports whether the last pull met events of a later version.
func (g *Guest) Newer() bool { return g.outcome == Newer }
