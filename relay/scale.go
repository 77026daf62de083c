package relay

import "time"

const (
	// targetLinks is how many links a member seeks. It accepts more, and drops
	// spare ones above twice as many.
	targetLinks = 8
	// largeGroupLinks is what it seeks among more members than it would keep links to.
	largeGroupLinks = 6

	// The waits grow by a step for every targetLinks members, up to mostSteps.
	noteStep  = 50 * time.Millisecond
	restStep  = 20 * time.Millisecond
	mostSteps = 32

	leastDigestWait = 300 * time.Millisecond
)

// A scale is a number of other members. Each hears every reach note and adds a
// tip to every sync, so the more there are, the less often a member speaks.
type scale int

func (s scale) steps() time.Duration { return time.Duration(min(s/targetLinks, mostSteps)) }

func (s scale) soughtLinks() int {
	if s > 2*targetLinks {
		return largeGroupLinks
	}
	return targetLinks
}

// noteSpacing is the least time between a member's own notes.
func (s scale) noteSpacing() time.Duration { return noteStep * (1 + s.steps()) }

// rest is how long changes to the topology gather before they are acted on again.
func (s scale) rest() time.Duration { return restStep * s.steps() }

// noteLag is about the longest that a new link takes to show in everyone's routes.
func (s scale) noteLag() time.Duration { return s.noteSpacing() + 4*s.rest() }

// digestWait is how soon after a change neighbours hear of the new digest.
func (s scale) digestWait() time.Duration { return max(leastDigestWait, s.noteSpacing()) }
