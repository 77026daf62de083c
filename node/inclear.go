package node

import (
	"fmt"

	"idrelay/node/internal/names"
	"idrelay/node/internal/rooms"
)

// roomInTheClear returns where a message of the edge's kinds goes. Those are never encrypted, so one that is meant for a few is refused.
func (g *Group) roomInTheClear(m Message) (room rooms.Room, err error) {
	switch {
	case !m.ReplyTo.IsZero():
		err = fmt.Errorf("the kind %s is never encrypted, so it cannot be a reply", m.Kind)
	case m.Channel == names.EdgeChannel: // or anyone could stop a hub by adding it to a private channel of that name
		room.Name = m.Channel
	default:
		room, _, err = g.resolve(m.Channel)
	}
	if err == nil && !room.Public() {
		err = fmt.Errorf("%w: the kind %s is never encrypted, and so cannot go to a private channel or a direct conversation", ErrNotAllowed, m.Kind)
	}
	return rooms.Room{Name: g.spelling(room.Name)}, err
}
