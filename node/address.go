package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain/group"
	"idrelay/node/internal/rooms"
)

// Direct returns the address of this person's direct conversation with another, who is named as for Member or by
// Entry.Person, and may have left. It goes wherever a channel's name does. Only an encrypted group has those.
func (g *Group) Direct(who string) (string, error) {
	if !g.Encrypted() {
		return "", errNotPrivate
	}
	person, err := g.personNamed(who)
	if bare, listed := strings.CutPrefix(who, rooms.Direct); listed && errors.Is(err, ErrNotFound) {
		person, err = g.personNamed(bare)
	}
	if err != nil {
		return "", err
	}
	return rooms.Direct + person.String(), nil
}

// Pin returns an address that will always mean the private channel that the given one means now. A name can pass to a
// namesake, so keep drafts and unsent messages under this. Any other address comes back as it is.
func (g *Group) Pin(address string) string {
	if room, _, err := g.resolve(address); err == nil && !room.Public() && !room.Circle.IsPair() {
		return rooms.Pinned(room)
	}
	return address
}

var errNotPrivate = fmt.Errorf("%w: in an open group every member reads everything; private channels and direct "+
	"conversations need a group made with [Node.CreateEncrypted]", ErrNotAllowed)

func (g *Group) personNamed(who string) (ID, error) {
	var id ID
	if id.UnmarshalText([]byte(who)) == nil && g.state().People().Person(id) != nil {
		return id, nil
	}
	m, err := g.Member(who)
	if errors.Is(err, ErrNotFound) {
		m, err = g.Author(who)
	}
	return m.Person, err
}

func (g *Group) resolveIn(atlas *rooms.Atlas, address string) (rooms.Room, error) {
	room, err := atlas.Resolve(cmp.Or(address, DefaultChannel), g.personNamed)
	if errors.Is(err, rooms.ErrNoPrivate) {
		err = notFoundError(err.Error())
	}
	return room, err
}

// resolve returns the room of an address, and the atlas that says so. That is nil in an open group.
func (g *Group) resolve(address string) (rooms.Room, *rooms.Atlas, error) {
	atlas, err := g.rooms.Atlas()
	if err != nil {
		return rooms.Room{}, nil, err
	}
	room, err := g.resolveIn(atlas, address)
	return room, atlas, err
}

// destination is resolve for a writer, who is refused wherever there is doubt about who would read.
func (g *Group) destination(ctx context.Context, address string) (rooms.Room, error) {
	if address = cmp.Or(address, DefaultChannel); address == DefaultChannel {
		return rooms.Room{Name: g.spelling(address)}, nil
	}
	room, atlas, err := g.resolve(address)
	if err == nil && atlas != nil && rooms.Plain(address) {
		err = g.doubt(ctx, atlas, room)
	}
	switch {
	case err != nil:
		return room, err
	case room.Public():
		return rooms.Room{Name: g.spelling(room.Name)}, nil
	}
	return room, g.mayWriteIn(atlas, room)
}

// doubt says why a bare name may not mean the room that it gave.
func (g *Group) doubt(ctx context.Context, atlas *rooms.Atlas, room rooms.Room) error {
	nameless := func(r rooms.Room) bool { return r.Name == "" && atlas.In(r) }
	if room.Public() && !slices.ContainsFunc(atlas.Private, nameless) || !room.Public() && g.state().People().Maker(room.Circle) == atlas.Self {
		return nil
	}
	public := rooms.Room{Name: room.Name}
	used, byUser, err := g.inbox.Used(ctx, public)
	switch {
	case err != nil:
		return err
	case room.Public() && !used:
		return fmt.Errorf("you are in a private channel whose name has not arrived yet, and it may be this one; "+
			"try again once its maker has been online, or say %q for the public channel", room.Name+"~public")
	case !room.Public() && byUser:
		return fmt.Errorf("you have written to a public channel of this name, and are now in a private one too; say %q or %q", room.Name+"~private", room.Name+"~public")
	}
	return nil
}

func (g *Group) mayWriteIn(atlas *rooms.Atlas, room rooms.Room) error {
	if err := g.allowed(group.Read); err != nil {
		return err
	}
	if !atlas.In(room) {
		return fmt.Errorf("%w: you are no longer in the private channel %q; its maker can add you again", ErrNotAllowed, atlas.Address(room))
	}
	if state := g.state().People(); room.Circle.IsPair() {
		return mustRead(state.Person(rooms.Partner(room.Circle, atlas.Self.ID)))
	}
	return nil
}
