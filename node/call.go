package node

import (
	"cmp"
	"maps"
	"slices"

	"idrelay/chain/group"
	"idrelay/media"
	"idrelay/node/internal/names"
)

type (
	// A Call is this node's part in a call.
	//
	//	Send(track uint8, payload []byte) error        never waits
	//	Receive(ctx context.Context) (Packet, error)   returns the next packet
	//	Want(participant MemberID, tracks Tracks)      chooses what to get of theirs
	//	Status() CallStatus                            describes the paths
	//	Leave()                                        ends it
	Call = media.Call
	// A Packet is what one Send gave.
	//
	//	From    MemberID
	//	Track   uint8
	//	Payload []byte
	Packet = media.Packet
	// Tracks is a set of track numbers, one bit each: 1<<0 is track 0 alone.
	Tracks = media.Tracks
	// CallStatus says how this node hears, and is heard by, each other participant.
	//
	//	Mode      string  "mesh" or "forwarder"
	//	Forwarder string  that member's ID
	//	Sent      uint64  this node's packets
	//	Uploaded  uint64  the copies of them that left it
	//	Legs              one for each other participant:
	//		Peer MemberID
	//		Path "direct", "forwarder" or "hairpin"
	//		Via  []MemberID, the forwarder or the privacy relay
	//		Sent, Received, Lost uint64
	CallStatus = media.Status
)

const (
	// AllTracks holds all 64 tracks.
	AllTracks = media.AllTracks
	// MaxPacket is the largest packet of a call, in bytes.
	MaxPacket = media.MaxPacket
)

// ErrLeft is what a Call's Send and Receive return once this node has left it.
var ErrLeft = media.ErrLeft

// JoinCall enters a call, which exists for as long as anyone is in it. The node
// receives the usual tracks of each participant, until Call.Want says otherwise.
// Packets are encrypted by their sender, and never stored. The name matches in any Unicode form.
func (g *Group) JoinCall(name string, usual Tracks) (*Call, error) {
	if err := g.allowed(group.Read); err != nil {
		return nil, err
	}
	// A new call gets the composed name, so that two who begin it at once still meet.
	return g.calls.Join(cmp.Or(callNamed(g.calls, name), names.Key(name)), usual)
}

// callNamed returns how a call under way spells a name, with the one that this node is in first.
func callNamed(calls *media.Switch, name string) string {
	all := slices.Collect(maps.Keys(calls.Calls()))
	own := slices.DeleteFunc(append(slices.Clone(all), name, names.Key(name)), func(other string) bool { return calls.Call(other) == nil })
	return cmp.Or(names.Pick(name, own), names.Pick(name, all))
}

// Call returns this node's part in a call that it has joined.
func (g *Group) Call(name string) (*Call, error) {
	if call := g.calls.Call(callNamed(g.calls, name)); call != nil {
		return call, nil
	}
	return nil, notFound("this node is not in a call named %q; enter one with [Group.JoinCall]", name)
}

// Calls returns who is in each of the group's calls, by name.
func (g *Group) Calls() map[string][]MemberID { return g.calls.Calls() }
