// Package media carries calls: packets that are worthless if late, and so are
// never gossiped, stored or sent twice.
//
// Each sender encrypts with a key of its own. The other participants get it on a
// stream that is private to the two, and it changes whenever one of those streams
// opens or closes. Whoever forwards packets needs no key, and in an encrypted group is not told the call's name.
//
// Receivers choose the paths. One opens a leg to a neighbour and says which
// senders' tracks it wants, and by what way; that neighbour asks the next in turn,
// for all its own legs at once. A direct mesh, a forwarder and a hairpin are only
// different ways, so participants that briefly disagree on one still hear each other.
//
// This package is a part of the node. Apps use [idrelay/node].
package media

const (
	// MaxPacket is the largest packet, in bytes.
	MaxPacket = 8 << 10
	// maxTracks is how many tracks a sender has. They are numbered from 0.
	maxTracks = 64
	// maxParticipants is the size of the largest call.
	maxParticipants = 32
	// meshSize is the most participants that each send to each.
	meshSize = 6
)

// Tracks is a set of track numbers, one bit each.
type Tracks uint64

// AllTracks holds every track.
const AllTracks = ^Tracks(0)

func (t Tracks) has(track uint8) bool { return t>>track&1 == 1 }
