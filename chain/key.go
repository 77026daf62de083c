package chain

import (
	"bytes"
	"crypto/rand"
	"fmt"

	"github.com/mr-tron/base58"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519/extra/cache"
)

// A Key is an Ed25519 public key: a member's identity. Its text form is the
// libp2p peer ID.
type Key [32]byte

// A Signature is an Ed25519 signature.
type Signature [64]byte

// peerIDPrefix is what libp2p puts before an Ed25519 key to make a peer ID.
const peerIDPrefix = "\x00\x24\x08\x01\x12\x20"

func (k Key) String() string { return base58.Encode(append([]byte(peerIDPrefix), k[:]...)) }

func keyIn(peerID []byte) (Key, bool) {
	raw, ok := bytes.CutPrefix(peerID, []byte(peerIDPrefix))
	if !ok || len(raw) != len(Key{}) {
		return Key{}, false
	}
	return Key(raw), true
}

// Compare orders keys by their bytes.
func (k Key) Compare(other Key) int { return bytes.Compare(k[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	id, err := decodePeerID(string(text))
	key, ok := keyIn([]byte(id))
	if err != nil || !ok {
		return fmt.Errorf("%q is not a member ID", text)
	}
	*k = key
	return nil
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (k *Key) MarshalBinary() ([]byte, error) { return k[:], nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (k *Key) UnmarshalBinary(data []byte) error { return (*ID)(k).UnmarshalBinary(data) }

// Ed25519 verifiers differ on edge cases, and members that disagreed about one
// signature would never converge. These rules are part of the protocol. They
// are cofactored, so single and batch verification always agree.
var verifyRules = &ed25519.Options{Verify: &ed25519.VerifyOptions{AllowSmallOrderR: true}}

var expandedKeys = cache.NewVerifier(cache.NewLRUCache(1024))

// Verify reports whether sig is the key's signature over message in domain.
func (k Key) Verify(domain Domain, message []byte, sig Signature) bool {
	return expandedKeys.VerifyWithOptions(k[:], append(domain.Prefix(nil), message...), sig[:], verifyRules)
}

// A Signer holds a private key.
type Signer struct {
	private ed25519.PrivateKey
}

// NewSigner returns the signer that a seed stands for.
func NewSigner(seed [32]byte) *Signer {
	return &Signer{private: ed25519.NewKeyFromSeed(seed[:])}
}

// GenerateSigner makes a new key.
func GenerateSigner() *Signer {
	var seed [32]byte
	rand.Read(seed[:])
	return NewSigner(seed)
}

// Seed returns the secret from which NewSigner makes this signer again.
func (s *Signer) Seed() [32]byte { return [32]byte(s.private[:32]) }

// Key returns the public half.
func (s *Signer) Key() Key { return Key(s.private[32:]) }

// Sign signs message in domain.
func (s *Signer) Sign(domain Domain, message []byte) Signature {
	return Signature(ed25519.Sign(s.private, append(domain.Prefix(make([]byte, 0, 96)), message...)))
}
