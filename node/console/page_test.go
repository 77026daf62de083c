package console

import (
	"fmt"
	"slices"
	"testing"

	"idrelay/node"
)

func TestPagesCoverAChannelInBothDirections(t *testing.T) {
	s, g := founded(t)
	publish(t, g, "quiet", 150)
	publish(t, g, "busy", 2000)
	publish(t, g, "quiet", 20)
	var want []string
	for e, err := range g.Read(t.Context(), node.Query{Channel: "quiet"}) {
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, e.ID.String())
	}
	read := func(r pageRequest) (p page, ids []string) {
		r.Channel = "quiet"
		if p = result[page](s, "page", r); len(p.Entries) > pageSize {
			t.Fatalf("a page of %d", len(p.Entries))
		}
		for _, e := range p.Entries {
			ids = append(ids, e.ID.String())
		}
		return p, ids
	}
	var back, forth, ids []string
	for p := (page{After: g.Cursor()}); p.After > 0; back = append(ids, back...) {
		p, ids = read(pageRequest{UpTo: p.After})
	}
	for p := (page{}); p.UpTo < g.Cursor(); forth = append(forth, ids...) {
		p, ids = read(pageRequest{After: p.UpTo, Earliest: true})
	}
	if !slices.Equal(back, want) || !slices.Equal(forth, want) {
		t.Errorf("%d backwards and %d forwards, of %d", len(back), len(forth), len(want))
	}
}

func TestAForgottenChannelCanStillBeRead(t *testing.T) {
	s, g := founded(t)
	var last node.Pending
	for i := range maxChannels + 10 {
		last = must(g.Submit(t.Context(), node.Message{Channel: fmt.Sprint(i)}))
	}
	must(last.Wait(t.Context()))
	x := s.handler.indexOf(g)
	x.advance(t.Context(), g)
	if len(x.channels) != maxChannels || x.channels["0"] != nil {
		t.Errorf("the index holds %d channels", len(x.channels))
	}
	if p := result[page](s, "page", pageRequest{Channel: "0"}); len(p.Entries) != 1 {
		t.Errorf("got %d messages", len(p.Entries))
	}
}
