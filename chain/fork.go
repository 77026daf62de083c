package chain

import "fmt"

// A Fork proves that an author signed two different events for one position.
// It needs no context, so anyone can check it.
type Fork struct {
	Group  ID
	Author Key
	Tenure ID
	Seq    uint64
}

type signedHeader struct {
	_         struct{} `cbor:",toarray"`
	Header    []byte
	Signature Signature
}

// ProveFork returns the proof that two events of one position make.
func ProveFork(a, b *Event) []byte {
	if a.ID.Compare(b.ID) > 0 {
		a, b = b, a
	}
	return Encode([2]signedHeader{
		{Header: a.encoded, Signature: a.Signature},
		{Header: b.encoded, Signature: b.Signature},
	})
}

func parseFork(proof []byte) (events [2]*Event, err error) {
	var halves [2]signedHeader
	err = Decode(proof, &halves)
	for i := 0; i < len(halves) && err == nil; i++ {
		events[i] = &Event{encoded: halves[i].Header, ID: domainEventID.Hash(halves[i].Header), Signature: halves[i].Signature}
		err = events[i].parseHeader()
	}
	return events, err
}

// ForkedHeaders returns the two in a proof, or none if it is malformed.
func ForkedHeaders(proof []byte) []*Header {
	events, err := parseFork(proof)
	if err != nil {
		return nil
	}
	return []*Header{&events[0].Header, &events[1].Header}
}

// CheckFork verifies a proof and returns what it proves.
func CheckFork(proof []byte) (Fork, error) {
	events, err := parseFork(proof)
	if err != nil {
		return Fork{}, err
	}
	a, b := events[0], events[1]
	if a.ID.Compare(b.ID) >= 0 || a.Seq == 0 || a.position() != b.position() {
		return Fork{}, fmt.Errorf("%w: not two events of one position, in order of ID", ErrMalformed)
	}
	if err := Verify(a, b); err != nil {
		return Fork{}, err
	}
	return a.position(), nil
}

func (h *Header) position() Fork {
	return Fork{Group: h.Group, Author: h.Author, Tenure: h.Tenure, Seq: h.Seq}
}
