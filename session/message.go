package session

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

	"idrelay/chain"
)

// A writer's message is
//
//	type (1) | frame index (8) | segment (8) | body | MAC (32)
//
// The MAC also covers how many messages came before on the stream. An empty
// message says that the writer does not have the session.
const (
	// typeStart opens a stream, and follows each gap. Its body is the salt.
	typeStart = iota
	// typeState is a start whose body goes on with the app's state.
	typeState
	// typeRecords holds records. With none, it is a heartbeat.
	typeRecords
	// typeEnd follows the session's last record.
	typeEnd
	// typePart holds the size of a large frame, and the next of its bytes.
	typePart

	headSize    = 1 + 8 + 8
	overhead    = headSize + sha256.Size
	maxMessage  = overhead + len(Salt{}) + MaxState
	maxGreeting = 256

	// credit is how much a writer may send that the watcher has not consumed.
	// A stream is therefore always drained, and cannot block its connection.
	credit = 1 << 20
	// messageCost is what a message takes of the credit, beyond its body.
	messageCost = 128

	domainMAC chain.Domain = "session-mac"
)

// A Greeting is a watcher's first message. Its later ones give back credit, as a 4-byte count.
type Greeting struct {
	_       struct{} `cbor:",toarray"`
	Session chain.ID
	// Key is the watcher's X25519 key for this stream alone.
	Key [32]byte
	// From holds the position to go on from, or nothing for the latest checkpoint.
	From []Position
}

// ReadGreeting reads which session a watcher wants.
func ReadGreeting(stream Stream) (g Greeting, err error) {
	message, err := stream.ReadMessage(nil, maxGreeting)
	if err == nil {
		err = chain.Decode(message, &g)
	}
	return g, err
}

// Refuse tells a watcher that there is no such session.
func Refuse(stream Stream) error { return stream.WriteMessage(nil) }

// Parties are the two ends of a stream.
type Parties struct {
	Writer, Watcher chain.Key
}

// An authenticator makes or checks the MACs of one stream, in order.
type authenticator struct {
	hmac    hash.Hash
	count   uint64
	scratch [sha256.Size]byte
}

func newAuthenticator(own *ecdh.PrivateKey, other [32]byte, header Header, g Greeting, p Parties) (*authenticator, error) {
	public, err := ecdh.X25519().NewPublicKey(other[:])
	if err != nil {
		return nil, err
	}
	secret, err := own.ECDH(public)
	if err != nil {
		return nil, err
	}
	info := slices.Concat(domainMAC.Prefix(nil), p.Writer[:], p.Watcher[:], header.Key[:], chain.Encode(g))
	key, err := hkdf.Key(sha256.New, secret, g.Session[:], string(info), sha256.Size)
	return &authenticator{hmac: hmac.New(sha256.New, key)}, err
}

// sum returns the next MAC, which is valid until the next call.
func (a *authenticator) sum(message []byte) []byte {
	a.hmac.Reset()
	a.hmac.Write(binary.BigEndian.AppendUint64(a.scratch[:0], a.count))
	a.hmac.Write(message)
	a.count++
	return a.hmac.Sum(a.scratch[:0])
}

func (a *authenticator) seal(buf []byte, kind byte, at Position, body ...[]byte) []byte {
	buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(buf[:0], kind), at.Index), at.Segment)
	for _, part := range body {
		buf = append(buf, part...)
	}
	return append(buf, a.sum(buf)...)
}

// A Message is one authenticated message from a writer, on its way from a Receiver to a Tracker.
type Message struct {
	kind byte
	at   Position
	body []byte
}

func (m Message) cost() int {
	if m.kind == typeRecords && len(m.body) == 0 {
		return 0
	}
	return messageCost + len(m.body)
}

func (a *authenticator) open(raw []byte) (Message, error) {
	end := len(raw) - sha256.Size
	if end < headSize || !hmac.Equal(a.sum(raw[:end]), raw[end:]) {
		return Message{}, errTampered
	}
	at := Position{Index: binary.BigEndian.Uint64(raw[1:]), Segment: binary.BigEndian.Uint64(raw[9:])}
	return Message{kind: raw[0], at: at, body: raw[headSize:end]}, nil
}
