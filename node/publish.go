package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node/internal/live"
	"idrelay/node/internal/refers"
	"idrelay/node/internal/rooms"
)

// What a message gets where it leaves a field empty.
const (
	DefaultChannel = rooms.Default
	DefaultKind    = "chat.message"
)

// A Message is something to publish.
type Message struct {
	// Channel is a channel's name or, in an encrypted group, any address. There a name stands for the private channel that
	// has it, if this person was ever in one. NAME~public and NAME~private leave no doubt, and Group.Direct gives a person's.
	Channel string
	// ReplyTo, if set, is the message that this one answers. It goes where that went, so Channel may be empty.
	ReplyTo ID
	// Kind is the app's own. The prefixes group., member., invite., session. and
	// attestation. are the protocol's, and edge. is package edge's, which is never encrypted.
	Kind    string
	Payload []byte
	// Expires, if set, is when every node may delete the payload. Kinds under
	// identity., money. and document. cannot expire.
	Expires time.Time
	// Client is for package edge, which says in it whom a host writes for.
	Client []byte
}

// A Receipt names a message that is safe on this node's disk.
type Receipt struct {
	ID  ID     `json:"id"`
	Seq uint64 `json:"seq"`
}

// A Pending is a message on its way to the disk.
type Pending struct {
	write *eventstore.Pending
	// On a live channel, the message is a frame instead.
	frame live.Sent
}

// Wait returns once the message is safe on this node's disk. If ctx ends
// first, the message may still be published.
func (p Pending) Wait(ctx context.Context) (Receipt, error) {
	if p.write == nil {
		id, index, err := p.frame.Wait(ctx)
		return Receipt{ID: id, Seq: index}, err
	}
	if err := p.write.Wait(ctx); err != nil {
		return Receipt{}, err
	}
	return Receipt{ID: p.write.Event.ID, Seq: p.write.Event.Seq}, nil
}

// Publish signs a message and returns once it is safe on this node's disk.
// Other members get it as soon as there is a path to them. On a live channel it
// goes out at once, and Publish returns at the next checkpoint.
func (g *Group) Publish(ctx context.Context, m Message) (Receipt, error) {
	pending, err := g.Submit(ctx, m)
	if err != nil {
		return Receipt{}, err
	}
	return pending.Wait(ctx)
}

// Submit is Publish without the wait, so that many messages share one sync to
// disk. They are published in the order of the calls. It blocks while too many
// are in flight. The payload must not change until Wait has returned.
func (g *Group) Submit(ctx context.Context, m Message) (Pending, error) {
	draft, err := g.draft(ctx, m)
	if err == nil {
		err = g.admitToQuota(ctx, draft)
	}
	if err != nil {
		return Pending{}, err
	}
	if g.goesLive(draft) {
		frame, err := g.sessions.Send(ctx, roomOf(draft), draft.Kind, draft.Payload)
		return Pending{frame: frame}, err
	}
	write, err := g.write(ctx, draft)
	return Pending{write: write}, err
}

// needsToWrite lets a bridge write the edge's kinds, which are never encrypted.
func needsToWrite(kind string) group.Capability {
	if !seal.Sealable(kind) {
		return group.Carry
	}
	return group.Read
}

// draft returns once the node may write the message.
func (g *Group) draft(ctx context.Context, m Message) (chain.Draft, error) {
	d := chain.Draft{Kind: cmp.Or(m.Kind, DefaultKind), Payload: m.Payload}
	if !m.Expires.IsZero() {
		d.Expires = max(m.Expires.UnixMilli(), 1)
	}
	if chain.Reserved(d.Kind) && !strings.HasPrefix(d.Kind, "edge.") {
		return d, fmt.Errorf("the kind %s is reserved for the protocol; choose one of your own, such as %s", d.Kind, DefaultKind)
	}
	if err := checkDraft(d); err != nil {
		return d, err
	}
	// A node that has just joined must catch up before it can tell which channels are private.
	if err := g.writable(ctx, needsToWrite(d.Kind)); err != nil {
		return d, err
	}
	room, err := rooms.Room{}, error(nil)
	switch {
	case !seal.Sealable(d.Kind):
		room, err = g.roomInTheClear(m)
	case m.ReplyTo.IsZero():
		room, err = g.destination(ctx, m.Channel)
		d.Ext = refers.Links{Client: m.Client}.Ext()
	default:
		room, err = g.roomOfReply(m)
		d.Ext = refers.Links{ReplyTo: &m.ReplyTo, Client: m.Client}.Ext()
	}
	if d.Circle, d.Channel = room.Circle, room.Name; d.Ext != nil {
		g.keepLikeFrames(&d)
	}
	return d, cmp.Or(err, d.Check())
}

func checkDraft(d chain.Draft) error {
	err := d.Check()
	if errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("%w: a message holds at most 64 KiB; send it as a file, with [Group.PublishFile]", ErrTooLarge)
	}
	return err
}
