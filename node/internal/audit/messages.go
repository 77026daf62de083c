package audit

import (
	"encoding/binary"
	"encoding/hex"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// HoldsMessages reports whether a session's frames are a live channel's messages. Kinds that
// must be signed one by one cannot be passed off as such.
func HoldsMessages(h session.Header) bool {
	return h.Kind != "" && chain.MayExpire(h.Kind) && !chain.Reserved(h.Kind) && chain.Draft{Kind: h.Kind}.Check() == nil
}

// Unfolded reports whether an entry stands for a live channel's messages. The log has their
// checkpoint twice: first as the event that it is, and again, unfolded, once the blob is here.
func Unfolded(e eventstore.Entry) bool { return e.Parts > 0 }

// MayHaveMessages reports whether a Reader could find any in an entry.
func MayHaveMessages(e eventstore.Entry) bool {
	return e.Kind == session.KindCheckpoint && (Unfolded(e) || e.Retracted || e.Restored)
}

// CursorOf returns the cursor of the event or the message that an entry was looked up for.
func CursorOf(e eventstore.Entry) uint64 { return e.Cursor + e.FirstPart }

// A Message is one of a live channel. It shares its author and its channel with its checkpoint.
type Message struct {
	ID chain.ID
	// Frame is its index in the session.
	Frame  uint64
	Cursor uint64
	// Order goes after the checkpoint's, and so sorts the message right behind that.
	Order             string
	Kind              string
	TimeMs, ExpiresMs int64
	Payload           []byte
	// Gone says that the blob has expired, or cannot be read.
	Gone bool
}

// A Reader finds the messages that checkpoints stand for. It is for one goroutine.
type Reader struct {
	auditor *Auditor
	headers headers
}

// NewReader returns a Reader for one query.
func (a *Auditor) NewReader() *Reader { return &Reader{auditor: a} }

// Each visits a checkpoint's messages, and reports false as soon as visit does. A retraction
// or a restoration of the checkpoint is one of each of them, under its one cursor.
func (r *Reader) Each(view *eventstore.View, e eventstore.Entry, visit func(Message) bool) bool {
	c, header, err := r.headers.auditedBy(view, e)
	if err != nil || !HoldsMessages(header) || !Unfolded(e) && !unfoldedBefore(view, c, e.Cursor) {
		return true
	}
	_, frames, err := r.auditor.smallFrames(e, &c)
	for i := e.FirstPart; i < c.Count; i++ {
		m := Message{
			ID: marks.MessageID(c.Session, c.First+i), Frame: c.First + i, Cursor: e.Cursor, Order: orderOf(i),
			Kind: header.Kind, TimeMs: c.ToMs, ExpiresMs: e.Blobs[0].Expires, Gone: err != nil,
		}
		if i == 0 {
			m.TimeMs = c.FromMs
		}
		if Unfolded(e) {
			m.Cursor += i
		}
		if err == nil {
			m.Payload = frames[i]
		}
		if !visit(m) {
			return false
		}
	}
	return true
}

// orderOf needs two bytes, since a checkpoint seals at most 65,536 frames.
func orderOf(i uint64) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint16(nil, uint16(i)))
}

// unfoldedBefore reports whether a checkpoint's messages have cursors below one, so that a reader may have seen them.
func unfoldedBefore(view *eventstore.View, c session.Checkpoint, cursor uint64) bool {
	id := marks.MessageID(c.Session, c.First)
	first, err := view.Find(id[:])
	return err == nil && first.Cursor < cursor
}
