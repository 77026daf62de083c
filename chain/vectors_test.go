package chain

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"slices"
	"testing"

	"idrelay/chain/vectortest"
)

var refusals = map[string]error{"": nil, "malformed": ErrMalformed, "signature": ErrSignature, "version": errVersion}

type eventVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Record  vectortest.Hex `json:"record"`
	ID      ID             `json:"id,omitzero"`
	Payload vectortest.Hex `json:"payload,omitempty"`
}

func eventVectors() []eventVector {
	valid := func(name string, e *Event) eventVector {
		return eventVector{Name: name, Record: Append(nil, e), ID: e.ID, Payload: e.Payload()}
	}
	refused := func(refusal, name string, e *Event) eventVector {
		return eventVector{Name: name, Refusal: refusal, Record: Append(nil, e)}
	}
	plain, expiring := signed(at(1), chat), signed(at(2), brief)
	field := func(name string, edit func(*Event)) eventVector {
		return refused("malformed", name, edited(plain, edit))
	}
	encoding := func(name, from, to string) eventVector {
		return refused("malformed", name, reencoded(plain, bytes.Replace(plain.encoded, []byte(from), []byte(to), 1)))
	}
	full := at(300)
	full.After, full.Ext = []Ref{{Tenure: filled(0xd4), Seq: 7, ID: filled(0xe5)}}, []byte("later")
	forged, misplaced := *plain, *plain
	forged.Signature, misplaced.Signature = other.Sign(domainEvent, plain.ID[:]), author.Sign(domainEventID, plain.ID[:])
	return []eventVector{
		valid("durable", plain),
		valid("empty payload and channel", signed(at(1), Draft{Kind: "ping"})),
		valid("after, blobs and ext", signed(full, Draft{Kind: "chat.file", Blobs: []BlobRef{{Hash: filled(0xf6), Size: 70_000, Expires: noon}}})),
		valid("expiring", expiring),
		valid("expiring, body absent", expiring.WithBody(nil)),
		valid("R of small order", withSmallR(*plain, orderTwoPoint)),

		encoding("version in two bytes", "\x8f\x01", "\x8f\x18\x01"),
		encoding("array length in two bytes", "\x8f", "\x98\x0f"),
		encoding("null for an empty array", "\x80\x1b", "\xf6\x1b"),
		encoding("tagged time", "\x80\x1b", "\x80\xc1\x1b"),
		encoding("group of 31 bytes", "\x58\x20\xa1", "\x58\x1f"),
		encoding("kind as a byte string", "\x6cchat", "\x4cchat"),
		encoding("channel as a text string", "\x47general", "\x67general"),
		refused("malformed", "indefinite length", reencoded(plain, slices.Concat([]byte{0x9f}, plain.encoded[1:], []byte{0xff}))),
		refused("malformed", "a byte after the header", reencoded(plain, slices.Concat(plain.encoded, []byte{0}))),
		field("version 0", func(e *Event) { e.Version = 0 }),
		field("empty kind", func(e *Event) { e.Kind = "" }),
		field("space in the kind", func(e *Event) { e.Kind = "chat message" }),
		field("negative time", func(e *Event) { e.Time = -1 }),
		field("seq 0 with a prev", func(e *Event) { e.Seq, e.Tenure = 0, ID{} }),
		field("seq 0 with after", func(e *Event) { e.Seq, e.Tenure, e.Prev, e.After = 0, ID{}, ID{}, full.After }),
		field("seq 1 with no group", func(e *Event) { e.Group = ID{} }),
		field("after cites its own tenure", func(e *Event) { e.After = []Ref{plain.Ref()} }),
		field("another payload", func(e *Event) { e.Body = []byte("jello") }),
		field("wrong payload size", func(e *Event) { e.PayloadSize++ }),
		field("durable, body absent", func(e *Event) { e.Body = nil }),
		refused("malformed", "expiring money", edited(expiring, func(e *Event) { e.Kind = "money.transfer" })),
		refused("malformed", "expiring removal", edited(expiring, func(e *Event) { e.Kind = "member.remove" })),
		{Name: "cut short", Refusal: "malformed", Record: Append(nil, plain)[:plain.Size()-1]},
		refused("version", "version 2", edited(plain, func(e *Event) { e.Version = 2 })),
		refused("signature", "signed by another key", &forged),
		refused("signature", "signed in another domain", &misplaced),
		refused("signature", "S not reduced", withLongS(*plain)),
		refused("signature", "R not canonical", withSmallR(*plain, longIdentity)),
		refused("signature", "key of small order", bySmallKey(identityPoint)),
	}
}

func TestEventVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "events.json", eventVectors()) {
		events, err := accept(v.Record)
		if !errors.Is(err, refusals[v.Refusal]) {
			t.Errorf("%s: got %v, want %q", v.Name, err, v.Refusal)
		} else if err == nil && (events[0].ID != v.ID || !bytes.Equal(events[0].Payload(), v.Payload)) {
			t.Errorf("%s: got event %s with payload %q", v.Name, events[0].ID, events[0].Payload())
		}
	}
}

func TestTheStandardLibraryAgreesOnAnEvent(t *testing.T) {
	e, seed := signed(at(1), chat), author.Seed()
	id := sha256.Sum256(append([]byte("idrelay/1/event-id\x00"), e.encoded...))
	signature := ed25519.Sign(ed25519.NewKeyFromSeed(seed[:]), append([]byte("idrelay/1/event\x00"), id[:]...))
	if e.ID != id || e.Signature != Signature(signature) || e.PayloadHash != sha256.Sum256([]byte("idrelay/1/payload\x00hello")) {
		t.Error("the ID, signature or payload hash is not as docs/protocol.md gives it")
	}
}

type forkVector struct {
	Name    string         `json:"name"`
	Refusal string         `json:"refusal,omitempty"`
	Proof   vectortest.Hex `json:"proof"`
	Group   ID             `json:"group,omitzero"`
	Author  Key            `json:"author,omitzero"`
	Tenure  ID             `json:"tenure,omitzero"`
	Seq     uint64         `json:"seq,omitempty"`
}

func forkVectors() []forkVector {
	a, b := signed(at(5), chat), signed(at(5), brief)
	refused := func(name string, edit func(*Event)) forkVector {
		return forkVector{Name: name, Refusal: "malformed", Proof: ProveFork(a, edited(b, edit))}
	}
	opening := Header{Group: a.Group, Author: a.Author}
	var halves [2]signedHeader
	_ = Decode(ProveFork(a, b), &halves)
	slices.Reverse(halves[:])
	forged := *b
	forged.Signature = other.Sign(domainEvent, b.ID[:])
	return []forkVector{
		{Name: "two events at seq 5", Proof: ProveFork(a, b), Group: a.Group, Author: a.Author, Tenure: a.Tenure, Seq: 5},
		{Name: "one event twice", Refusal: "malformed", Proof: ProveFork(a, a)},
		{Name: "greater ID first", Refusal: "malformed", Proof: Encode(halves)},
		{Name: "two events at seq 0", Refusal: "malformed", Proof: ProveFork(signed(opening, chat), signed(opening, brief))},
		refused("different seqs", func(e *Event) { e.Seq++ }),
		refused("different tenures", func(e *Event) { e.Tenure = filled(9) }),
		refused("different groups", func(e *Event) { e.Group = filled(9) }),
		refused("different authors", func(e *Event) { e.Author = other.Key() }),
		{Name: "one half signed by another key", Refusal: "signature", Proof: ProveFork(a, &forged)},
	}
}

func TestForkVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "forks.json", forkVectors()) {
		fork, err := CheckFork(v.Proof)
		if !errors.Is(err, refusals[v.Refusal]) || fork != (Fork{Group: v.Group, Author: v.Author, Tenure: v.Tenure, Seq: v.Seq}) {
			t.Errorf("%s: got %+v and %v, want %q", v.Name, fork, err, v.Refusal)
		}
	}
}
