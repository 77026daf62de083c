package relay

import "time"

// Every member hears every reach note, and tips are as many as the members. So
// the larger a group is, the less often and to the fewer links each one speaks.
const (
	// targetLinks is how many links a member seeks. It accepts more, and drops
	// spare ones above twice as many.
	targetLinks = 8
	// largeGroupLinks is what it seeks among more members than it would keep links to.
	largeGroupLinks = 6

	// Each of these grows by as much again for every targetLinks members.
	noteStep = 50 * time.Millisecond
	restStep = 20 * time.Millisecond

	longestRest     = 500 * time.Millisecond
	firstDigestWait = 300 * time.Millisecond
)

// A scale is the number of others in a group.
type scale int

func (g *Group) scaleLocked() scale { return scale(len(g.contacts)) }

func (s scale) steps() time.Duration { return time.Duration(s / targetLinks) }

func (s scale) soughtLinks() int {
	if s > 2*targetLinks {
		return largeGroupLinks
	}
	return targetLinks
}

// noteSpacing is the least time between a member's own notes.
func (s scale) noteSpacing() time.Duration { return noteStep * (1 + s.steps()) }

// rest is how long changes to the topology gather before they are acted on again.
func (s scale) rest() time.Duration { return min(restStep*s.steps(), longestRest) }

// noteLag is about the longest that a new link takes to show in everyone's routes.
func (s scale) noteLag() time.Duration { return s.noteSpacing() + 4*s.rest() }

// digestWait is how soon after a change neighbours hear of the new digest.
func (s scale) digestWait() time.Duration { return max(firstDigestWait, s.noteSpacing()) }
