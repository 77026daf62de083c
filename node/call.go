package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain/group"
	"idrelay/media"
	"idrelay/node/internal/names"
	"idrelay/node/internal/rooms"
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
//
// In an encrypted group the name is an address, as for Message. Each private channel and direct conversation has one
// call, which only its readers can list or join. Whoever is put out of the channel leaves that too.
func (g *Group) JoinCall(name string, usual Tracks) (*Call, error) {
	room, err := rooms.Room{Name: name}, g.allowed(group.Read)
	if err == nil && g.Encrypted() && names.Key(name) != "" {
		if err = g.writable(g.ctx, group.Read); err == nil {
			room, err = g.destination(g.ctx, name)
		}
	}
	if err != nil {
		return nil, err
	}
	call, err := g.calls.JoinNamed(callIn(g.calls, room), usual)
	if errors.Is(err, media.ErrJoined) {
		err = fmt.Errorf("%w %q", err, name)
	}
	return call, err
}

// privateCall is the name of a circle's call. Its channel's name may be too long for one, or not have come yet.
const privateCall = "@"

// callIn returns the name of a room's call. One under way keeps its spelling, with the one that this node
// is in first. A new one gets the composed name, so that two who begin it at once still meet.
func callIn(calls *media.Switch, room rooms.Room) media.Name {
	if !room.Public() {
		return media.Name{Circle: room.Circle, Text: privateCall}
	}
	var all []string
	for name := range calls.AllCalls() {
		if name.Circle == room.Circle {
			all = append(all, name.Text)
		}
	}
	composed := names.Key(room.Name)
	own := slices.DeleteFunc(append(slices.Clone(all), room.Name, composed), func(text string) bool { return calls.CallNamed(media.Name{Text: text}) == nil })
	return media.Name{Text: cmp.Or(names.Pick(room.Name, own), names.Pick(room.Name, all), composed)}
}

// Call returns this node's part in a call that it has joined.
func (g *Group) Call(name string) (*Call, error) {
	room, _, err := g.resolve(name)
	if err != nil {
		return nil, err
	}
	if call := g.calls.CallNamed(callIn(g.calls, room)); call != nil && name != "" {
		return call, nil
	}
	return nil, notFound("this node is not in a call named %q; enter one with [Group.JoinCall]", name)
}

// Calls returns who is in each of the calls that this node may join, by the name that JoinCall takes.
func (g *Group) Calls() map[string][]MemberID {
	calls := map[string][]MemberID{}
	atlas, err := g.rooms.Atlas()
	if err != nil { // a store that cannot be read has a warning of its own
		return calls
	}
	for name, members := range g.calls.AllCalls() {
		if room := atlas.Room(name.Circle, name.Text); room.Public() || name.Text == privateCall {
			calls[atlas.Address(room)] = members
		}
	}
	return calls
}
