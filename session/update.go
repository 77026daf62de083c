package session

import "idrelay/chain"

// An UpdateType says what an Update is about.
type UpdateType string

// What a watcher is told.
const (
	// Frame holds Index and Payload. It is provisional until its Checkpoint.
	Frame UpdateType = "frame"
	// State holds in Payload the app's state before frame Index, which replaces
	// all that came earlier. It too is provisional until its Checkpoint.
	State UpdateType = "state"
	// Confirmation is a checkpoint: it holds Segment, Index, Count, Root and Salt.
	Confirmation UpdateType = "checkpoint"
	// Gap says that Count frames from Index will not come.
	Gap UpdateType = "gap"
	// Equivocation says that the writer has signed a second checkpoint for Segment.
	Equivocation UpdateType = "equivocation"
	// End holds Clean. A session whose writer was only out of reach may go on after an unclean one.
	End UpdateType = "closed"
)

// An Update is one thing that has happened in a session.
type Update struct {
	Type    UpdateType
	Session chain.ID
	Author  chain.Key
	// AuthorName is filled in by the node.
	AuthorName string

	Index, Count uint64
	Payload      []byte

	Segment uint64
	Root    chain.ID
	Salt    Salt
	// Verified says that a checkpoint matches what this watcher got, and Mismatch
	// that it contradicts it. With neither, the watcher missed part of the segment.
	Verified, Mismatch bool

	// Clean says that the writer closed the session, and that nothing it signed was contradicted.
	Clean bool
}
