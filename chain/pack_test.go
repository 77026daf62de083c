package chain

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomEvents returns chains in which every field, and every width of integer, turns up.
func randomEvents(t testing.TB, seed uint64, n int) (group ID, events []*Event) {
	r := rand.New(rand.NewPCG(seed, 0))
	number := func() uint64 { return r.Uint64N(maxNumber+1) >> r.IntN(54) }
	sometimes := func(most int) int { return r.IntN(most+1) * (r.IntN(4) / 3) }
	signer, position := NewSigner([32]byte{1}), Header{}
	for range n {
		position.Author, position.Time, position.Ext = signer.Key(), int64(number()), make([]byte, sometimes(maxExt))
		d := Draft{Kind: "k" + strings.Repeat("k", sometimes(maxKind-1)), Channel: strings.Repeat("c", sometimes(maxChannel)), Payload: make([]byte, sometimes(MaxPayload)>>r.IntN(12))}
		for range sometimes(MaxAfter) * int(min(position.Seq, 1)) {
			position.After = append(position.After, Ref{Tenure: ID{9}, Seq: number(), ID: ID{byte(number())}})
		}
		for range sometimes(maxBlobs) {
			d.Blobs = append(d.Blobs, BlobRef{Hash: ID{8}, Size: number(), Expires: int64(number())})
		}
		d.Expires = int64(number()) * int64(sometimes(1))
		e, err := Compose(position, d)
		if err != nil {
			t.Fatal(err)
		}
		if signer.SignEvents(e); e.Expires != 0 && r.IntN(2) == 0 {
			e = e.WithBody(nil)
		}
		events, group = append(events, e), e.GroupID()
		if position = (Header{Group: group}); r.IntN(10) > 0 {
			position.Tenure, position.Seq, position.Prev = e.Ref().Tenure, e.Seq+1+uint64(sometimes(1)), e.ID
		}
	}
	return group, events
}

func TestPackingLosesNothing(t *testing.T) {
	for seed := range uint64(40) {
		group, events := randomEvents(t, seed, 50)
		unpacked, err := Unpack(group, Pack(nil, events...))
		records := Append(nil, unpacked...)
		if _, invalid := Parse(records); errors.Join(err, invalid, Verify(unpacked...)) != nil || !bytes.Equal(records, Append(nil, events...)) {
			t.Fatalf("seed %d: %v, %v", seed, err, invalid)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	group, events := randomEvents(f, 1, 6)
	f.Add(Pack(nil, events...))
	f.Fuzz(func(t *testing.T, data []byte) {
		events, _ := Unpack(group, data)
		parsed, err := Parse(Append(nil, events...))
		if err != nil {
			t.Fatalf("it gave what Parse refuses: %v", err)
		}
		again, err := Unpack(group, Pack(nil, parsed...))
		if err != nil || !bytes.Equal(Append(nil, again...), Append(nil, events...)) {
			t.Fatalf("packing again changes them: %v", err)
		}
	})
}
