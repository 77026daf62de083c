package marks

import (
	"errors"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/session"
)

const domainMessage chain.Domain = "live-message"

// MessageID returns the ID of a live channel's message, which is a frame of a session and so has no event of its own.
func MessageID(session chain.ID, frame uint64) chain.ID {
	return domainMessage.Hash(session[:], number(frame))
}

// messageIDs returns those of the first so many messages that a live channel's checkpoint stands for.
func messageIDs(e *chain.Event, n uint64) []chain.ID {
	c, _ := session.ParseCheckpoint(e) // it has been unfolded, so it is one
	ids := make([]chain.ID, n)
	for i := range n {
		ids[i] = MessageID(c.Session, c.First+i)
	}
	return ids
}

// Progress returns how far the checkpoints of a session have come.
func Progress(view *eventstore.View, header *chain.Event) (session.Progress, error) {
	last, err := view.LastMarked(checkpoint.Key(header.ID, header.Tenure))
	if errors.Is(err, eventstore.ErrNotFound) {
		return session.Progress{Prev: header.ID}, nil
	}
	if err != nil {
		return session.Progress{}, err
	}
	c, err := session.ParseCheckpoint(last.Event)
	return c.After(last.ID), err
}

// EachCheckpoint visits a session's counted checkpoints from one segment on, until visit returns false.
func EachCheckpoint(view *eventstore.View, header *chain.Event, from uint64, visit func(eventstore.Entry, session.Checkpoint) bool) error {
	return view.Marked(checkpoint.Key(header.ID, header.Tenure), number(from), func(entry eventstore.Entry) bool {
		c, err := session.ParseCheckpoint(entry.Event)
		return err != nil || entry.Retracted || visit(entry, c)
	})
}

// EachAudited visits a tenure's counted checkpoints that have blobs, the latest first, until visit returns false.
func EachAudited(view *eventstore.View, tenure chain.ID, visit func(eventstore.Entry) bool) error {
	return view.Marked(audited.Key(tenure), nil, func(entry eventstore.Entry) bool { return entry.Retracted || visit(entry) })
}

// EachOpenSession visits the headers that have no last checkpoint, and whose writers could still sign one.
func EachOpenSession(view *eventstore.View, visit func(header eventstore.Entry)) error {
	return view.Marked(openSession.Key(), nil, func(entry eventstore.Entry) bool {
		if MayGoOn(view, entry.Tenure, entry.Circle) && !endedFirst(view, entry) {
			visit(entry)
		}
		return true
	})
}

// MayGoOn reports whether a tenure can still sign the checkpoints of a session in a circle.
func MayGoOn(view *eventstore.View, tenure chain.ID, c chain.Circle) bool {
	writer := view.State().Tenure(tenure)
	return writer.Current() && (c == chain.Circle{} || view.State().May(writer.Author, group.ReadIn(c)))
}

// endedFirst reports whether a session's last checkpoint was opened before its header, whose key came later.
func endedFirst(view *eventstore.View, header eventstore.Entry) bool {
	if header.Signed() == header.Event {
		return false
	}
	c, err := LastCheckpoint(view, header.Event)
	return err == nil && c.Ending != session.Continues
}

// LastCheckpoint returns a session's latest that counts, or the zero value if it has none.
func LastCheckpoint(view *eventstore.View, header *chain.Event) (session.Checkpoint, error) {
	last, err := view.LastMarked(checkpoint.Key(header.ID, header.Tenure))
	if errors.Is(err, eventstore.ErrNotFound) {
		return session.Checkpoint{}, nil
	} else if err != nil {
		return session.Checkpoint{}, err
	}
	return session.ParseCheckpoint(last.Event)
}
