package keyring

import (
	"bytes"
	_ "embed"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/chain/vectortest"
)

// wrapOfBoth was made once, since HPKE takes no randomness from its caller. It is for signer 2, in the share of both keys below.
//
//go:embed testdata/wrap.hex
var wrapOfBoth string

type keyVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Record  vectortest.Hex `json:"record"`
	ID      chain.ID       `json:"id,omitzero"`
	// Needs are the events that its payload depends on, and Gives the secrets that signer 2 learns from it.
	Needs []chain.ID       `json:"needs,omitempty"`
	Gives []vectortest.Hex `json:"gives,omitempty"`
}

func filled(n byte) [32]byte { return [32]byte(bytes.Repeat([]byte{n}, 32)) }

var recipient = Recipient{ID: filled(2)}

func makeKeyVectors() (vectors []keyVector) {
	signer, none, tip := chain.NewSigner(filled(1)), []any{}, chain.Ref{Tenure: filled(1), ID: filled(1)}
	add := func(v keyVector, kind string, fields ...any) chain.Ref {
		position := chain.Header{Group: filled(1), Author: signer.Key(), Tenure: tip.Tenure, Seq: tip.Seq + 1, Prev: tip.ID, Time: 1_767_268_800_000}
		e, err := chain.Compose(position, chain.Draft{Kind: kind, Payload: chain.Encode(fields)})
		if err != nil {
			panic(err)
		}
		signer.SignEvents(e)
		if v.Record = chain.Append(nil, e); v.Refusal == "" {
			v.ID, tip = e.ID, e.Ref()
		}
		vectors = append(vectors, v)
		return tip
	}
	id := func(ns ...byte) (ids []chain.ID) {
		for _, n := range ns {
			ids = append(ids, filled(n))
		}
		return ids
	}
	a, b, noBan := seal.Secret(filled(0xa)), seal.Secret(filled(0xb)), []any{none, none, none}
	exclusion := chain.Ref{Tenure: filled(3), Seq: 7, ID: filled(4)}
	wrapped, _ := hex.DecodeString(strings.TrimSpace(wrapOfBoth))

	first := add(keyVector{Name: "a key for everyone", Needs: id(4)}, KindKey, none, a.Commitment(), none, []chain.Ref{exclusion}, []any{id(5), id(6), id(7)})
	second := add(keyVector{Name: "a pair's key, which takes over the first's ban", Needs: []chain.ID{first.ID}}, KindKey, id(1, 2), b.Commitment(), []chain.Ref{first}, none, noBan)
	third := add(keyVector{Name: "a private circle's key that copies the first's commitment"}, KindKey, id(8), a.Commitment(), none, none, noBan)
	sharing := func(name string, gives []vectortest.Hex, to Recipient, keys ...chain.Ref) chain.Ref {
		return add(keyVector{Name: name, Needs: []chain.ID{keys[0].ID, keys[1].ID, to.ID}, Gives: gives}, KindShare, keys, []any{[]any{[]any{to.ID, to.Recovery}, wrapped}})
	}
	sharing("a share of the first two", []vectortest.Hex{a[:], b[:]}, recipient, first, second)
	copied := sharing("its wrap, passed off as the third's", nil, recipient, third, second)
	sharing("its wrap, passed off as a recovery key's", nil, Recipient{ID: recipient.ID, Recovery: true}, first, second)
	add(keyVector{Name: "a complaint", Needs: []chain.ID{copied.ID}}, KindShut, copied)

	refuse := func(name, kind string, fields ...any) {
		add(keyVector{Name: name, Refusal: "malformed"}, kind, fields...)
	}
	refuse("a pair out of order", KindKey, id(2, 1), a.Commitment(), none, none, noBan)
	refuse("a circle of three", KindKey, id(1, 2, 3), a.Commitment(), none, none, noBan)
	refuse("a circle of a zero ID", KindKey, id(0), a.Commitment(), none, none, noBan)
	refuse("two earlier keys", KindKey, none, a.Commitment(), []chain.Ref{first, second}, none, noBan)
	refuse("a share of no key", KindShare, none, none)
	refuse("a wrap of the wrong length", KindShare, []chain.Ref{first}, []any{[]any{recipient, a[:]}})
	refuse("a complaint of nothing", KindShut)
	refuse("a sealed event that names no key", chain.KindSealed)
	return vectors
}

func eventOf(t testing.TB, v keyVector) *chain.Event {
	events, err := chain.Parse(v.Record)
	if err = errors.Join(err, chain.Verify(events...)); err != nil {
		t.Fatalf("%s: %v", v.Name, err)
	}
	return events[0]
}

type eventSet map[chain.Ref]*chain.Event

func (s eventSet) Event(ref chain.Ref) (*chain.Event, error) { return s[ref], nil }

func anyone(Recipient) bool { return true }

func TestKeyVectors(t *testing.T) {
	linked, with := eventSet{}, seal.DeviceKey(chain.NewSigner(filled(2)))
	for _, v := range vectortest.Pinned(t, "keys.json", makeKeyVectors()) {
		e := eventOf(t, v)
		needs, err := Needs(e)
		if errors.Is(err, chain.ErrMalformed) != (v.Refusal != "") || !slices.EqualFunc(needs, v.Needs, func(ref chain.Ref, id chain.ID) bool { return ref.ID == id }) {
			t.Errorf("%s: it needs %v: %v", v.Name, needs, err)
		}
		if err != nil {
			continue
		}
		linked[e.Ref()] = e
		keys, err := Unwrap(e, anyone, with, linked.Event)
		if err != nil || !slices.EqualFunc(keys, v.Gives, func(k seal.Key, secret vectortest.Hex) bool { return k.Secret == seal.Secret(secret) }) {
			t.Errorf("%s: it gives %v: %v", v.Name, keys, err)
		}
	}
}

// The payload is fuzzed apart from its record, whose hash would stop every change.
func FuzzNeeds(f *testing.F) {
	linked, with := eventSet{}, seal.DeviceKey(chain.NewSigner(filled(2)))
	var last *chain.Event
	for _, v := range makeKeyVectors() {
		last = eventOf(f, v)
		linked[last.Ref()] = last
		f.Add(last.Kind, last.Payload())
	}
	f.Fuzz(func(t *testing.T, kind string, payload []byte) {
		e, err := chain.Compose(last.Header, chain.Draft{Kind: kind, Payload: payload})
		if err != nil {
			return
		}
		needs, err := Needs(e)
		if err != nil {
			if !errors.Is(err, chain.ErrMalformed) {
				t.Fatalf("an error of no class: %v", err)
			}
			return
		}
		for _, entry := range Entries(e, 1) {
			if ref := refOf(entry); ref != e.Ref() && !slices.Contains(needs, ref) {
				t.Fatalf("an entry leads to %v, which may not be linked", ref)
			}
		}
		keys, _ := Unwrap(e, anyone, with, linked.Event)
		for _, k := range keys {
			if !slices.Contains(needs, k.Ref) || read[key](linked[k.Ref], KindKey).Commitment != k.Secret.Commitment() {
				t.Fatalf("it gives a false secret of %v", k.Ref)
			}
		}
	})
}
