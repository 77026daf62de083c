package session

import (
	"encoding/binary"
	"time"

	"idrelay/chain"
)

// A large frame is one over MaxFrame. It has a segment to itself, so a watcher
// that cannot take it loses nothing else, and can verify all the rest. It goes
// in parts, so that it keeps to the credit, which is all that a bridge has room for.
const (
	// MaxLargeFrame is the most that Options.MaxFrame can be.
	MaxLargeFrame = 8 << 20

	partHead = 4
	partSize = 64 << 10

	// takesLarge is set in the last byte of a greeting's key. X25519 ignores that bit
	// (RFC 7748, section 5), so every writer accepts it, and the MAC's key covers it.
	takesLarge = 0x80

	// longExpired is the expiry of the reference that stands before a large frame's audit blob.
	longExpired = 1
)

// AcceptLarge makes the receiver ask for frames over MaxFrame, which otherwise are gaps.
func (r *Receiver) AcceptLarge() { r.large = true }

func (w *Writer) writeLarge(frame []byte, now time.Time) (at Position) {
	if w.tree.frames() > 0 {
		w.seal(now, Continues, chain.ID{})
	}
	at, w.began, w.latest = w.window.end, now, now
	w.window.addLarge(frame)
	w.tree.add(frame)
	if w.header.Audited {
		w.audit = appendFrame(w.audit, frame)
	}
	w.seal(now, Continues, chain.ID{})
	w.sealed[len(w.sealed)-1].large = true
	return at
}

// An outgoing is a large frame of which some parts are still to be sent.
type outgoing struct {
	at   Position
	size uint32
	rest []byte
}

func (s *sender) sendPart() error {
	o := s.outgoing
	part := o.rest[:min(len(o.rest), partSize)]
	if s.outgoing.rest = o.rest[len(part):]; len(s.outgoing.rest) == 0 {
		s.outgoing = outgoing{}
	}
	return s.send(typePart, o.at, binary.BigEndian.AppendUint32(nil, o.size), part)
}

// An incoming counts the bytes of a large frame as its parts come.
type incoming struct{ size, got int }

// add takes a part's body, and reports whether that was the last.
func (in *incoming) add(body []byte) (whole bool, err error) {
	if len(body) <= partHead || len(body) > partHead+partSize {
		return false, errTampered
	}
	size := binary.BigEndian.Uint32(body)
	if in.got == 0 && size > MaxFrame && size <= MaxLargeFrame {
		in.size = int(size)
	}
	if in.got += len(body) - partHead; int(size) != in.size || in.got > in.size {
		return false, errTampered
	}
	if whole = in.got == in.size; whole {
		*in = incoming{}
	}
	return whole, nil
}

// part gathers a large frame, whose parts the receiver has checked. Its room
// grows with what has come, not with what the writer announces.
func (t *Tracker) part(body []byte) {
	size, part := int(binary.BigEndian.Uint32(body)), body[partHead:]
	if need := len(t.partial) + len(part); need > cap(t.partial) {
		t.partial = append(make([]byte, 0, min(2*need, size)), t.partial...)
	}
	if t.partial = append(t.partial, part...); len(t.partial) == size {
		u := t.update(Frame)
		u.Index, u.Payload, t.partial = t.at.Index, t.partial, nil
		t.at.Index++
		t.tree.add(u.Payload)
		t.yield(u)
	}
}

// References returns what the checkpoint's event must refer to, given its audit blob.
//
// A node that knows no large frames reads only the first reference, and would take
// such a blob for a forgery. So it is shown one that has expired, which it takes for a gap.
func (s *Sealed) References(audit chain.BlobRef) []chain.BlobRef {
	if s.large {
		return []chain.BlobRef{{Expires: longExpired}, audit}
	}
	return []chain.BlobRef{audit}
}

// LargeAudit returns the audit blob of a checkpoint that seals a large frame.
func LargeAudit(e *chain.Event) (audit chain.BlobRef, ok bool) {
	if len(e.Blobs) < 2 || e.Blobs[0] != (chain.BlobRef{Expires: longExpired}) {
		return audit, false
	}
	return e.Blobs[1], true
}

// OpenLargeAudit is OpenAudit for such a blob.
func OpenLargeAudit(blob []byte, c *Checkpoint) (salt Salt, frames [][]byte, err error) {
	return openAudit(blob, c, MaxLargeFrame)
}
