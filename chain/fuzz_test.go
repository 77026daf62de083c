package chain

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, v := range eventVectors() {
		f.Add([]byte(v.Record))
	}
	f.Add(Append(nil, run(3)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		events, err := Parse(data)
		if err != nil {
			if !errors.Is(err, ErrMalformed) && !errors.Is(err, errVersion) {
				t.Fatalf("an error of no class: %v", err)
			}
			return
		}
		for _, e := range events {
			e.encoded = Encode(&e.Header)
			if e.Body != nil && uint64(len(e.Payload())) != e.PayloadSize {
				t.Fatalf("a payload of %d bytes, and the header says %d", len(e.Payload()), e.PayloadSize)
			}
		}
		if again := Append(nil, events...); !bytes.Equal(again, data) {
			t.Fatalf("encoded again as %x", again)
		}
	})
}

func FuzzCheckFork(f *testing.F) {
	for _, v := range forkVectors() {
		f.Add([]byte(v.Proof))
	}
	f.Fuzz(func(t *testing.T, proof []byte) {
		if _, err := CheckFork(proof); err != nil {
			return
		}
		var halves [2]signedHeader
		var events [2]Event
		err := Decode(proof, &halves)
		for i, half := range halves {
			e := &events[i]
			err = errors.Join(err, Decode(half.Header, &e.Header))
			e.encoded, e.ID, e.Signature = Encode(&e.Header), domainEventID.Hash(half.Header), half.Signature
		}
		if again := ProveFork(&events[1], &events[0]); err != nil || !bytes.Equal(again, proof) {
			t.Fatalf("encoded again as %x: %v", again, err)
		}
	})
}
