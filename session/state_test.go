package session

import (
	"errors"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type stateVector struct {
	Name    string         `json:"name"`
	Blob    vectortest.Hex `json:"blob"`
	Last    vectortest.Hex `json:"last"`
	Signed  vectortest.Hex `json:"signed"`
	State   string         `json:"state,omitempty"`
	Refusal string         `json:"refusal,omitempty"`
}

func TestStateVectors(t *testing.T) {
	w := newWriter(Options{Limits: Limits{256, 2 * time.Second}, Audited: true}, x25519(filled(0xa1)), vectorSalt)
	write(t, w, "one")
	must(0, w.SetState([]byte("first"), start))
	must(0, w.SetState([]byte("second"), start))
	write(t, w, "two")
	w.Close(Closed, start)
	sealed, _ := w.Take(start)
	last := sealed[len(sealed)-1]
	blob, aborted := last.Audit, Progress{Position: Position{Index: 2, Segment: 3}}.Abort(chain.ID{}, start.UnixMilli())
	flipped := func(at int) []byte {
		other := append([]byte{}, blob...)
		other[at] ^= 1
		return other
	}
	closed, signed := chain.Encode(last.Checkpoint), chain.Encode(sealed[1].Checkpoint)
	for _, v := range vectortest.Pinned(t, "states.json", []stateVector{
		{Name: "closed", Blob: blob, Last: closed, Signed: signed, State: "second"},
		{Name: "aborted", Blob: blob, Last: chain.Encode(aborted), Signed: signed, State: "second"},
		{Name: "cut short", Blob: blob[:stateHead-1], Last: closed, Signed: signed, Refusal: "no segment"},
		{Name: "another salt", Blob: flipped(0), Last: closed, Signed: signed, Refusal: "the root differs"},
		{Name: "another state", Blob: flipped(stateHead), Last: closed, Signed: signed, Refusal: "the hash differs"},
		{Name: "another segment", Blob: flipped(stateHead - 1), Last: closed, Signed: chain.Encode(sealed[0].Checkpoint), Refusal: "the hash differs"},
	}) {
		var last, signed Checkpoint
		must(0, errors.Join(chain.Decode(v.Last, &last), chain.Decode(v.Signed, &signed)))
		var state []byte
		parsed, err := ParseState(v.Blob, &last)
		if err == nil {
			state, err = parsed.Open(&signed)
		}
		if string(state) != v.State || errors.Is(err, chain.ErrMalformed) != (v.Refusal != "") {
			t.Errorf("%s: got %q, %v", v.Name, state, err)
		}
	}
}
