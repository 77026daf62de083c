package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/ops"
)

// inFlight is how many of one call's messages may be on their way to the disk.
const inFlight = 4096

// SendArgs are the arguments of Send and SendLines.
type SendArgs struct {
	// Channel is a name or an address. An encrypted group refuses an empty one.
	Channel *string `json:"channel,omitempty"`
	// To is a person, in place of Channel.
	To *string `json:"to,omitempty"`
	// ReplyTo is a message's ID, or its first digits. The reply goes where that went.
	ReplyTo    *string `json:"reply_to,omitempty"`
	Kind       string  `json:"kind,omitempty"`
	LifetimeMs int64   `json:"lifetime_ms,omitempty"`
}

// messages returns what makes each of a call's messages.
func (a SendArgs) messages(g *node.Group) (_ func(payload []byte) node.Message, err error) {
	m := node.Message{Kind: a.Kind}
	if chain.Reserved(a.Kind) {
		return nil, fmt.Errorf("the kind %s is reserved for the protocol; choose one of your own, such as %s", a.Kind, node.DefaultKind)
	}
	// Left out, these mean everyone. Given empty, they are likelier an unset variable.
	if blank(a.To) || blank(a.ReplyTo) || blank(a.Channel) && g.Encrypted() {
		return nil, errors.New("the channel, the person or the message to answer is empty; name it, or leave it out to write to everyone")
	}
	if m.Channel, err = address(g, text(a.Channel), text(a.To)); err == nil && a.ReplyTo != nil {
		m.ReplyTo, err = idOf(g, *a.ReplyTo)
	}
	return func(payload []byte) node.Message {
		m.Payload, m.Expires = payload, expiry(a.LifetimeMs)
		return m
	}, err
}

func blank(arg *string) bool { return arg != nil && *arg == "" }

func text(arg *string) string { return *cmp.Or(arg, new("")) }

func address(g *node.Group, channel, person string) (string, error) {
	switch {
	case person == "":
		return channel, nil
	case channel != "":
		return "", errors.New("name a channel or a person, not both")
	}
	return g.Direct(person)
}

func idOf(g *node.Group, event string) (node.ID, error) {
	e, err := g.Find(event)
	return e.ID, err
}

// Send is the operation send.
var Send = declare(ops.One(ops.Spec{
	Name: "send", Input: ops.RawInput,
	Doc: "Send the input as one message",
}, func(c *ops.Call, a SendArgs) (node.Receipt, error) {
	payload, err := io.ReadAll(io.LimitReader(c.Input, node.MaxPayload+1))
	if err != nil {
		return node.Receipt{}, err
	}
	message, err := a.messages(c.Group)
	if err != nil {
		return node.Receipt{}, err
	}
	return c.Group.Publish(c, message(payload))
}))

// SendLines is the operation send/lines.
var SendLines = declare(ops.Stream(ops.Spec{
	Name: "send/lines", Input: ops.ItemInput,
	Doc: "Send each item of the input as a message",
}, sendLines))

// sendLines submits while it answers, so the messages share their syncs.
func sendLines(c *ops.Call, a SendArgs, emit func(node.Receipt) error) error {
	message, err := a.messages(c.Group)
	if err != nil {
		return err
	}
	submitted, stop := make(chan node.Pending, inFlight), make(chan struct{})
	defer close(stop)
	var ended error
	go func() {
		defer close(submitted)
		for ended == nil {
			var pending node.Pending
			if pending, ended = submitNext(c, message); ended == nil {
				select {
				case submitted <- pending:
				case <-stop:
					return
				}
			}
		}
	}()
	line := 1
	for pending := range submitted {
		receipt, err := pending.Wait(c)
		if err == nil {
			err = emit(receipt)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		line++
	}
	if errors.Is(ended, io.EOF) {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, ended)
}

func submitNext(c *ops.Call, message func([]byte) node.Message) (node.Pending, error) {
	payload, err := c.ReadItem(nil, node.MaxPayload)
	if err != nil {
		return node.Pending{}, err
	}
	return c.Group.Submit(c, message(payload))
}

// expiry returns the end of a lifetime that begins now, or the zero time if there is none.
func expiry(lifetimeMs int64) time.Time {
	if lifetimeMs <= 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(lifetimeMs) * time.Millisecond)
}

// DeliveryArgs are the arguments of Delivery.
type DeliveryArgs struct {
	// Wait holds the answer until it is yes.
	Wait bool `json:"wait,omitempty"`
}

// Delivered is the result of Delivery.
type Delivered struct {
	Delivered bool `json:"delivered"`
}

// Delivery is the operation send/delivery.
var Delivery = declare(ops.One(ops.Spec{
	Name: "send/delivery",
	Doc:  "Say whether another member has all that this node has sent",
}, func(c *ops.Call, a DeliveryArgs) (Delivered, error) {
	if a.Wait {
		return Delivered{true}, c.Group.AwaitDelivery(c)
	}
	return Delivered{c.Group.Delivered(c)}, nil
}))

// MessageArgs are the arguments of Edit and Delete.
type MessageArgs struct {
	// ID is the message's, or its first digits.
	ID string `json:"id,omitempty"`
}

// Edit is the operation edit.
var Edit = declare(ops.One(ops.Spec{
	Name: "edit", Console: true, Input: ops.RawInput,
	Doc: "Make the input the new text of one's own message, and give the edit's entry",
}, func(c *ops.Call, a MessageArgs) (ops.Entry, error) {
	payload, err := io.ReadAll(io.LimitReader(c.Input, node.MaxPayload+1))
	id, missing := idOf(c.Group, a.ID)
	if err = cmp.Or(err, missing); err != nil {
		return ops.Entry{}, err
	}
	receipt, err := c.Group.Edit(c, id, payload)
	if err != nil {
		return ops.Entry{}, err
	}
	return entryOf(c.Group, receipt.ID.String())
}))

// A Deleted is the result of Delete.
type Deleted struct {
	ops.Entry
	// BytesStay says that the group is open, so the message is only hidden.
	BytesStay bool `json:"bytes_stay"`
}

// Delete is the operation delete.
var Delete = declare(ops.One(ops.Spec{
	Name: "delete", Console: true,
	Doc: "Take back a message, and give its entry",
}, func(c *ops.Call, a MessageArgs) (d Deleted, _ error) {
	id, err := idOf(c.Group, a.ID)
	if err == nil {
		err = c.Group.Delete(c, id)
	}
	if d.BytesStay = !c.Group.Encrypted(); err == nil {
		d.Entry, err = entryOf(c.Group, id.String())
	}
	return d, err
}))

func entryOf(g *node.Group, id string) (ops.Entry, error) {
	entry, err := g.Find(id)
	if err != nil {
		return ops.Entry{}, err
	}
	return new(ops.Encoder).Entry(g, entry), nil
}
