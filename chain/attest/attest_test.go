package attest

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"idrelay/chain"
)

func key(name byte) chain.Key { return chain.NewSigner([32]byte{name}).Key() }

func event(t testing.TB, author byte, seq int, draft chain.Draft, err error) *chain.Event {
	t.Helper()
	var e *chain.Event
	if err == nil {
		e, err = chain.Compose(chain.Header{Group: chain.ID{1}, Author: key(author), Tenure: chain.ID{2}, Seq: uint64(seq + 1), Prev: chain.ID{3}}, draft)
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// The parties are a, b and c, and the witness is w. "ax" is a's claim of the outcome x.
func TestStatesInAnyOrder(t *testing.T) {
	draft, err := Open(key('a'), "subject", []chain.Key{key('b'), key('c')}, []chain.Key{key('w')})
	genesis := event(t, 'a', 0, draft, err)
	for claims, want := range map[string]string{
		"":                     "open",
		"ax ax":                "open",
		"ax bx":                "open",
		"ax bx zx wx":          "open",
		"wx":                   "open",
		"ax bx cx":             "agreed x",
		"ax bx cx ay wy":       "agreed x",
		"ax by":                "disputed",
		"ax ay":                "disputed",
		"ax by zx":             "disputed",
		"ax by wx wy":          "disputed",
		"ax bx cx ay by cy":    "disputed",
		"ax by wq wq":          "adjudicated q",
		"ax bx cx ay by cy wy": "adjudicated y",
	} {
		var events []*chain.Event
		for i, claim := range strings.Fields(claims) {
			draft, err := Claim{Attestation: genesis.ID, Outcome: claim[1:]}.Draft()
			events = append(events, event(t, claim[0], i, draft, err))
		}
		first, _ := Evaluate(genesis, events)
		for range 10 {
			rand.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			a, err := Evaluate(genesis, events)
			if got := strings.TrimSpace(string(a.State) + " " + a.Outcome); err != nil || got != want || !reflect.DeepEqual(a, first) {
				t.Fatalf("%q: got %q, %v; want %q", claims, got, err, want)
			}
		}
		for _, claim := range first.Claims {
			if claims == "ax bx cx ay wy" && claim.Contradiction != (claim.Author == key('a')) {
				t.Errorf("%+v", claim)
			}
		}
	}
}

func TestOneSideCannotBeAllParties(t *testing.T) {
	for name, g := range map[string]Genesis{
		"alone":           {Parties: []chain.Key{key('a')}},
		"twice":           {Parties: []chain.Key{key('a'), key('a')}},
		"its own witness": {Parties: sorted(key('a'), key('b')), Witness: []chain.Key{key('a')}},
		"not a party":     {Parties: sorted(key('b'), key('c'))},
	} {
		g.Subject = "subject"
		if _, err := Evaluate(event(t, 'a', 0, chain.Draft{Kind: KindGenesis, Payload: chain.Encode(g)}, nil), nil); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func sorted(a, b chain.Key) []chain.Key {
	if a.Compare(b) > 0 {
		return []chain.Key{b, a}
	}
	return []chain.Key{a, b}
}

func FuzzPayloads(f *testing.F) {
	f.Add(chain.Encode(Genesis{Subject: "s", Parties: sorted(key('a'), key('b'))}))
	f.Add(chain.Encode(Claim{Outcome: "x", Evidence: []chain.ID{{1}}}))
	author := key('a')
	f.Fuzz(func(t *testing.T, payload []byte) {
		if g, err := ParseGenesis(&chain.Event{Header: chain.Header{Kind: KindGenesis, Author: author}, Body: payload}); err == nil && !bytes.Equal(chain.Encode(g), payload) {
			t.Fatal("a genesis has two encodings")
		}
		if c, err := ParseClaim(&chain.Event{Header: chain.Header{Kind: KindClaim}, Body: payload}); err == nil && !bytes.Equal(chain.Encode(c), payload) {
			t.Fatal("a claim has two encodings")
		}
	})
}
