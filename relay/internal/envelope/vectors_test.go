package envelope

import (
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type hopVector struct {
	Relay    chain.Key `json:"relay"`
	Prev     chain.Key `json:"prev"`
	TimeMs   int64     `json:"time_ms"`
	Verified bool      `json:"verified"`
}

type vector struct {
	Name     string         `json:"name"`
	Refusal  string         `json:"refusal,omitempty"`
	Envelope vectortest.Hex `json:"envelope"`
	Digest   chain.ID       `json:"digest,omitzero"`
	Events   int            `json:"events,omitempty"`
	Hops     []hopVector    `json:"hops,omitempty"`
}

func vectors(t testing.TB) []vector {
	hop := func(n byte, verified bool) hopVector {
		return hopVector{signer(n + 2).Key(), signer(n + 1).Key(), noon + int64(n), verified}
	}
	first, second := event(t, 1, 1, chain.Draft{Payload: []byte("one")}), event(t, 1, 2, chain.Draft{Payload: []byte("two")})
	one, both := sealed(first), sealed(first, second)
	records := relayed(t, one, 2)[len(one):]
	return []vector{
		{"one event", "", one, Name(one), 1, nil},
		{"two events", "", both, Name(both), 2, nil},
		{"two hop records", "", slices.Concat(one, records), Name(one), 1, []hopVector{hop(0, true), hop(1, true)}},
		{"the first hop record stripped", "", slices.Concat(one, records[recordSize:]), Name(one), 1, []hopVector{hop(1, false)}},
		{"another envelope's hop record", "", slices.Concat(both, records[:recordSize]), Name(both), 2, []hopVector{hop(0, false)}},
		{"hop records cut short", "", slices.Concat(one, records[:recordSize+1]), Name(one), 1, nil},
		{Name: "no length", Refusal: "malformed", Envelope: one[:3]},
		{Name: "no events", Refusal: "malformed", Envelope: sealed()},
		{Name: "shorter than its length", Refusal: "malformed", Envelope: one[:len(one)-1]},
		{Name: "two authors", Refusal: "malformed", Envelope: sealed(first, event(t, 2, 1, chain.Draft{}))},
	}
}

func packedVectors(t testing.TB) []vector {
	first := event(t, 1, 1, chain.Draft{Payload: []byte("one")})
	position := first.Header
	position.Seq, position.Prev = 2, first.ID
	second, err := chain.Compose(position, chain.Draft{Kind: first.Kind, Payload: []byte("two")})
	if err != nil {
		t.Fatal(err)
	}
	signer(1).SignEvents(second)
	packed := func(events ...*chain.Event) []byte { return sealPacked(events) }
	one, plain := packed(first), sealed(first)
	hops := []hopVector{{signer(2).Key(), signer(1).Key(), noon, true}}
	bodiless := *first
	bodiless.Expires, bodiless.Body = noon, nil
	marked := sealed(first)
	marked[0] |= packedBit >> 24
	return []vector{
		{"one event", "", one, Name(plain), 1, nil},
		{"a run of two", "", packed(first, second), Name(sealed(first, second)), 2, nil},
		{"a hop record made over the plain form", "", slices.Concat(one, relayed(t, plain, 1)[len(plain):]), Name(plain), 1, hops},
		{Name: "no events", Refusal: "malformed", Envelope: packed()},
		{Name: "shorter than its length", Refusal: "malformed", Envelope: one[:len(one)-1]},
		{Name: "plain records marked as packed", Refusal: "malformed", Envelope: marked},
		{Name: "two authors", Refusal: "malformed", Envelope: packed(first, event(t, 2, 1, chain.Draft{}))},
		{Name: "a body absent", Refusal: "malformed", Envelope: packed(&bodiless)},
	}
}

func TestVectors(t *testing.T) {
	refusals := map[string]error{"malformed": chain.ErrMalformed}
	for _, v := range append(vectortest.Pinned(t, "envelopes.json", vectors(t)), vectortest.Pinned(t, "packed-envelopes.json", packedVectors(t))...) {
		e, err := Open(group, v.Envelope, Name(v.Envelope))
		if !errors.Is(err, refusals[v.Refusal]) {
			t.Errorf("%s: got %v, want %q", v.Name, err, v.Refusal)
		}
		if err != nil {
			continue
		}
		sameHops := slices.EqualFunc(e.Trail.Hops(), v.Hops, func(a Hop, b hopVector) bool { return a == Hop(b) })
		if !sameHops || e.digest() != v.Digest || len(e.Events) != v.Events || chain.Verify(e.Events...) != nil {
			t.Errorf("%s: digest %s, %d events, hops %+v", v.Name, e.digest(), len(e.Events), e.Trail.Hops())
		}
	}
}
