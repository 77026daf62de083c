package chain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// An ID is a 256-bit hash that names an event, a group, a tenure or a blob.
// Its text form is lower-case hex.
type ID [32]byte

// ParseID reads the text form of an ID.
func ParseID(text string) (ID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, fmt.Errorf("%q is not an ID: expected 64 hex digits", text)
	}
	return ID(raw), nil
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short returns enough of the text form to tell IDs apart by eye.
func (id ID) Short() string { return hex.EncodeToString(id[:6]) }

// IsZero reports whether the ID names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// Compare orders IDs by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// MarshalBinary lets CBOR copy the bytes at once, where it would reflect on each.
func (id *ID) MarshalBinary() ([]byte, error) { return id[:], nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != len(id) {
		return fmt.Errorf("%d bytes where there should be %d", len(data), len(id))
	}
	*id = ID(data)
	return nil
}

// A Ref names an event together with its position, so that whoever lacks it
// knows which range to ask for.
type Ref struct {
	_      struct{} `cbor:",toarray"`
	Tenure ID
	Seq    uint64
	ID     ID
}

// A Domain keeps hashes and signatures made for one purpose from being valid
// for any other.
type Domain string

const (
	domainEventID Domain = "event-id"
	domainEvent   Domain = "event"
	domainPayload Domain = "payload"
	domainSalted  Domain = "salted-payload"
)

// Prefix appends the bytes that precede every message in the domain.
func (d Domain) Prefix(buf []byte) []byte {
	return append(append(append(buf, "idrelay/1/"...), d...), 0)
}

// Hash returns the SHA-256 of the domain's prefix followed by the parts.
func (d Domain) Hash(parts ...[]byte) (sum ID) {
	var prefix [64]byte
	h := sha256.New()
	h.Write(d.Prefix(prefix[:0]))
	for _, part := range parts {
		h.Write(part)
	}
	h.Sum(sum[:0])
	return sum
}
