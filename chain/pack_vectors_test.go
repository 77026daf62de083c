package chain

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"idrelay/chain/vectortest"
)

type packedVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Group   ID             `json:"group"`
	Packed  vectortest.Hex `json:"packed"`
	Records vectortest.Hex `json:"records,omitempty"`
}

func after(e *Event, ms int64) Header {
	return Header{Group: e.GroupID(), Author: e.Author, Tenure: e.Ref().Tenure, Seq: e.Seq + 1, Prev: e.ID, Time: e.Time + ms}
}

func packedVectors() []packedVector {
	valid := func(name string, events ...*Event) packedVector {
		return packedVector{Name: name, Group: events[0].GroupID(), Packed: Pack(nil, events...), Records: Append(nil, events...)}
	}
	first := signed(at(1), chat)
	refused := func(refusal, name string, packed []byte) packedVector {
		return packedVector{Name: name, Refusal: refusal, Group: first.Group, Packed: packed}
	}
	field := func(name string, edit func(*Event)) packedVector {
		return refused("malformed", name, Pack(nil, edited(first, edit)))
	}
	second := signed(after(first, 5), chat)
	expiring := signed(after(second, -70), brief)
	full := after(expiring, 0)
	full.After, full.Ext = []Ref{{Tenure: filled(0xd4), Seq: 300, ID: filled(0xe5)}}, []byte("later")
	file := signed(full, Draft{Kind: "chat.file", Blobs: []BlobRef{{Hash: filled(0xf6), Size: 70_000, Expires: noon}}})
	genesis := signed(Header{Author: author.Key(), Time: noon}, Draft{Kind: "group.genesis"})
	one, elsewhere := Pack(nil, first), at(1)
	elsewhere.Group = filled(9)
	long := valid("a count in two bytes", first)
	long.Packed = slices.Concat([]byte{0x81, 0}, one[1:])
	return []packedVector{
		valid("one event", first),
		valid("a run in which every field changes", first, second, expiring, file, signed(after(file, 1), chat)),
		valid("two runs", first, expiring),
		valid("a body absent", expiring.WithBody(nil), file),
		valid("a genesis and the event after it", genesis, signed(after(genesis, 1), chat)),
		valid("seq 0 in a group", signed(Header{Group: first.Group, Author: author.Key()}, Draft{Kind: "member.join"})),
		long,

		refused("malformed", "a run of no events", slices.Concat([]byte{0}, one[1:])),
		refused("malformed", "fewer events than its count", slices.Concat([]byte{2}, one[1:])),
		refused("malformed", "cut short", one[:len(one)-1]),
		refused("malformed", "a byte after the run", slices.Concat(one, []byte{1})),
		field("no kind", func(e *Event) { e.Kind = "" }),
		field("negative time", func(e *Event) { e.Time = -1 }),
		field("17 cited", func(e *Event) { e.After = make([]Ref, MaxAfter+1) }),
		field("seq 1 with no group", func(e *Event) { e.Group = ID{} }),
		field("seq 1 with no prev", func(e *Event) { e.Prev = ID{} }),
		field("durable, body absent", func(e *Event) { e.Body = nil }),
		refused("signature", "another payload", bytes.Replace(one, []byte("hello"), []byte("jello"), 1)),
		refused("signature", "an event of another group", Pack(nil, signed(elsewhere, chat))),
	}
}

func TestPackedVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "packed.json", packedVectors()) {
		events, err := Unpack(v.Group, v.Packed)
		if err == nil {
			err = Verify(events...)
		}
		if !errors.Is(err, refusals[v.Refusal]) || err == nil && !bytes.Equal(Append(nil, events...), v.Records) {
			t.Errorf("%s: got %d events and %v, want %q", v.Name, len(events), err, v.Refusal)
		}
	}
}

func TestTheLimitOnPackedEventsIsExact(t *testing.T) {
	e := signed(at(1), chat)
	for n, want := range map[int]error{maxPacked: nil, maxPacked + 1: ErrMalformed} {
		if _, err := Unpack(e.Group, bytes.Repeat(Pack(nil, e), n)); !errors.Is(err, want) {
			t.Errorf("%d events: %v", n, err)
		}
	}
}
