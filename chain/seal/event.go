package seal

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"idrelay/chain"
)

// A sealed event has the kind chain.KindSealed, and these fields:
//
//	channel = the key's tenure | its seq (8) | its ID
//	ext     = salt (16) | commitment to the event's key, if it cannot be erased | label, encrypted
//	label   = size (1) | kind | size (2) | channel | size (2) | the draft's ext, if it has one | zeros, to a multiple of 32 bytes
//	payload = a key for each blob | the app's payload, encrypted
//
// The label is apart from the payload so that a message keeps its channel once its body is gone.
const (
	nameSize  = 72
	saltSize  = 16
	labelStep = 32
)

// Each key encrypts one label and one payload, so fixed nonces will do.
var labelNonce, payloadNonce = []byte{11: 0}, []byte{11: 1}

// A Key is a circle's secret, and the event that made it.
type Key struct {
	Ref    chain.Ref
	Secret Secret
}

// Sealable reports whether events of a kind are encrypted in an encrypted group. The others are what a bridge must read.
func Sealable(kind string) bool {
	return !chain.Reserved(kind) || kind == KindChannel || kind == KindRead || strings.HasPrefix(kind, "session.") || strings.HasPrefix(kind, "attestation.")
}

// The group's own kinds that are sealed.
const (
	// KindChannel lets a setting name a public channel without showing it. In any other circle it gives the name and the mode.
	KindChannel = "group.channel"
	// KindRead tells a person's other devices how far they have read.
	KindRead = "group.read"
)

// KeyOf returns the key that a sealed event names, or why the event is malformed.
func KeyOf(h *chain.Header) (chain.Ref, error) {
	if len(h.Channel) != nameSize || len(h.Ext) < labelStart(h.Expires)+labelStep+tagSize {
		return chain.Ref{}, errors.New("it names no key, or has no label")
	}
	return chain.Ref{Tenure: chain.ID(h.Channel), Seq: binary.BigEndian.Uint64(h.Channel[32:]), ID: chain.ID(h.Channel[40:])}, nil
}

func labelStart(expires int64) int {
	if expires == 0 {
		return saltSize + len(chain.ID{})
	}
	return saltSize
}

// Seal encrypts a draft for the group, author and tenure of a header.
func (k Key) Seal(writer *chain.Header, d chain.Draft) chain.Draft {
	sealed, _ := k.Secret.Writer(writer).Seal(k.Ref, d)
	return sealed
}

// Seal encrypts a draft, given the event that made the writer's secret. It also returns what OpenLabel would.
func (w *Writer) Seal(made chain.Ref, d chain.Draft) (chain.Draft, *Label) {
	sealed := chain.Draft{Kind: chain.KindSealed, Expires: d.Expires, Blobs: d.Blobs}
	if d.Expires == 0 && chain.MayExpire(d.Kind) {
		sealed.Expires = chain.Never // so that its body can be absent
	}
	name := append(binary.BigEndian.AppendUint64(append(make([]byte, 0, nameSize), made.Tenure[:]...), made.Seq), made.ID[:]...)
	ext := make([]byte, saltSize, 160)
	rand.Read(ext)
	key := w.eventKey(ext)
	if sealed.Expires == 0 {
		commitment := key.Commitment()
		ext = append(ext, commitment[:]...)
	}
	label := append(append(make([]byte, 0, 64), byte(len(d.Kind))), d.Kind...)
	label = append(binary.BigEndian.AppendUint16(label, uint16(len(d.Channel))), d.Channel...)
	if len(d.Ext) > 0 {
		label = append(binary.BigEndian.AppendUint16(label, uint16(len(d.Ext))), d.Ext...)
	}
	label = append(label, make([]byte, -len(label)&(labelStep-1))...)
	plain := make([]byte, len(d.Blobs)*len(Secret{}), len(d.Blobs)*len(Secret{})+len(d.Payload)+tagSize)
	for i, blobKey := range d.BlobKeys[:min(len(d.BlobKeys), len(d.Blobs))] {
		copy(plain[i*len(Secret{}):], blobKey[:])
	}
	aead := key.eventCipher()
	sealed.Channel, sealed.Ext = string(name), aead.Seal(ext, labelNonce, label, nil)
	sealed.Payload = aead.Seal(plain[:0], payloadNonce, append(plain, d.Payload...), nil)
	return sealed, &Label{d.Kind, []byte(d.Channel), d.Ext, aead}
}

