// Package feature names what a node can do beyond the first release, which names nothing.
// A node uses a feature with a peer only once that peer has named it, on their link, in its reach note or in a request.
package feature

// A Set has one bit for each feature. A bit keeps its meaning for good, and unknown ones are ignored.
type Set uint64

const (
	// Pacing sends blobs no faster than the receiver grants.
	Pacing Set = 1 << iota
	// ManyLinks takes the streams of links in over a thousand groups on one connection.
	ManyLinks
	// Packing reads events in the packed form, in gossip and in answer to its pulls.
	Packing
	// Trees forwards gossip along trees, and wants only the copies that it asks for.
	Trees
	// Sketches answers a sketch of a puller's tips with those of its own that differ.
	Sketches

	// Own is what this build can do.
	Own = Pacing | ManyLinks | Packing | Trees | Sketches
)

// Has reports whether all of wanted are in the set.
func (s Set) Has(wanted Set) bool { return s&wanted == wanted }
