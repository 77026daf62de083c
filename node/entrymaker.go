package node

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/refers"
	"idrelay/node/internal/rooms"
	"idrelay/relay"
)

// maxAddresses bounds what an entryMaker remembers.
const maxAddresses = 256

// An entryMaker turns what one view stores into entries. It keeps what neighbouring ones share.
type entryMaker struct {
	view      *eventstore.View
	atlas     *rooms.Atlas
	addresses map[rooms.Room]string
	edits     marks.Edits
	// One envelope's hop records are verified once for all its events.
	trail []byte
	hops  func() []Hop
}

func newEntryMaker(g *Group, view *eventstore.View) (*entryMaker, error) {
	atlas, err := g.rooms.Atlas()
	return &entryMaker{view: view, atlas: atlas}, err
}

func (m *entryMaker) make(stored eventstore.Entry) (Entry, error) {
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
		Kind: stored.Kind, Channel: m.address(stored), Private: isPrivate(stored), Time: time.UnixMilli(stored.Time),
		Payload: stored.Payload(), Compacted: stored.Body == nil, Deleted: stored.Erased, Via: vias[stored.Via],
		Retracted: stored.Retracted, Restored: stored.Restored, hops: m.hops,
	}
	state := m.view.State()
	for _, ref := range stored.Blobs {
		e.Files = append(e.Files, fileOf(state, ref))
	}
	if stored.Expires != 0 {
		e.Expires = time.UnixMilli(stored.Expires)
	}
	if t := state.Tenure(e.Position.Tenure); t != nil {
		e.AuthorName, e.Person, e.ByBridge = t.Name, t.Person, t.Role == group.Bridge
	}
	if stored.Circle.IsPair() {
		e.To = rooms.Partner(stored.Circle, e.Person)
	}
	err := m.relate(&e, stored)
	if e.Deleted {
		e.Payload, e.Files, e.Compacted = nil, nil, true
	}
	return e, err
}

func (m *entryMaker) address(stored eventstore.Entry) string {
	if m.atlas == nil {
		return string(stored.Channel)
	}
	room := m.atlas.Room(stored.Circle, string(stored.Channel))
	if room.Name == DefaultChannel && room.Public() {
		return DefaultChannel
	}
	address, known := m.addresses[room]
	if !known {
		if m.addresses == nil || len(m.addresses) >= maxAddresses {
			m.addresses = map[rooms.Room]string{}
		}
		address = m.atlas.Address(room)
		m.addresses[room] = address
	}
	return address
}

// relate fills in what a message has to do with others.
func (m *entryMaker) relate(e *Entry, stored eventstore.Entry) error {
	if chain.Reserved(e.Kind) {
		return nil
	}
	links := refers.Of(stored.Event)
	if e.Client = links.Client; links.ReplyTo != nil {
		e.ReplyTo = *links.ReplyTo
	}
	if links.Edits != nil {
		original, err := m.view.Get(*links.Edits)
		if errors.Is(err, eventstore.ErrNotFound) || errors.Is(err, eventstore.ErrDamaged) {
			return nil
		} else if err == nil && marks.IsEdit(m.view.State(), stored, original) {
			e.Edits, e.Deleted = original.ID, e.Deleted || original.Erased
		}
		return err
	}
	if e.Deleted {
		return nil
	}
	latest, err := m.edits.Latest(m.view, stored)
	if latest.Event != nil {
		e.Edited, e.Latest, e.LatestEdit = true, latest.Payload(), latest.ID
	}
	return err
}
