// Package envelope is what gossip carries: signed events of one origin and,
// outside them, a record from each relay that passed them on.
//
//	length of the events (4 bytes) | event records | hop records
//
// Hop records serve tracing and loop control. Nothing about them can make an
// envelope unacceptable, or change its digest.
package envelope

import (
	"encoding/binary"
	"fmt"
	"slices"

	"idrelay/chain"
)

// maxEvents is the most bytes of events in one envelope.
const maxEvents = 128 << 10

const lengthSize = 4

const domainDigest chain.Domain = "envelope"

// An Envelope is an opened gossip message.
type Envelope struct {
	Events []*chain.Event
	Trail  Trail
	// Partial says that records of a later version are left out of Events.
	Partial bool

	sealed []byte // all but the hop records
}

// Pack bundles events of one author into as few envelopes as will hold them.
func Pack(events []*chain.Event) (envelopes [][]byte) {
	for len(events) > 0 {
		n, size := 1, events[0].Size()
		for ; n < len(events) && size+events[n].Size() <= maxEvents; n++ {
			size += events[n].Size()
		}
		data := binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+size), uint32(size))
		envelopes, events = append(envelopes, chain.Append(data, events[:n]...)), events[n:]
	}
	return envelopes
}

func split(data []byte) (sealed, hops []byte, ok bool) {
	if len(data) < lengthSize || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-lengthSize) {
		return data, nil, false
	}
	end := lengthSize + int(binary.BigEndian.Uint32(data))
	return data[:end:end], data[end:], true
}

// Digest names an envelope by every byte of its events. Gossipsub marks a name
// as seen before anything is verified, so a spoiled copy must not share one
// with the good copy.
func Digest(data []byte) chain.ID {
	sealed, _, _ := split(data)
	return domainDigest.Hash(sealed)
}

// Open parses an envelope, given its Digest. Signatures are left to the caller.
func Open(data []byte, digest chain.ID) (*Envelope, error) {
	sealed, hops, ok := split(data)
	if !ok || len(sealed) == lengthSize || len(sealed) > lengthSize+maxEvents {
		return nil, fmt.Errorf("%w: envelope length", chain.ErrMalformed)
	}
	events, later, err := chain.Sift(sealed[lengthSize:])
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(events, func(e *chain.Event) bool { return e.Author != events[0].Author || e.Body == nil }) {
		return nil, fmt.Errorf("%w: an envelope holds whole events of one author", chain.ErrMalformed)
	}
	return &Envelope{Events: events, Trail: newTrail(digest, hops), Partial: later > 0, sealed: sealed}, nil
}

// Forward returns the envelope with one more hop record.
func (e *Envelope) Forward(relay *chain.Signer, from chain.Key, receivedMs int64) []byte {
	return slices.Concat(e.sealed, e.Trail.records(), e.Trail.sign(relay, from, receivedMs))
}
