// Package marks says what the store is to index, and looks it up.
//
// A mark is a key in the store's index that leads to the event that made it. The store does not know
// what a session, a file or an attestation is, so it asks this package for each event's marks.
package marks

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/attest"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/node/internal/refers"
	"idrelay/session"
)

// Options returns the store's options with the marks filled in. The version must rise with any change to those.
func Options() eventstore.Options {
	return eventstore.Options{IndexVersion: "5", Marks: marksOf, PartIDs: messageIDs, ChannelKey: names.Key}
}

// A Table is the first byte of a mark, and says what the rest is.
type Table byte

// The tables. Where an event speaks of another, its key names its author too, so nobody can make or remove another's.
const (
	Attestation Table = 'a' // attestation → its genesis
	reference   Table = 'b' // blob, event → an event that refers to it
	checkpoint  Table = 'c' // session, tenure, segment, event → the checkpoint
	Stray       Table = 'd' // event → a checkpoint whose time is far from its frames'
	edit        Table = 'e' // tenure, seq, original, event → an event that claims to edit it
	file        Table = 'f' // cursor → an event that refers to files
	Kind        Table = 'k' // kind, 0, event → the event, if its kind is indexed
	Claim       Table = 'l' // attestation, author, event → the claim
	description Table = 'n' // cursor → an event that names a channel
	openSession Table = 'o' // session, tenure → its header, until its last checkpoint
	Session     Table = 's' // session → its header
	audited     Table = 'u' // tenure, seq from the last back, event → a checkpoint that has a blob
)

// Key returns a mark in the table, or the beginning of some.
func (t Table) Key(ids ...chain.ID) []byte {
	key := []byte{byte(t)}
	for _, id := range ids {
		key = append(key, id[:]...)
	}
	return key
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func marksOf(e *chain.Event) (all []eventstore.Mark) {
	add := func(pieces ...[]byte) { all = append(all, eventstore.Mark{Key: slices.Concat(pieces...)}) }
	if Indexed(e.Kind) {
		add(Kind.Key(), []byte(e.Kind), []byte{0}, e.ID[:])
	}
	for _, ref := range e.Blobs {
		add(reference.Key(ref.Hash, e.ID))
	}
	if Audits(e) && e.Kind == chain.KindSealed {
		all = append(all, eventstore.Mark{Todo: true}) // for those who can read it
	} else if len(e.Blobs) > 0 && !Audits(e) {
		all = append(all, eventstore.Mark{Key: file.Key(), ByCursor: true})
	}
	if original := refers.Of(e).Edits; original != nil {
		add(editKey(*original), e.ID[:])
	}
	switch e.Kind {
	case seal.KindChannel:
		all = append(all, eventstore.Mark{Key: description.Key(), ByCursor: true})
	case attest.KindGenesis:
		if _, err := attest.ParseGenesis(e); err == nil {
			add(Attestation.Key(e.ID))
		}
	case attest.KindClaim:
		if c, err := attest.ParseClaim(e); err == nil {
			add(Claim.Key(c.Attestation, chain.ID(e.Author), e.ID))
		}
	case session.KindHeader:
		add(Session.Key(e.ID))
		add(openSession.Key(e.ID, e.Tenure))
	case session.KindCheckpoint:
		c, err := session.ParseCheckpoint(e)
		if err != nil {
			break
		}
		add(checkpoint.Key(c.Session, e.Tenure), number(c.Segment), e.ID[:8])
		if c.Ending != session.Continues {
			all = append(all, eventstore.Mark{Key: openSession.Key(c.Session, e.Tenure), Remove: true})
		}
		if len(e.Blobs) > 0 {
			all = append(all, eventstore.Mark{Todo: true}) // package audit is to fetch the blob
			add(audited.Key(e.Tenure), number(^e.Seq), e.ID[:8])
		}
		if len(e.Blobs) > 0 && strays(e, c) {
			add(Stray.Key(e.ID))
		}
	}
	return all
}

// Indexed reports whether events of a kind can be found without reading the history.
func Indexed(kind string) bool {
	return strings.HasPrefix(kind, "identity.") || strings.HasPrefix(kind, "member.") || kind == people.KindHandover ||
		strings.HasPrefix(kind, "edge.") && kind != chain.KindEdgePublish
}

// strays reports whether a checkpoint is over a day from its frames, as when its writer slept before sealing them.
func strays(e *chain.Event, c session.Checkpoint) bool {
	day := (24 * time.Hour).Milliseconds()
	return min(c.FromMs, c.ToMs) < e.Time-day || max(c.FromMs, c.ToMs) > e.Time+day
}
