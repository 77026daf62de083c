package node

import (
	"time"

	"idrelay/eventstore"
	"idrelay/node/internal/audit"
)

// A Via says how an event reached this node.
type Via string

// The ways in.
const (
	ViaLocal  Via = "local"
	ViaGossip Via = "gossip"
	ViaSync   Via = "sync"
)

var vias = map[eventstore.Via]Via{eventstore.Local: ViaLocal, eventstore.Gossip: ViaGossip, eventstore.Sync: ViaSync}

// An Entry is one item of a group's history, as this node ordered it.
type Entry struct {
	ID ID
	// Cursor is the entry's place on this node. It never changes, and means nothing on another.
	Cursor uint64
	// Order is its place in the order that is the same on every node, as text that sorts bytewise.
	Order string
	// In an encrypted group Author is the device, and AuthorName its person's. Person is zero in an open group.
	Author     MemberID
	AuthorName string
	Person     ID
	// Seq counts the author's events during one stay in the group or, on a live channel, one session's frames.
	Seq      uint64
	Position Position
	Kind     string
	// Channel is an address, as Message.Channel takes it. Private says that not all the group's readers are
	// in it. To is the person whom the author wrote to, in a direct conversation.
	Channel string
	Private bool
	To      ID
	// Time is the author's claim.
	Time    time.Time
	Payload []byte
	// Files are those that the message refers to. Fetch gets one.
	Files []File
	// Expires is zero for a durable message.
	Expires time.Time
	// Compacted says that the payload has expired, is Deleted, or has not arrived yet.
	Compacted, Deleted bool
	// ReplyTo is the message that this one answers, and Edits the one that it gives a new text.
	ReplyTo, Edits ID
	// Edited says that the author has replaced Payload. Latest is with what, and LatestEdit the entry that did.
	Edited     bool
	Latest     []byte
	LatestEdit ID
	Via        Via
	// Client is the author's Message.Client, unchecked. It is set if the author says that it wrote this for a client of its edge.
	Client []byte
	// ByBridge says that the author is, or was, a bridge of an encrypted group. Those write only the protocol's and the edge's kinds.
	ByBridge bool
	// Retracted says that an earlier entry with this ID no longer counts, such as
	// when it is Deleted, or its author turns out to have been removed before writing it.
	// Restored says that it counts again.
	Retracted, Restored bool

	hops func() []Hop
}

// A Hop is one relay's claim to have passed an event on.
type Hop struct {
	Relay  MemberID `json:"relay"`
	Prev   MemberID `json:"prev"`
	TimeMs int64    `json:"time_ms"`
	// Verified says that Relay did sign this. Hops never decide whether an event is accepted.
	Verified bool `json:"verified"`
}

// Hops returns the relays that the event says it crossed by gossip, and verifies their records.
func (e Entry) Hops() []Hop {
	if e.hops == nil {
		return nil
	}
	return e.hops()
}

// asMessage makes a checkpoint's entry into that of one of the live channel's messages that it stands for.
func (e Entry) asMessage(m audit.Message) Entry {
	e.ID, e.Cursor, e.Order, e.Seq = m.ID, m.Cursor, e.Order+m.Order, m.Frame
	e.Kind, e.Time, e.Payload, e.Files, e.Compacted = m.Kind, time.UnixMilli(m.TimeMs), m.Payload, nil, m.Gone
	if m.ExpiresMs != 0 {
		e.Expires = time.UnixMilli(m.ExpiresMs)
	}
	return e
}
