package node

import (
	"encoding/binary"
	"slices"

	"idrelay/chain"
	"idrelay/chain/attest"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/session"
)

// indexing says what the store is to index. Its version must rise with any change to that.
func indexing() eventstore.Options {
	return eventstore.Options{IndexVersion: "2", Marks: marks, PartIDs: messageIDs, ChannelKey: names.Key}
}

// messageIDs returns those of the first so many messages that a live channel's checkpoint stands for.
func messageIDs(e *chain.Event, n uint64) []ID {
	c, _ := session.ParseCheckpoint(e) // it has been unfolded, so it is one
	ids := make([]ID, n)
	for i := range n {
		ids[i] = messageID(c.Session, c.First+i)
	}
	return ids
}

// The keys of the store's index. Where an event
// speaks of another, its key names its author too, so nobody can make or remove another's.
const (
	markAttestation = 'a' // attestation → its genesis
	markBlob        = 'b' // blob, event → an event that refers to it
	markCheckpoint  = 'c' // session, tenure, segment, event → the checkpoint
	markStray       = 'd' // event → a checkpoint whose time is far from its frames'
	markKind        = 'k' // kind, 0, event → the event, if its kind is indexed
	markClaim       = 'l' // attestation, author, event → the claim
	markOpenSession = 'o' // session, tenure → its header, until its last checkpoint
	markSession     = 's' // session → its header
)

func mark(table byte, ids ...ID) []byte {
	key := []byte{table}
	for _, id := range ids {
		key = append(key, id[:]...)
	}
	return key
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func marks(e *chain.Event) (all []eventstore.Mark) {
	add := func(parts ...[]byte) { all = append(all, eventstore.Mark{Key: slices.Concat(parts...)}) }
	if indexed(e.Kind) {
		add(mark(markKind), []byte(e.Kind), mark(0, e.ID))
	}
	for _, ref := range e.Blobs {
		add(mark(markBlob, ref.Hash, e.ID))
	}
	switch e.Kind {
	case attest.KindGenesis:
		if _, err := attest.ParseGenesis(e); err == nil {
			add(mark(markAttestation, e.ID))
		}
	case attest.KindClaim:
		if c, err := attest.ParseClaim(e); err == nil {
			add(mark(markClaim, c.Attestation, ID(e.Author), e.ID))
		}
	case session.KindHeader:
		add(mark(markSession, e.ID))
		add(mark(markOpenSession, e.ID, e.Tenure))
	case session.KindCheckpoint:
		c, err := session.ParseCheckpoint(e)
		if err != nil {
			break
		}
		add(mark(markCheckpoint, c.Session, e.Tenure), number(c.Segment), e.ID[:8])
		if c.Ending != session.Continues {
			all = append(all, eventstore.Mark{Key: mark(markOpenSession, c.Session, e.Tenure), Remove: true})
		}
		if len(e.Blobs) > 0 {
			all = append(all, eventstore.Mark{Todo: true})
		}
		if len(e.Blobs) > 0 && strays(e, c) {
			add(mark(markStray, e.ID))
		}
	}
	return all
}
