package node

import (
	"bytes"
	"sync"
	"time"

	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/relay"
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
	Channel  string
	// Time is the author's claim.
	Time    time.Time
	Payload []byte
	// Files are those that the message refers to. Fetch gets one.
	Files []File
	// Expires is zero for a durable message.
	Expires time.Time
	// Compacted says that the payload has expired, or has not arrived yet.
	Compacted bool
	Via       Via
	// Retracted says that an earlier entry with this ID no longer counts, such as
	// when its author turns out to have been removed before writing it. Restored
	// says that it counts again.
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

// An entryMaker verifies one envelope's hop records once for all its events.
type entryMaker struct {
	trail []byte
	hops  func() []Hop
}

func (m *entryMaker) make(state *group.State, stored eventstore.Entry) Entry {
	if !bytes.Equal(stored.Trail, m.trail) {
		m.trail = stored.Trail
		m.hops = sync.OnceValue(func() (hops []Hop) {
			for _, hop := range relay.Hops(stored) {
				hops = append(hops, Hop(hop))
			}
			return hops
		})
	}
	e := Entry{
		ID: stored.ID, Cursor: stored.Cursor, Order: stored.Order(), Author: stored.Author, Seq: stored.Seq, Position: stored.Ref(),
		Kind: stored.Kind, Channel: string(stored.Channel), Time: time.UnixMilli(stored.Time),
		Payload: stored.Payload(), Compacted: stored.Body == nil, Via: vias[stored.Via],
		Retracted: stored.Retracted, Restored: stored.Restored, hops: m.hops,
	}
	for _, ref := range stored.Blobs {
		e.Files = append(e.Files, fileOf(state, ref))
	}
	if stored.Expires != 0 {
		e.Expires = time.UnixMilli(stored.Expires)
	}
	if t := state.Tenure(stored.Ref().Tenure); t != nil {
		e.AuthorName, e.Person = t.Name, t.Person
	}
	return e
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
