package archive

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
	"idrelay/eventstore"
)

type exportVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	File    vectortest.Hex `json:"file"`
	Group   chain.ID       `json:"group,omitzero"`
	Events  uint64         `json:"events,omitempty"`
}

func exportVectors(t testing.TB) []exportVector {
	events := history(t)
	file := archived(t, events[:2]...)
	return []exportVector{
		{Name: "a genesis and an invite", File: file, Group: events[0].ID, Events: 2},
		{Name: "another file", Refusal: "not an idrelay export", File: []byte("hello\n")},
		{Name: "version 2", Refusal: "newer", File: []byte("idrelay export 2 group\n")},
		{Name: "no checksum", Refusal: "damaged", File: file[:len(file)-32]},
		{Name: "a byte after the checksum", Refusal: "damaged", File: slices.Concat(file, []byte{0})},
		{Name: "a frame over 1 MiB", Refusal: "damaged", File: []byte("idrelay export 1 group\n\x00\x10\x00\x01")},
		{Name: "empty", Refusal: "no events", File: archived(t)},
		{Name: "out of order", Refusal: "does not come before", File: archived(t, events[1], events[0])},
	}
}

func TestExportVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "exports.json", exportVectors(t)) {
		id, n, err := verify(v.File)
		if v.Refusal == "" && (err != nil || id != v.Group || n != v.Events) ||
			v.Refusal != "" && (err == nil || !strings.Contains(err.Error(), v.Refusal)) {
			t.Errorf("%s: %d events of group %s and %v, want %q", v.Name, n, id, err, v.Refusal)
		}
	}
}

type tipVector struct {
	Tenure chain.ID `json:"tenure"`
	Seq    uint64   `json:"seq"`
	ID     chain.ID `json:"id"`
}

// A digestVector is about the first Events events of the history in acts.json.
type digestVector struct {
	Events  int         `json:"events"`
	Counted uint64      `json:"counted"`
	Tips    []tipVector `json:"tips"`
	Digest  chain.ID    `json:"digest"`
}

// imported takes events through a file into a new store, as an import does.
func imported(t *testing.T, events []*chain.Event) *eventstore.View {
	store, err := eventstore.Open(t.TempDir(), signer(0), eventstore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	file := archived(t, events...)
	id, _, err := verify(file)
	log, logErr := store.Log(id)
	events, readErr := read(bytes.NewReader(file))
	if err = errors.Join(err, logErr, readErr); err == nil {
		err = log.Take(t.Context(), &eventstore.Source{Complete: true}, events...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return log.View()
}

func digestOf(t *testing.T, events []*chain.Event) digestVector {
	view := imported(t, events)
	v := digestVector{Events: len(events), Counted: view.Counted(), Digest: view.Digest()}
	for _, tip := range view.Tips() {
		v.Tips = append(v.Tips, tipVector{tip.Tenure, tip.Seq, tip.ID})
	}
	return v
}

func TestDigestVectors(t *testing.T) {
	events := history(t)
	var made []digestVector
	// The genesis; a join not yet admitted; a fork; its author's removal; everything.
	for _, n := range []int{1, 3, 18, 19, len(events)} {
		made = append(made, digestOf(t, events[:n]))
	}
	for _, v := range vectortest.Pinned(t, "digests.json", made) {
		var tips [][]any
		for _, tip := range v.Tips {
			tips = append(tips, []any{tip.Tenure, tip.Seq, tip.ID})
		}
		if got := chain.Domain("digest").Hash(events[0].ID[:], chain.Encode(tips)); got != v.Digest {
			t.Errorf("after %d events the tips give the digest %s", v.Events, got)
		}
	}
}

type orderVector struct {
	Name   string         `json:"name"`
	Record vectortest.Hex `json:"record"`
	Order  string         `json:"order"`
}

func TestOrderVectors(t *testing.T) {
	const noon, latest = 1_767_268_800_000, 1<<53 - 1
	var made struct {
		Acts   []string      `json:"acts"`
		Clocks []orderVector `json:"clocks"`
	}
	orderOf := func(view *eventstore.View, e *chain.Event) string {
		entry, err := view.Get(e.Ref())
		if err != nil {
			t.Fatal(err)
		}
		return entry.Order()
	}
	events := history(t)
	view := imported(t, events)
	for _, e := range events {
		made.Acts = append(made.Acts, orderOf(view, e))
	}
	events = events[:1]
	for _, c := range []struct {
		name                 string
		claimed, time, count int64
	}{
		{"a later time", noon + 1000, noon + 1000, 0},
		{"the same time again", noon + 1000, noon + 1000, 1},
		{"a clock that went back", 0, noon + 1000, 2},
		{"a clock that is right again", noon + 1001, noon + 1001, 0},
		{"the latest time that can be claimed", latest, latest, 0},
		{"any time after that", noon + 2000, latest, 1},
	} {
		e := following(t, signer(1), events[len(events)-1], 0, func(h *chain.Header) { h.Time = c.claimed })
		events = append(events, e)
		order := orderOf(imported(t, events), e)
		if want := fmt.Sprintf("%014x%016x%s", c.time, c.count, e.ID); order != want {
			t.Errorf("%s has the order %s, want %s", c.name, order, want)
		}
		made.Clocks = append(made.Clocks, orderVector{c.name, chain.Append(nil, e), order})
	}
	vectortest.Pinned(t, "orders.json", made)
}
