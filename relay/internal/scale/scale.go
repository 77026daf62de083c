// Package scale says how many links a member keeps, and how often it speaks, as its group grows.
package scale

import "time"

const (
	// TargetLinks is how many links a member seeks. It accepts more.
	TargetLinks = 8
	// KeptLinks is how many it has before it drops spare ones.
	KeptLinks = 2 * TargetLinks
	// largeGroupLinks is what it seeks among more members than it would keep links to.
	largeGroupLinks = 6

	// The waits grow by a step for every TargetLinks members, up to mostSteps.
	noteStep  = 50 * time.Millisecond
	restStep  = 20 * time.Millisecond
	mostSteps = 32

	leastDigestWait = 300 * time.Millisecond
)

// Others is a number of other members. Each hears every reach note and adds a
// tip to every sync, so the more there are, the less often a member speaks.
type Others int

func (n Others) steps() time.Duration { return time.Duration(min(n/TargetLinks, mostSteps)) }

// SoughtLinks is how many links a member dials for.
func (n Others) SoughtLinks() int {
	if n > KeptLinks {
		return largeGroupLinks
	}
	return TargetLinks
}

// NoteSpacing is the least time between a member's own notes.
func (n Others) NoteSpacing() time.Duration { return noteStep * (1 + n.steps()) }

// Rest is how long changes to the topology gather before they are acted on again.
func (n Others) Rest() time.Duration { return restStep * n.steps() }

// NoteLag is about the longest that a new link takes to show in everyone's routes.
func (n Others) NoteLag() time.Duration { return n.NoteSpacing() + 4*n.Rest() }

// DigestWait is how soon after a change neighbours hear of the new digest.
func (n Others) DigestWait() time.Duration { return max(leastDigestWait, n.NoteSpacing()) }
