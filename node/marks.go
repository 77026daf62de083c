package node

import (
	"encoding/binary"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/session"
)

// The store's index. These keys are part of the stored format.
const (
	markOpenSession = 'o' // session, tenure → its header, until its last checkpoint
	markSession     = 's' // session → its header
	markCheckpoint  = 'c' // session, tenure, segment, event → the checkpoint
	markKind        = 'k' // kind, 0, event → the event, if its kind is indexed
)

func mark(table byte, ids ...ID) []byte {
	key := []byte{table}
	for _, id := range ids {
		key = append(key, id[:]...)
	}
	return key
}

// marks names each key by its author's tenure too, so nobody can make or remove another's.
func marks(e *chain.Event) (all []eventstore.Mark) {
	if indexed(e.Kind) {
		all = append(all, eventstore.Mark{Key: slices.Concat(mark(markKind), []byte(e.Kind), mark(0, e.ID))})
	}
	switch e.Kind {
	case session.KindHeader:
		all = append(all, eventstore.Mark{Key: mark(markSession, e.ID)}, eventstore.Mark{Key: mark(markOpenSession, e.ID, e.Tenure)})
	case session.KindCheckpoint:
		c, err := session.ParseCheckpoint(e)
		if err != nil {
			break
		}
		all = append(all, eventstore.Mark{Key: slices.Concat(mark(markCheckpoint, c.Session, e.Tenure), number(c.Segment), e.ID[:8])})
		if c.Ending != session.Continues {
			all = append(all, eventstore.Mark{Key: mark(markOpenSession, c.Session, e.Tenure), Remove: true})
		}
	}
	return all
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
