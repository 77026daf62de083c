package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/live"
	"idrelay/node/internal/names"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

// DefaultKeep is how long audit blobs are kept unless a channel says otherwise.
const DefaultKeep = live.DefaultKeep

// A Mode says how a channel's messages are sent and kept.
type Mode string

// The modes.
const (
	// Durable messages are each signed, and kept for ever. Every channel begins so.
	Durable Mode = "durable"
	// Live messages are frames of a session, and its audit blobs keep them for a while.
	Live Mode = "live"
)

// A Channel is a channel's policy.
type Channel struct {
	Name string `json:"name"`
	Mode Mode   `json:"mode"`
	// KeepMs is 0 for a durable channel.
	KeepMs int64 `json:"keep_ms"`
}

// Channel returns a channel's policy. Names that differ only in Unicode form, or in
// the spaces around them, are one channel. If their settings differ, the shortest time to keep holds.
func (g *Group) Channel(name string) Channel {
	room, _, err := g.resolve(name)
	if err != nil || name == "" {
		return channelOf(name, 0)
	}
	return channelOf(name, g.keepMs(room))
}

func channelOf(name string, keepMs uint64) Channel {
	if keepMs > 0 {
		return Channel{name, Live, int64(keepMs)}
	}
	return Channel{name, Durable, 0}
}

// keepMs is 0 for a durable room.
func (g *Group) keepMs(room rooms.Room) uint64 {
	if room.Public() {
		return g.names.Channel(g.log.View(), room.Name).KeepMs
	}
	if atlas, _ := g.rooms.Atlas(); atlas != nil { // whoever came by the room has met the error
		return atlas.KeepMs(room.Circle)
	}
	return 0
}

// Channels returns the default channel and the public ones that have been given a mode. Any other public one is durable.
func (g *Group) Channels() (channels []Channel) {
	for _, room := range g.publicRooms() {
		if c, err := g.conversation(room); err == nil {
			channels = append(channels, c.Channel)
		}
	}
	return channels
}

func (g *Group) publicRooms() []rooms.Room {
	all := []rooms.Room{{Name: DefaultChannel}}
	for _, set := range g.names.Channels(g.log.View()) {
		if name := set.Spellings[0]; !names.Same(name, DefaultChannel) {
			all = append(all, rooms.Room{Name: name})
		}
	}
	slices.SortFunc(all[1:], func(a, b rooms.Room) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// SetChannel changes how a channel's later messages are sent; earlier ones stay
// as they are. A live channel's KeepMs of 0 means DefaultKeep. The founder and admins
// can for a public channel, its maker for a private one, and either person for a direct conversation.
func (g *Group) SetChannel(ctx context.Context, c Channel) error {
	switch {
	case c.Mode != Durable && c.Mode != Live:
		return fmt.Errorf("a channel's mode is %s or %s", Durable, Live)
	case c.KeepMs < 0 || c.Mode == Durable && c.KeepMs != 0:
		return errors.New("a durable channel keeps its messages for ever; only a live one has a time to keep them")
	case c.KeepMs > rooms.MaxKeepMs:
		return errors.New("a live channel keeps its messages for at most 36500d; make it durable to keep them for ever")
	case c.Mode == Live:
		c.KeepMs = cmp.Or(c.KeepMs, DefaultKeep.Milliseconds())
	}
	room, err := g.destination(ctx, c.Name)
	if err = cmp.Or(err, chain.Draft{Kind: DefaultKind, Channel: room.Name}.Check()); err != nil {
		return err
	}
	if !room.Public() {
		_, err := g.compose(ctx, group.Read, func(v *eventstore.View) (chain.Draft, error) {
			if maker := v.State().People().Maker(room.Circle); maker != nil && maker != personOf(v, g.node.ID()) {
				return chain.Draft{}, fmt.Errorf("%w: only %q, who made this private channel, can change its mode", ErrNotAllowed, maker.Name)
			}
			return rooms.Describe(room, uint64(c.KeepMs)), nil
		})
		return err
	}
	subjects, err := g.subjectsOf(ctx, room.Name)
	for i := 0; i < len(subjects) && err == nil; i++ {
		err = g.set(ctx, group.ChannelKeep(subjects[i]), uint64(c.KeepMs))
	}
	return err
}

// subjectsOf returns what to set for a channel: each spelling or alias that has a setting, or an old one could outweigh the new.
func (g *Group) subjectsOf(ctx context.Context, channel string) (subjects []string, err error) {
	set, own := g.names.Channel(g.log.View(), channel), g.spelling(channel)
	if !g.Encrypted() {
		if subjects = set.Spellings; !slices.Contains(subjects, own) {
			subjects = slices.Concat(subjects, []string{own})
		}
		return subjects, nil
	}
	self, hasOwn := g.state().Member(g.node.ID()), false
	for _, alias := range set.Aliases {
		subjects, hasOwn = append(subjects, names.Subject(alias.Ref)), hasOwn || self != nil && alias.Tenure == self.ID && alias.Spelling == own
	}
	if hasOwn {
		return subjects, nil
	}
	// Only an alias in this node's own chain is sure to count wherever its setting does.
	alias, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
		_, refusal := v.State().Set(g.node.ID(), group.ChannelKeep(""), 0)
		return chain.Draft{Kind: seal.KindChannel, Channel: own}, refusal
	})
	if err != nil {
		return nil, err
	}
	return append(subjects, names.Subject(alias.Ref())), nil
}

// goesLive reports whether a message travels as a frame. Kinds that must be durable never do.
func (g *Group) goesLive(d chain.Draft) bool {
	return g.keepMs(roomOf(d)) > 0 && d.Expires == 0 && audit.HoldsMessages(session.Header{Kind: d.Kind})
}

// keepLikeFrames makes an event on a live channel expire as its frames do. It is for what a frame cannot hold.
func (g *Group) keepLikeFrames(d *chain.Draft) {
	if g.goesLive(*d) {
		d.Expires = g.node.config.Now().UnixMilli() + cmp.Or(int64(g.keepMs(roomOf(*d))), DefaultKeep.Milliseconds())
	}
}

func roomOf(d chain.Draft) rooms.Room { return rooms.Room{Circle: d.Circle, Name: d.Channel} }
