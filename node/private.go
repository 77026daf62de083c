package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/node/internal/rooms"
)

func mustRead(p *people.Person) error {
	switch {
	case !p.Current():
		return notFound("%q is no longer a member", p.Name)
	case p.Role == people.Bridge:
		return fmt.Errorf("%w: %q is a bridge, which reads nothing", ErrNotAllowed, p.Name)
	case !p.Reads():
		return fmt.Errorf("%w: %q still waits to be welcomed; see [Group.People]", ErrNotAllowed, p.Name)
	}
	return nil
}

// readersOf adds to a list the people whose devices these are.
func readersOf(v *eventstore.View, list []*people.Person, devices ...MemberID) ([]*people.Person, error) {
	for _, id := range devices {
		p := personOf(v, id)
		if p == nil {
			return nil, noSuchMember(id.String())
		} else if err := mustRead(p); err != nil {
			return nil, err
		} else if !slices.Contains(list, p) {
			list = append(list, p)
		}
	}
	return list, nil
}

// CreateChannel makes a private channel in an encrypted group, for this person and those whose devices are given. Any
// reader can. The rest of the group carries its messages, and sees who is in it, but learns neither them nor its name.
func (g *Group) CreateChannel(ctx context.Context, name string, with ...MemberID) (Conversation, error) {
	if !g.Encrypted() {
		return Conversation{}, errNotPrivate
	}
	name = names.Key(name)
	if err := (chain.Draft{Kind: DefaultKind, Channel: name}).Check(); err != nil {
		return Conversation{}, err
	} else if !rooms.Plain(name) {
		return Conversation{}, fmt.Errorf("a private channel cannot be called %q: %s is always public, and a ~ or a leading @ has a meaning", name, DefaultChannel)
	}
	g.listing.Lock()
	defer g.listing.Unlock()
	first, err := g.compose(ctx, group.Read, func(v *eventstore.View) (chain.Draft, error) {
		atlas, err := g.rooms.Atlas()
		if err != nil {
			return chain.Draft{}, err
		}
		for _, r := range atlas.Private {
			if atlas.In(r) && names.ChannelLook(r.Name) == names.ChannelLook(name) {
				return chain.Draft{}, fmt.Errorf("you are in a private channel called %q already; choose another name, or see [Group.AddToChannel]", r.Name)
			}
		}
		list, err := readersOf(v, nil, append([]MemberID{g.node.ID()}, with...)...)
		if err != nil {
			return chain.Draft{}, err
		}
		return v.State().People().List(list[0], chain.Circle{}, list, nil)
	})
	if err != nil {
		return Conversation{}, err
	}
	room := rooms.Room{Circle: chain.Circle{first.ID}, Name: name}
	if _, err := g.commit(context.WithoutCancel(ctx), rooms.Describe(room, 0)); err != nil {
		return Conversation{}, err
	}
	return g.conversation(room)
}

// AddToChannel lets the person whose device this is read a private channel, its history too. Only the channel's maker can.
func (g *Group) AddToChannel(ctx context.Context, channel string, device MemberID) (Conversation, error) {
	return g.changeChannel(ctx, channel, func(v *eventstore.View, c chain.Circle) (chain.Draft, error) {
		state := v.State().People()
		list, err := readersOf(v, state.Readers(c), device)
		if err != nil {
			return chain.Draft{}, err
		}
		ring, _ := v.Ring()
		keys, err := ring.Banning(c, personOf(v, device))
		if err != nil {
			return chain.Draft{}, err
		}
		return state.List(personOf(v, g.node.ID()), c, list, keys)
	})
}

// RemoveFromChannel shuts that person out of what is written there from now on. Only the channel's maker can.
func (g *Group) RemoveFromChannel(ctx context.Context, channel string, device MemberID) (Conversation, error) {
	return g.changeChannel(ctx, channel, func(v *eventstore.View, c chain.Circle) (chain.Draft, error) {
		state, gone := v.State().People(), personOf(v, device)
		d, err := state.List(personOf(v, g.node.ID()), c, slices.DeleteFunc(state.Readers(c), func(p *people.Person) bool { return p == gone }), nil)
		if err == nil && (gone == nil || !state.In(c, gone)) {
			err = notFound("%q is not in that channel", nameOf(v.State(), device))
		}
		return d, err
	})
}

// LeaveChannel takes this person out of a private channel. What they could read until then, they still can.
func (g *Group) LeaveChannel(ctx context.Context, channel string) (Conversation, error) {
	return g.changeChannel(ctx, channel, func(v *eventstore.View, c chain.Circle) (chain.Draft, error) {
		return v.State().People().Part(c)
	})
}

func (g *Group) changeChannel(ctx context.Context, channel string, draft func(*eventstore.View, chain.Circle) (chain.Draft, error)) (Conversation, error) {
	room, atlas, err := g.resolve(channel)
	switch {
	case err != nil:
		return Conversation{}, err
	case atlas == nil:
		return Conversation{}, errNotPrivate
	case room.Public():
		return Conversation{}, notFound("you are in no private channel called %q; see [Group.Conversations]", channel)
	case room.Circle.IsPair():
		return Conversation{}, errors.New("a direct conversation is always between the same two people; for more, see [Group.CreateChannel]")
	}
	g.listing.Lock()
	defer g.listing.Unlock()
	if g.state().People().Maker(room.Circle) != atlas.Self { // a maker who has left is still the only one who can change the list
		err = g.mayWriteIn(atlas, room)
	}
	if err == nil {
		_, err = g.compose(ctx, group.Read, func(v *eventstore.View) (chain.Draft, error) { return draft(v, room.Circle) })
	}
	if err != nil {
		return Conversation{}, err
	}
	return g.conversation(room)
}
