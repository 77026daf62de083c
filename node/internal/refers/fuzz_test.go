package refers

import (
	"reflect"
	"testing"

	"idrelay/chain"
)

func FuzzOf(f *testing.F) {
	f.Add(Links{ReplyTo: &chain.ID{1}}.Ext())
	f.Add(Links{Edits: &chain.Ref{Tenure: chain.ID{1}, Seq: 2, ID: chain.ID{3}}}.Ext())
	f.Add(chain.Encode(map[int]any{1: chain.ID{1}, 9: "from a later version"}))
	f.Add([]byte("an app's own"))
	of := func(kind string, ext []byte) Links {
		return Of(&chain.Event{Header: chain.Header{Kind: kind, Ext: ext}})
	}
	f.Fuzz(func(t *testing.T, ext []byte) {
		links := of("chat.message", ext)
		if again := of("chat.message", links.Ext()); !reflect.DeepEqual(again, links) {
			t.Fatalf("%+v is read again as %+v", links, again)
		}
		if of("group.read", ext).Ext() != nil {
			t.Fatal("one of the protocol's own events has links")
		}
	})
}
