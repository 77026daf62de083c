package group

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
)

// The payload is fuzzed apart from its record, whose hash would stop every change.
func FuzzParse(f *testing.F) {
	vectors := makeActVectors()
	for _, v := range slices.Concat(vectors.History, vectors.Refused) {
		events, err := chain.Parse(v.Record)
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(v.Record), events[0].Kind, events[0].Payload())
	}
	f.Fuzz(func(t *testing.T, record []byte, kind string, payload []byte) {
		events, err := chain.Parse(record)
		if err != nil || len(events) == 0 {
			return
		}
		e, err := chain.Compose(events[0].Header, chain.Draft{Kind: kind, Payload: payload})
		if err != nil {
			return
		}
		act, err := Parse(e)
		if err != nil && !errors.Is(err, chain.ErrMalformed) {
			t.Fatalf("an error of no class: %v", err)
		}
		if act == nil {
			return
		}
		if again := chain.Encode(act.body); !bytes.Equal(again, payload) {
			t.Fatalf("encoded again as %x", again)
		}
		for _, tip := range act.Cut() {
			if !slices.Contains(act.Names(), tip) {
				t.Fatalf("the act does not depend on its cut's tip %v", tip)
			}
		}
	})
}

func FuzzErasure(f *testing.F) {
	own, cited := chain.Ref{Tenure: chain.ID{1}, Seq: 3, ID: chain.ID{2}}, chain.Ref{Tenure: chain.ID{3}, Seq: 1, ID: chain.ID{4}}
	join := chain.Ref{Tenure: cited.Tenure, ID: cited.Tenure}
	for _, er := range []Erasure{{Target: own}, {Target: cited, Basis: []chain.Ref{own}}, {Target: join}, {Target: join, All: true}, {Target: cited, All: true}} {
		f.Add(chain.Encode(er))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		e := &chain.Event{Header: chain.Header{Kind: KindErase, Tenure: own.Tenure, After: []chain.Ref{cited}}, Body: payload}
		er, ok := ParseErasure(e)
		if !ok {
			return
		}
		if again := chain.Encode(er); !bytes.Equal(again, payload) {
			t.Fatalf("encoded again as %x", again)
		}
		if er.All && er.Target.Seq != 0 || !er.All && er.Target.Tenure != own.Tenure && er.Target != cited {
			t.Fatalf("a node may link it before its target: %+v", er)
		}
	})
}
