package chain

import (
	"crypto/rand"
	"slices"
)

const saltSize = 16

// An Event is one signed entry in a group's history. It is not changed once signed.
type Event struct {
	Header
	ID        ID
	Signature Signature
	// Body is the payload, preceded by its salt if the event expires. It is nil
	// when an expiring payload is absent.
	Body []byte

	encoded []byte
}

// A Draft is what an author chooses about an event; its chain supplies the rest.
type Draft struct {
	Kind    string
	Channel string
	Payload []byte
	Expires int64
	Blobs   []BlobRef
	Ext     []byte
	// In an encrypted group, Circle says who is to read the event, and BlobKeys holds what opens each of Blobs.
	Circle   Circle
	BlobKeys [][32]byte
}

// Check reports why the draft could not become an event, if it could not.
func (d Draft) Check() error {
	h := d.fill(Header{})
	return h.check()
}

func (d Draft) fill(h Header) Header {
	h.Version = Version
	h.Kind, h.Channel, h.Expires, h.Blobs = d.Kind, []byte(d.Channel), d.Expires, d.Blobs
	if d.Ext != nil {
		h.Ext = d.Ext
	}
	h.PayloadSize = uint64(len(d.Payload))
	return h
}

// Compose makes an unsigned event from a draft and from a header that gives
// its group, author, position and time. The ID does not depend on the
// signature, so a run of events can be composed in order and signed in parallel.
func Compose(position Header, d Draft) (*Event, error) {
	var salt []byte
	if d.Expires != 0 {
		salt = make([]byte, saltSize)
		rand.Read(salt)
	}
	return compose(position, d, salt)
}

func compose(position Header, d Draft, salt []byte) (*Event, error) {
	e := &Event{Header: d.fill(position)}
	if err := e.check(); err != nil {
		return nil, err
	}
	e.Body = append(append(make([]byte, 0, len(salt)+len(d.Payload)), salt...), d.Payload...)
	e.PayloadHash = e.hashBody(e.Body)
	e.encoded = e.appendTo(make([]byte, 0, e.room()))
	e.ID = domainEventID.Hash(e.encoded)
	return e, nil
}

// Payload returns the payload, or nil if it is absent.
func (e *Event) Payload() []byte {
	if e.Expires != 0 && e.Body != nil {
		return e.Body[saltSize:]
	}
	return e.Body
}

// WithBody returns a copy of an expiring event with its body removed, if body
// is nil, or put back. It returns nil if body is not the one that was signed.
func (e *Event) WithBody(body []byte) *Event {
	if !e.fits(body) {
		return nil
	}
	other := *e
	other.Body = body
	return &other
}

func (e *Event) fits(body []byte) bool {
	if body == nil {
		return e.Expires != 0
	}
	return uint64(len(body)) == e.BodySize() && e.hashBody(body) == e.PayloadHash
}

// BodySize returns the length of the event's body, present or not.
func (e *Event) BodySize() uint64 {
	if e.Expires != 0 {
		return e.PayloadSize + saltSize
	}
	return e.PayloadSize
}

func (e *Event) hashBody(body []byte) ID {
	if e.Expires != 0 {
		return domainSalted.Hash(body)
	}
	return domainPayload.Hash(body)
}

// GroupID returns the group that the event belongs to, for a genesis too.
func (e *Event) GroupID() ID {
	if e.Group.IsZero() {
		return e.ID
	}
	return e.Group
}

// Ref returns the event's position and ID.
func (e *Event) Ref() Ref {
	if e.Seq == 0 {
		return Ref{Tenure: e.ID, ID: e.ID}
	}
	return Ref{Tenure: e.Tenure, Seq: e.Seq, ID: e.ID}
}

// PrevRef returns the event before this one in its tenure. Seq must not be 0.
func (e *Event) PrevRef() Ref { return Ref{Tenure: e.Tenure, Seq: e.Seq - 1, ID: e.Prev} }

// Cites returns the events that the header depends on: prev, then after.
func (e *Event) Cites() []Ref {
	if e.Seq == 0 {
		return nil
	}
	return slices.Concat([]Ref{e.PrevRef()}, e.After)
}
