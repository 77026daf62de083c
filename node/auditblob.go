package node

import (
	"bytes"
	"cmp"
	"errors"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/blob"
	"idrelay/session"
)

// carriesMessages keeps kinds that must be signed one by one from being passed off as frames.
func carriesMessages(h session.Header) bool {
	return h.Kind != "" && chain.MayExpire(h.Kind) && !chain.Reserved(h.Kind) && chain.Draft{Kind: h.Kind}.Check() == nil
}

// openers remembers the events that opened sessions, since many checkpoints in a row share one. The zero value is ready.
type openers struct {
	cursor uint64 // of the view that they are from, since a later one may retract them
	byID   map[ID]eventstore.Entry
}

const maxOpeners = 64

func (o *openers) find(view *eventstore.View, id ID) (opened eventstore.Entry, err error) {
	if o.byID == nil || o.cursor != view.Cursor() || len(o.byID) > maxOpeners {
		o.cursor, o.byID = view.Cursor(), map[ID]eventstore.Entry{}
	}
	if o.byID[id].Event == nil {
		err = view.Marked(mark(markSession, id), nil, func(entry eventstore.Entry) bool {
			o.byID[id] = entry
			return false
		})
	}
	if opened = o.byID[id]; opened.Event == nil {
		return opened, cmp.Or(err, ErrNotFound)
	}
	return opened, nil
}

// auditedBy returns the checkpoint that an entry is, and its session's header. That may be retracted only if the entry is.
func (o *openers) auditedBy(view *eventstore.View, e eventstore.Entry) (c session.Checkpoint, header session.Header, err error) {
	if c, err = session.ParseCheckpoint(e.Event); err != nil {
		return c, header, err
	}
	opened, err := o.find(view, c.Session)
	if err != nil || opened.Retracted && !e.Retracted {
		return c, header, cmp.Or(err, ErrNotFound)
	}
	if len(e.Blobs) == 0 || opened.Tenure != e.Tenure || !bytes.Equal(opened.Channel, e.Channel) {
		return c, header, errors.New("the checkpoint has no audit blob, or is not of its session")
	}
	header, err = session.ParseHeader(opened.Event)
	return c, header, err
}

// auditOf returns the reference to a checkpoint's audit blob, if it has one.
func auditOf(e *chain.Event) (ref chain.BlobRef, ok bool) {
	if ref, ok = session.LargeAudit(e); ok || len(e.Blobs) == 0 {
		return ref, ok
	}
	return e.Blobs[0], true
}

// openAudit reads a checkpoint's blob from this node, and checks it against the
// checkpoint. It finds no large frame's, since that is no message on any node.
func (g *Group) openAudit(e *chain.Event, c *session.Checkpoint) (session.Salt, [][]byte, error) {
	if len(e.Blobs) == 0 {
		return session.Salt{}, nil, blob.ErrMissing
	}
	content, err := g.readAudit(e.Blobs[0])
	if err != nil {
		return session.Salt{}, nil, err
	}
	return session.OpenAudit(content, c)
}

func (g *Group) readAudit(ref chain.BlobRef) ([]byte, error) {
	if expired(ref, g.node.config.Now()) {
		return nil, blob.ErrMissing
	}
	var content bytes.Buffer
	file, err := g.log.Blobs.Open(ref.Hash)
	if err == nil {
		defer func() { _ = file.Close() }()
		if file.Size <= session.MaxAudit {
			_, err = file.WriteTo(&content)
		}
	}
	if errors.Is(err, blob.ErrCorrupt) {
		_ = g.keeper.assess(ref.Hash, err) // the next check makes up for a failure
	}
	return content.Bytes(), err
}
