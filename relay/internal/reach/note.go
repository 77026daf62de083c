// Package reach holds what members say about how to reach them, and finds
// routes through that. It does no IO.
package reach

import (
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/wire"
)

const (
	// MaxAddrs is how many addresses a note may give.
	MaxAddrs = 16
	// MaxNeighbours is how many links a note may claim, and so how many a member keeps.
	MaxNeighbours = 256
	// MaxOffers is how many offers a note may make.
	MaxOffers = 16
	// maxNote is the size of the largest signed note.
	maxNote = 40 << 10

	domainNote    chain.Domain = "reach"
	signatureSize              = len(chain.Signature{})
)

// A Note is one member's latest word on how it can be reached. It is never stored.
type Note struct {
	Author chain.Key `cbor:"1,keyasint"`
	// Serial is greater in each later note.
	Serial uint64 `cbor:"2,keyasint"`
	// Addrs are multiaddrs in binary.
	Addrs [][]byte `cbor:"3,keyasint,omitempty"`
	// Neighbours are the members that the author has links to, in order.
	Neighbours []chain.Key `cbor:"4,keyasint,omitempty"`
	// Offers are what the author does for others now, by name.
	Offers map[string][]byte `cbor:"5,keyasint,omitempty"`
	// Features are what the author can do.
	Features feature.Set `cbor:"6,keyasint,omitempty"`

	// Heard is when this node took the note. It is no part of it.
	Heard time.Time `cbor:"-"`

	signed []byte
}

// Sign completes a note for one group.
func (n *Note) Sign(signer *chain.Signer, group chain.ID) {
	n.Author = signer.Key()
	slices.SortFunc(n.Neighbours, chain.Key.Compare)
	body := chain.Encode(n)
	signature := signer.Sign(domainNote, slices.Concat(group[:], body))
	n.signed = slices.Concat(body, signature[:])
}

// Bytes returns the note as it was signed, with any fields that this version lacks.
func (n *Note) Bytes() []byte { return n.signed }

// Parse reads a note, but leaves its signature to Verify: most notes turn out to be old.
func Parse(signed []byte) (*Note, error) {
	if len(signed) <= signatureSize || len(signed) > maxNote {
		return nil, fmt.Errorf("%w: reach note of %d bytes", chain.ErrMalformed, len(signed))
	}
	n := &Note{signed: signed}
	if err := wire.Decode(signed[:len(signed)-signatureSize], n); err != nil {
		return nil, err
	}
	if len(n.Addrs) > MaxAddrs || len(n.Neighbours) > MaxNeighbours || len(n.Offers) > MaxOffers ||
		!slices.IsSortedFunc(n.Neighbours, chain.Key.Compare) {
		return nil, fmt.Errorf("%w: reach note", chain.ErrMalformed)
	}
	return n, nil
}

// Verify checks that the note's author signed it for this group.
func (n *Note) Verify(group chain.ID) error {
	end := len(n.signed) - signatureSize
	if !n.Author.Verify(domainNote, slices.Concat(group[:], n.signed[:end]), chain.Signature(n.signed[end:])) {
		return fmt.Errorf("reach note: %w", chain.ErrSignature)
	}
	return nil
}

// Claims reports whether the note lists a link to member. A nil note lists none.
func (n *Note) Claims(member chain.Key) bool {
	if n == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(n.Neighbours, member, chain.Key.Compare)
	return found
}
