package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/refers"
	"idrelay/node/internal/rooms"
)

var errFrame = errors.New("it was sent on a live channel, where messages are sealed together and expire together")

// stored returns the event that is, or that holds, a message.
func (g *Group) stored(id ID) (eventstore.Entry, error) {
	e, err := g.log.View().Find(id[:])
	switch {
	case errors.Is(err, eventstore.ErrNotFound):
		err = notFound("this node has no message %s in this group; see [Group.Read]", id.Short())
	case err != nil:
	case e.Retracted:
		err = notFound("the message %s does not count", id.Short())
	case !e.Shut && chain.Reserved(e.Kind) && !audit.Unfolded(e):
		err = fmt.Errorf("%s is no message, but one of the protocol's own events (%s)", id.Short(), e.Kind)
	}
	return e, err
}

// roomBeside returns the room of an entry, if this node may write there.
func (g *Group) roomBeside(e eventstore.Entry) (rooms.Room, error) {
	atlas, err := g.rooms.Atlas()
	if err != nil {
		return rooms.Room{}, err
	} else if e.Shut {
		return rooms.Room{}, notFound("this node cannot open the message %s", e.ID.Short())
	}
	room := atlas.Room(e.Circle, string(e.Channel))
	if !room.Public() {
		err = g.mayWriteIn(atlas, room)
	}
	return room, err
}

func (g *Group) roomOfReply(m Message) (rooms.Room, error) {
	original, err := g.stored(m.ReplyTo)
	if err != nil {
		return rooms.Room{}, err
	}
	room, err := g.roomBeside(original)
	if err != nil || m.Channel == "" {
		return room, err
	}
	named, atlas, err := g.resolve(m.Channel)
	if err == nil && named.Key() != room.Key() {
		err = fmt.Errorf("a reply goes where the message went, to %q; name no other channel or person", atlas.Address(room))
	}
	return room, err
}

// Edit gives one of this member's own messages a new payload, or this person's. The edit is a message of its own, and the earlier
// payloads stay in the history until Delete. Files, messages that went as frames, and the kinds that cannot expire cannot be edited.
func (g *Group) Edit(ctx context.Context, id ID, payload []byte) (Receipt, error) {
	e, err := g.compose(ctx, group.Read, func(v *eventstore.View) (chain.Draft, error) {
		original, err := g.originalOf(v, id)
		if err != nil {
			return chain.Draft{}, err
		}
		room, err := g.roomBeside(original)
		d := chain.Draft{
			Kind: original.Kind, Circle: room.Circle, Channel: string(original.Channel), Payload: payload,
			Expires: original.Expires, Ext: refers.Links{Edits: new(original.Ref())}.Ext(),
		}
		if err = cmp.Or(err, g.whyNotEdit(v, original), checkDraft(d)); err != nil {
			return d, fmt.Errorf("%s cannot be edited: %w", id.Short(), err)
		}
		return d, g.admitToQuota(ctx, d)
	})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{ID: e.ID, Seq: e.Seq}, nil
}

// originalOf returns a message, or the one that it edits.
func (g *Group) originalOf(v *eventstore.View, id ID) (eventstore.Entry, error) {
	e, err := g.stored(id)
	if err != nil {
		return e, err
	}
	if ref := refers.Of(e.Event).Edits; ref != nil {
		if original, err := v.Get(*ref); err == nil && marks.IsEdit(v.State(), e, original) {
			return original, nil
		}
	}
	return e, nil
}

func (g *Group) whyNotEdit(v *eventstore.View, e eventstore.Entry) error {
	switch self := v.State().Member(g.node.ID()); {
	case self == nil || !v.State().SameAuthor(self.ID, e.Tenure):
		return fmt.Errorf("%w: only its author can", ErrNotAllowed)
	case audit.Unfolded(e):
		return errFrame
	case e.Erased:
		return notFound("it was deleted")
	case e.Expires != 0 && e.Expires <= g.node.config.Now().UnixMilli():
		return notFound("it has expired")
	case !marks.Editable(e):
		return errors.New("it is a file, or a record of a kind that lasts for ever; send a new one")
	}
	return nil
}

// Delete takes back a message, with its edits. Its author can, and so can the founder and admins, even if they cannot read it.
//
// In an encrypted group every node deletes the bytes: at once if the device that wrote the message does this within a day, and
// otherwise after 7 days. In an open group the message is only hidden, and nodes of the first release go on showing it.
func (g *Group) Delete(ctx context.Context, id ID) error {
	if err := g.writable(ctx, group.Read); err != nil {
		return err
	}
	view := g.log.View()
	e, err := g.stored(id)
	switch {
	case err != nil:
		return err
	case audit.Unfolded(e):
		return fmt.Errorf("%s cannot be deleted: %w", id.Short(), errFrame)
	case !view.State().Rules().Erasable(e.Signed()):
		return fmt.Errorf("%s cannot be deleted: it is a record of a kind that lasts for ever", id.Short())
	}
	doomed := []eventstore.Entry{e}
	if err := marks.EachEdit(view, e, func(edit eventstore.Entry) {
		if !edit.Retracted { // there may be many, so their bodies are let go
			doomed = append(doomed, eventstore.Entry{Event: &chain.Event{Header: edit.Header, ID: edit.ID}, Erased: edit.Erased})
		}
	}); err != nil {
		return err
	}
	for _, e := range doomed {
		// Someone else's erasure leaves the body for a week, so the device that wrote it may still hurry that.
		if e.Erased && e.Author != g.node.ID() {
			continue
		}
		if _, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) { return v.State().Erase(g.node.ID(), e.Ref()) }); err != nil {
			return err
		}
	}
	if e, err = g.stored(id); err == nil && !e.Erased {
		err = fmt.Errorf("%s is not deleted: this node's history has forked since, as after restoring a backup; another device of yours or an admin can delete it", id.Short())
	}
	return err
}

// RemoveAndErase is Remove, and then Delete for all the member's or person's messages that it takes, in one event. It also takes someone
// who is removed already. Newcomers no longer download those messages. Every node frees its disk after 7 days, or at CompactErased.
func (g *Group) RemoveAndErase(ctx context.Context, id MemberID) error {
	removed := func() (stays []*group.Tenure) {
		state := g.state()
		for _, t := range state.TenuresOf(id) {
			if _, gone := state.TenuresUnder(cmp.Or(t.Person, t.ID)); gone && t.Admitted {
				stays = append(stays, t)
			}
		}
		return stays
	}
	if g.state().Member(id) != nil || len(removed()) == 0 {
		if err := g.Remove(ctx, id); err != nil {
			return err
		}
	}
	for _, t := range removed() {
		if _, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) { return v.State().EraseAll(g.node.ID(), t) }); err != nil {
			return err
		}
	}
	return nil
}
