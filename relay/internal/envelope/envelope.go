// Package envelope is what gossip carries: signed events of one origin and,
// outside them, a record from each relay that passed them on.
//
//	length of the events (4 bytes) | events | hop records
//
// The events are plain records, or packed if the length's top bit is set. Hop
// records sign the digest of the plain form, so they outlast a change of form.
// They serve tracing and loop control. Nothing about them can make an
// envelope unacceptable, or change its name.
package envelope

import (
	"encoding/binary"
	"fmt"
	"slices"

	"idrelay/chain"
)

const (
	// maxEvents is the most bytes of events in one envelope, in either form.
	maxEvents  = 128 << 10
	lengthSize = 4
	packedBit  = 1 << 31

	domainDigest chain.Domain = "envelope"
)

var errLength = fmt.Errorf("%w: envelope length", chain.ErrMalformed)

// An Envelope is an opened gossip message.
type Envelope struct {
	Events []*chain.Event
	// Trail is nil if there are no hop records.
	Trail Trail
	// Partial says that records of a later version are left out of Events.
	Partial bool

	sealed []byte // all but the hop records
	name   chain.ID
}

// Pack bundles events of one author into as few packed envelopes as will hold them.
func Pack(events []*chain.Event) (envelopes [][]byte) {
	for len(events) > 0 {
		n, size := 1, events[0].Size()
		for ; n < len(events) && size+events[n].Size() <= maxEvents; n++ {
			size += events[n].Size()
		}
		envelopes, events = append(envelopes, sealPacked(events[:n])), events[n:]
	}
	return envelopes
}

func sealPacked(events []*chain.Event) []byte {
	data := chain.Pack(make([]byte, lengthSize, lengthSize+recordsSize(events)), events...)
	binary.BigEndian.PutUint32(data, packedBit|uint32(len(data)-lengthSize))
	return data
}

func sealPlain(events []*chain.Event) []byte {
	size := recordsSize(events)
	return chain.Append(binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+size), uint32(size)), events...)
}

func recordsSize(events []*chain.Event) (size int) {
	for _, e := range events {
		size += e.Size()
	}
	return size
}

func isPacked(data []byte) bool {
	return len(data) >= lengthSize && binary.BigEndian.Uint32(data)&packedBit != 0
}

func split(data []byte) (sealed, hops []byte, ok bool) {
	if len(data) < lengthSize {
		return data, nil, false
	}
	size := int(binary.BigEndian.Uint32(data) &^ packedBit)
	if size > len(data)-lengthSize {
		return data, nil, false
	}
	end := lengthSize + size
	return data[:end:end], data[end:], true
}

// Name hashes every byte of an envelope's events, in the form that they came in.
// Gossipsub marks a name as seen before anything is verified, so a spoiled copy
// must not share one with the good copy.
func Name(data []byte) chain.ID {
	sealed, _, _ := split(data)
	return domainDigest.Hash(sealed)
}

// Open parses an envelope of a group, given its Name. Signatures are left to the caller.
func Open(group chain.ID, data []byte, name chain.ID) (*Envelope, error) {
	sealed, hops, ok := split(data)
	if !ok || len(sealed) == lengthSize || len(sealed) > lengthSize+maxEvents {
		return nil, errLength
	}
	events, later, err := read(group, sealed)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(events, func(e *chain.Event) bool { return e.Author != events[0].Author || e.Body == nil }) {
		return nil, fmt.Errorf("%w: an envelope holds whole events of one author", chain.ErrMalformed)
	}
	e := &Envelope{Events: events, Partial: later > 0, sealed: sealed, name: name}
	if len(hops) > 0 && len(hops)%recordSize == 0 {
		e.Trail = newTrail(e.digest(), hops)
	}
	return e, nil
}

func read(group chain.ID, sealed []byte) (events []*chain.Event, later int, err error) {
	if !isPacked(sealed) {
		return chain.Sift(sealed[lengthSize:])
	}
	events, err = chain.Unpack(group, sealed[lengthSize:])
	if err == nil && recordsSize(events) > maxEvents { // whoever needs the plain form would refuse it
		err = errLength
	}
	return events, 0, err
}

// digest is what hop records sign: the name of the plain form.
func (e *Envelope) digest() chain.ID {
	if isPacked(e.sealed) {
		return Name(sealPlain(e.Events))
	}
	return e.name
}

// Forward returns an envelope that is not Partial, packed and with one more hop record.
func (e *Envelope) Forward(relay *chain.Signer, from chain.Key, receivedMs int64) []byte {
	sealed, trail := e.sealed, e.Trail
	if !isPacked(sealed) {
		sealed = sealPacked(e.Events)
	}
	if trail == nil {
		trail = newTrail(e.digest(), nil)
	}
	return slices.Concat(sealed, trail.records(), trail.sign(relay, from, receivedMs))
}

// Plain returns an envelope of a group in the plain form. A malformed one stays as it is.
func Plain(group chain.ID, data []byte) []byte {
	sealed, hops, ok := split(data)
	if !ok || !isPacked(sealed) {
		return data
	}
	events, _, err := read(group, sealed)
	if err != nil {
		return data
	}
	return append(sealPlain(events), hops...)
}
