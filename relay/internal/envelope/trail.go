package envelope

import (
	"encoding/binary"
	"slices"

	"idrelay/chain"
)

// A hop record is: relay (32) | previous hop (32) | receipt time (8) | signature (64).
const (
	keySize    = len(chain.Key{})
	claimSize  = 2*keySize + 8
	recordSize = claimSize + len(chain.Signature{})
	digestSize = len(chain.ID{})
	maxHops    = 16

	domainHop chain.Domain = "hop"
)

// A Trail is an envelope's digest followed by its hop records: all that is
// needed to verify them later.
type Trail []byte

// A Hop is what one relay claimed.
type Hop struct {
	Relay, Prev chain.Key
	TimeMs      int64
	// Verified reports whether Relay signed this, for this envelope and after the record before.
	Verified bool
}

func newTrail(digest chain.ID, hops []byte) Trail {
	return slices.Concat(digest[:], hops[:min(len(hops), maxHops*recordSize)])
}

func (t Trail) records() []byte { return t[min(len(t), digestSize):] }

// Len returns the number of hop records.
func (t Trail) Len() int { return len(t.records()) / recordSize }

// Names reports whether a record claims that key has relayed the envelope.
func (t Trail) Names(key chain.Key) bool {
	for i := range t.Len() {
		if chain.Key(t.record(i)) == key {
			return true
		}
	}
	return false
}

// record returns the nth record, which is empty before the first.
func (t Trail) record(n int) []byte {
	if n < 0 {
		return nil
	}
	return t.records()[n*recordSize:][:recordSize]
}

func (t Trail) message(n int, claim []byte) []byte {
	return slices.Concat(t[:digestSize], claim, t.record(n-1))
}

func (t Trail) sign(relay *chain.Signer, from chain.Key, timeMs int64) []byte {
	self := relay.Key()
	claim := binary.BigEndian.AppendUint64(slices.Concat(self[:], from[:]), uint64(timeMs))
	signature := relay.Sign(domainHop, t.message(t.Len(), claim))
	return append(claim, signature[:]...)
}

// Hops decodes and verifies the records.
func (t Trail) Hops() []Hop {
	hops := make([]Hop, t.Len())
	for i := range hops {
		r := t.record(i)
		hop := Hop{Relay: chain.Key(r), Prev: chain.Key(r[keySize:]), TimeMs: int64(binary.BigEndian.Uint64(r[2*keySize:]))}
		hop.Verified = hop.Relay.Verify(domainHop, t.message(i, r[:claimSize]), chain.Signature(r[claimSize:]))
		hops[i] = hop
	}
	return hops
}