// A Label is what a sealed event says about itself, without its body.
type Label struct {
	Kind    string
	Channel []byte
	Ext     []byte
	aead    cipher.AEAD
}

// OpenLabel takes an event's own key. If the event cannot be erased, no other key is accepted, so it has one text only.
func OpenLabel(h *chain.Header, key Secret) (l Label, err error) {
	if _, err := KeyOf(h); err != nil || h.Kind != chain.KindSealed {
		return l, ErrShut
	}
	if h.Expires == 0 && chain.ID(h.Ext[saltSize:]) != key.Commitment() {
		return l, ErrShut
	}
	l.aead = key.eventCipher()
	label, err := l.aead.Open(nil, labelNonce, h.Ext[labelStart(h.Expires):], nil)
	if err != nil || len(label) < 3+int(label[0]) {
		return Label{}, ErrShut
	}
	kind, rest := label[1:][:label[0]], label[1:][label[0]:]
	size := int(binary.BigEndian.Uint16(rest))
	if size > len(rest)-2 {
		return Label{}, ErrShut
	}
	l.Kind, l.Channel = string(kind), slices.Clip(rest[2:][:size])
	if rest = rest[2+size:]; len(rest) >= 2 {
		if size = int(binary.BigEndian.Uint16(rest)); size > len(rest)-2 {
			return Label{}, ErrShut
		} else if size > 0 {
			l.Ext = slices.Clip(rest[2:][:size])
		}
	}
	// What could not have been drafted is not shown, and a kind cannot be made erasable or lasting at will.
	if !Sealable(l.Kind) || chain.MayExpire(l.Kind) != (h.Expires != 0) || (chain.Draft{Kind: l.Kind, Channel: string(l.Channel)}).Check() != nil {
		return Label{}, ErrShut
	}
	return l, nil
}

// Open returns the event as its author drafted it, under the same ID and signature, and the keys
// of its blobs. It lacks a body if the sealed one does. It is for reading, and cannot be sent on.
func (l Label) Open(sealed *chain.Event) (_ *chain.Event, blobKeys [][32]byte, err error) {
	keys := len(sealed.Blobs) * len(Secret{})
	if sealed.PayloadSize < uint64(keys+tagSize) || sealed.PayloadSize > uint64(chain.MaxPayload+keys+tagSize) {
		return nil, nil, ErrShut
	}
	e := &chain.Event{Header: sealed.Header, ID: sealed.ID, Signature: sealed.Signature}
	e.Kind, e.Channel, e.Ext, e.PayloadSize = l.Kind, l.Channel, l.Ext, sealed.PayloadSize-uint64(keys+tagSize)
	if e.Expires == chain.Never {
		e.Expires = 0
	}
	if sealed.Body == nil {
		return e, nil, nil
	}
	salt := int(e.BodySize() - e.PayloadSize)
	if e.Body, err = l.aead.Open(make([]byte, salt, salt+int(sealed.PayloadSize)), payloadNonce, sealed.Payload(), nil); err != nil {
		return nil, nil, ErrShut
	}
	for key := range slices.Chunk(e.Body[salt:][:keys], len(Secret{})) {
		blobKeys = append(blobKeys, [32]byte(key))
	}
	e.Body = e.Body[keys:]
	return e, blobKeys, nil
}

// Peek appends to buf the payload of one of the writer's events, which has its body and no blobs. It passes over
// the label, so the event may yet turn out not to open: it is for ruling events out, and not for showing them.
func (w *Writer) Peek(buf []byte, sealed *chain.Event) ([]byte, error) {
	buf, err := w.EventKey(&sealed.Header).eventCipher().Open(buf, payloadNonce, sealed.Payload(), nil)
	if err != nil {
		return nil, ErrShut
	}
	return buf, nil
}

// Open opens a sealed event with its own key.
func Open(sealed *chain.Event, key Secret) (_ *chain.Event, blobKeys [][32]byte, err error) {
	l, err := OpenLabel(&sealed.Header, key)
	if err != nil {
		return nil, nil, err
	}
	return l.Open(sealed)
}
