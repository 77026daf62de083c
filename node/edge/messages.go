package edge

import (
	"context"
	"iter"

	"idrelay/node"
	"idrelay/node/edge/internal/topics"
	"idrelay/node/internal/accounts"
)

// A Message is what a Quickring client published.
type Message struct {
	// Cursor is its place in this node's log.
	Cursor uint64
	// ID is the message_id that clients see.
	ID                     string
	Topic, Account, Device string
	// ClientID is the client's own ID for it. A retry on another host repeats it.
	ClientID    string
	PayloadType string
	Payload     []byte
}

// Messages iterates over the unexpired publishes after a cursor that their
// accounts' hosts vouch for and, with follow, those to come. An error is the last item.
// It has no ephemeral messages or last values. What clients post to a bound feed is among the channel's messages instead.
func Messages(ctx context.Context, g *node.Group, after uint64, follow bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		directory, err := accounts.Open(g)
		if err != nil {
			yield(Message{}, err)
			return
		}
		judge := topics.Judge{Directory: directory}
		for entry, err := range g.Read(ctx, node.Query{After: after, Follow: follow, Kind: "edge."}) {
			if err != nil {
				yield(Message{}, err)
				return
			}
			directory.Apply(entry)
			m, valid := judge.Open(entry)
			if !valid {
				continue
			}
			message := Message{Cursor: entry.Cursor, ID: m.ULID(), Topic: m.Topic, Account: m.Account, Device: m.Device, ClientID: m.ClientID, Payload: m.Payload}
			if m.Type != nil {
				message.PayloadType = *m.Type
			}
			if !yield(message, nil) {
				return
			}
		}
	}
}
