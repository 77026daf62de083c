package node

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"idrelay/eventstore"
	"idrelay/node/internal/inbox"
	"idrelay/node/internal/rooms"
)

// MaxUnread is where the count of a conversation's unread messages stops.
const MaxUnread = 10_000

// A Conversation is a public channel, a private one, or a direct conversation. Its Name is its address.
type Conversation struct {
	Channel
	// Private says that only People read it.
	Private bool     `json:"private,omitempty"`
	People  []Member `json:"people,omitempty"`
	// Maker is the person who made a private channel, and who alone changes its people and its mode.
	Maker *Member `json:"maker,omitempty"`
	// With is the other person of a direct conversation.
	With *Member `json:"with,omitempty"`
	// Unread is set only by Conversations.
	Unread int `json:"unread"`
}

// Conversation returns the one that an address stands for.
func (g *Group) Conversation(address string) (Conversation, error) {
	room, _, err := g.resolve(address)
	if err != nil {
		return Conversation{}, err
	}
	return g.conversation(room)
}

func (g *Group) conversation(room rooms.Room) (Conversation, error) {
	atlas, err := g.rooms.Atlas()
	if err != nil {
		return Conversation{}, err
	}
	c := Conversation{Channel: channelOf(atlas.Address(room), g.keepMs(room)), Private: !room.Public()}
	if !c.Private {
		return c, nil
	}
	state := g.state()
	for _, p := range state.People().Readers(room.Circle) {
		c.People = append(c.People, authorOf(state, state.Tenure(p.Lead().ID)))
	}
	slices.SortStableFunc(c.People, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	if p := state.People().Maker(room.Circle); p != nil {
		c.Maker = new(authorOf(state, state.Tenure(p.Lead().ID)))
	}
	if p := state.People().Person(rooms.Partner(room.Circle, atlas.Self.ID)); room.Circle.IsPair() && p != nil {
		c.With = new(authorOf(state, state.Tenure(p.Lead().ID)))
	}
	return c, nil
}

// Conversations returns, with what is unread in each: the Channels, the private channels that this person is in, their direct
// conversations, and any other channel that has unread messages or, with all, any messages. The default channel is first.
func (g *Group) Conversations(ctx context.Context, all bool) (list []Conversation, err error) {
	atlas, err := g.rooms.Atlas()
	if err != nil {
		return nil, err
	}
	tally, err := g.inbox.Tally(ctx)
	if err != nil {
		return nil, err
	}
	shown, candidates := map[rooms.Room]bool{}, g.publicRooms()
	if atlas != nil {
		candidates = append(candidates, slices.DeleteFunc(slices.Clone(atlas.Private), func(r rooms.Room) bool { return !atlas.In(r) })...)
	}
	always := len(candidates)
	for i, room := range append(candidates, tally.Rooms()...) {
		if room = atlas.Room(room.Circle, room.Name); shown[room.Key()] {
			continue
		}
		shown[room.Key()] = true
		c, err := g.conversation(room)
		if err == nil {
			c.Unread, err = g.countUnread(ctx, tally, room, c.Name)
		}
		if err != nil && !errors.Is(err, ErrNotFound) { // as for a private channel that has ceased to count
			return nil, err
		} else if err == nil && (all || i < always || c.Unread > 0 || c.With != nil) {
			list = append(list, c)
		}
	}
	slices.SortFunc(list[1:], func(a, b Conversation) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}

func (g *Group) countUnread(ctx context.Context, tally *inbox.Tally, room rooms.Room, address string) (n int, _ error) {
	if tally.Floor(&room) == tally.Cursor || address == "" {
		return 0, nil
	}
	settled := tally.Cursor
	for e, err := range g.Read(ctx, Query{Channel: address, Unread: true, tally: tally}) {
		if err != nil {
			return 0, err
		}
		if settled, n = min(settled, e.Cursor-1), n+1; n == MaxUnread {
			break
		}
	}
	g.inbox.Settle(room, settled)
	return n, nil
}

// MarkRead notes that the user has read a conversation, or with no address all of them, up to a cursor or with 0 to
// the end. The note outlives a restart. In an encrypted group the person's other devices get it, and nobody else can read it.
func (g *Group) MarkRead(ctx context.Context, address string, upTo uint64) error {
	upTo = cmp.Or(upTo, math.MaxUint64)
	if address == "" {
		return g.inbox.MarkRead(ctx, nil, upTo)
	}
	room, _, err := g.resolve(address)
	if err != nil {
		return err
	}
	return g.inbox.MarkRead(ctx, &room, upTo)
}

// MarkSeen notes, as MarkRead does, that the user has read some messages, and with each the earlier ones of its Author in its
// conversation. Others' stay unread. On a live channel it covers all that one checkpoint sealed. The entries are as At or Read
// gave them, and those that cannot be unread change nothing.
func (g *Group) MarkSeen(ctx context.Context, entries ...Entry) error {
	var cursors []uint64
	given := map[Position]bool{}
	for _, e := range entries {
		cursors, given[e.Position] = append(cursors, e.Cursor), true
	}
	slices.Sort(cursors)
	stored, err := g.log.View().At(slices.Compact(cursors)...)
	if err != nil {
		return err
	}
	// The cursor of an entry from another group or node stands for something else here.
	return g.inbox.MarkSeen(ctx, slices.DeleteFunc(stored, func(e eventstore.Entry) bool { return !given[e.Ref()] }))
}
