package audit

import (
	"bytes"
	"cmp"
	"errors"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// headers remembers the events that opened sessions, since many checkpoints in a row share one. The zero value is ready.
type headers struct {
	cursor uint64 // of the view that they are from, since a later one may retract them
	byID   map[chain.ID]eventstore.Entry
}

const maxHeaders = 64

var errHeaderShut = errors.New("the session's header waits for its key")

func (h *headers) find(view *eventstore.View, id chain.ID) (opened eventstore.Entry, err error) {
	if h.byID == nil || h.cursor != view.Cursor() || len(h.byID) > maxHeaders {
		h.cursor, h.byID = view.Cursor(), map[chain.ID]eventstore.Entry{}
	}
	if h.byID[id].Event == nil {
		err = view.Marked(marks.Session.Key(id), nil, func(entry eventstore.Entry) bool {
			h.byID[id] = entry
			return false
		})
	}
	if opened = h.byID[id]; opened.Event != nil {
		return opened, nil
	}
	if view.State().Rules() == group.Encrypted {
		if sealed, _ := view.Find(id[:]); sealed.Shut {
			return opened, errHeaderShut
		}
	}
	return opened, cmp.Or(err, eventstore.ErrNotFound)
}

// auditedBy returns the checkpoint that an entry is, and its session's header. That may be retracted only if the entry is.
func (h *headers) auditedBy(view *eventstore.View, e eventstore.Entry) (c session.Checkpoint, header session.Header, err error) {
	if c, err = session.ParseCheckpoint(e.Event); err != nil {
		return c, header, err
	}
	opened, err := h.find(view, c.Session)
	if err != nil || opened.Retracted && !e.Retracted {
		return c, header, cmp.Or(err, eventstore.ErrNotFound)
	}
	if len(e.Blobs) == 0 || opened.Tenure != e.Tenure || opened.Circle != e.Circle || !bytes.Equal(opened.Channel, e.Channel) {
		return c, header, errors.New("the checkpoint has no audit blob, or is not of its session")
	}
	header, err = session.ParseHeader(opened.Event)
	return c, header, err
}

// SealsMessages reports whether an entry is a checkpoint whose audit blob holds a live channel's messages.
func SealsMessages(view *eventstore.View, e eventstore.Entry) bool {
	if e.Kind != session.KindCheckpoint {
		return false
	}
	_, header, err := new(headers).auditedBy(view, e)
	return err == nil && HoldsMessages(header)
}
