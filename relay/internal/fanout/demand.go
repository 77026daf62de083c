package fanout

import "time"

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

// Missed takes the news that an event had to be pulled, though its tree should have brought it, and
// reports whether the demand has risen. For settle after that, misses may be of events sent before, and are passed over.
func (d *Demand) Missed(now time.Time, settle time.Duration) (risen bool) {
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
