package people

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
)

// FuzzParse changes one act of the vectors' history, apart from its record, whose hash would stop every change.
// Whatever parses is then evaluated with the rest, though what it names may be missing, as in a proof that a stranger shows.
func FuzzParse(f *testing.F) {
	var history []*Act
	for i, v := range makeActVectors().History {
		events, err := chain.Parse(v.Record)
		if err != nil {
			f.Fatal(err)
		}
		act, _ := Parse(events[0])
		history = append(history, act)
		f.Add(uint8(i), uint8(255), act.Event.Kind, act.Event.Payload())
		f.Add(uint8(0), uint8(i), "", []byte(nil))
	}
	f.Fuzz(func(t *testing.T, at, missing uint8, kind string, payload []byte) {
		acts := slices.Clone(history)
		if int(missing) < len(acts) {
			acts = slices.Delete(acts, int(missing), int(missing)+1)
		}
		if e, err := chain.Compose(history[int(at)%len(history)].Event.Header, chain.Draft{Kind: kind, Payload: payload}); err == nil {
			act, err := Parse(e)
			if err != nil && !errors.Is(err, chain.ErrMalformed) {
				t.Fatalf("an error of no class: %v", err)
			}
			if act != nil {
				checkParsed(t, act)
				acts = append(acts, act)
			}
		}
		askEverything(Evaluate(history[0].Event.ID, acts, func(a, b chain.Ref) bool { return a.Seq <= b.Seq }), acts)
	})
}

func checkParsed(t *testing.T, act *Act) {
	if again := chain.Encode(act.body); !bytes.Equal(again, act.Event.Payload()) {
		t.Fatalf("encoded again as %x", again)
	}
	for _, tip := range act.Cut() {
		if !slices.Contains(act.Names(), tip) {
			t.Fatalf("the act does not depend on its cut's tip %v", tip)
		}
	}
}

// askEverything must not panic.
func askEverything(s *State, acts []*Act) {
	s.Contests()
	s.Invites()
	for _, act := range acts {
		c := chain.Circle{act.Event.ID}
		s.Heeds(act)
		s.NameIn(act)
		s.Exclusions(c)
		s.Ban(c)
	}
	for _, p := range s.People() {
		s.Remover(p)
		for _, d := range p.Devices() {
			d.Limits()
			s.NewProof().Admission(d)
			s.NewProof().Ending(d)
			s.ShutsOut(chain.Circle{}, d.ID, s.Ban(chain.Circle{}), p, d)
		}
	}
}
