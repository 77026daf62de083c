package chain

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

const noon = 1_767_268_800_000 // 2026-01-01

var (
	author = NewSigner(filled(1))
	other  = NewSigner(filled(2))
	chat   = Draft{Kind: "chat.message", Channel: "general", Payload: []byte("hello")}
	brief  = Draft{Kind: "chat.message", Channel: "general", Payload: []byte("yes"), Expires: noon + 1000}
)

func filled(b byte) ID { return ID(bytes.Repeat([]byte{b}, 32)) }

func at(seq uint64) Header {
	return Header{Group: filled(0xa1), Author: author.Key(), Tenure: filled(0xb2), Seq: seq, Prev: filled(0xc3), Time: noon}
}

func signed(position Header, d Draft) *Event {
	var salt []byte
	if d.Expires != 0 {
		salt = []byte("0123456789abcdef")
	}
	e := must(compose(position, d, salt))
	author.SignEvents(e)
	return e
}

// reencoded signs any bytes as e's header, so that they are the only fault.
func reencoded(e *Event, header []byte) *Event {
	changed := *e
	changed.encoded, changed.ID = header, domainEventID.Hash(header)
	author.SignEvents(&changed)
	return &changed
}

// edited signs a header that Compose may refuse.
func edited(e *Event, edit func(*Event)) *Event {
	changed := *e
	edit(&changed)
	return reencoded(&changed, Encode(&changed.Header))
}

func accept(record []byte) ([]*Event, error) {
	events, err := Parse(record)
	if err != nil {
		return nil, err
	}
	return events, Verify(events...)
}

func TestEachLimitIsExact(t *testing.T) {
	payload := func(kind string) func(*Event, int) {
		return func(e *Event, n int) {
			e.Kind, e.Body, e.PayloadSize = kind, make([]byte, n), uint64(n)
			e.PayloadHash = e.hashBody(e.Body)
		}
	}
	for name, limit := range map[string]struct {
		most int
		set  func(*Event, int)
	}{
		"payload":      {65536, payload("chat.message")},
		"edge payload": {67584, payload(KindEdgePublish)},
		"kind":         {128, func(e *Event, n int) { e.Kind = strings.Repeat("k", n) }},
		"channel":      {256, func(e *Event, n int) { e.Channel = make([]byte, n) }},
		"ext":          {1024, func(e *Event, n int) { e.Ext = make([]byte, n) }},
		"after":        {16, func(e *Event, n int) { e.After = make([]Ref, n) }},
		"blobs":        {16, func(e *Event, n int) { e.Blobs = make([]BlobRef, n) }},
		"seq":          {1, func(e *Event, n int) { e.Seq = 1<<53 - 2 + uint64(n) }},
		"time":         {1, func(e *Event, n int) { e.Time = 1<<53 - 2 + int64(n) }},
		"cited seq":    {1, func(e *Event, n int) { e.After = []Ref{{Seq: 1<<53 - 2 + uint64(n)}} }},
		"blob size":    {1, func(e *Event, n int) { e.Blobs = []BlobRef{{Size: 1<<53 - 2 + uint64(n)}} }},
	} {
		for n, want := range map[int]error{limit.most: nil, limit.most + 1: ErrMalformed} {
			e := edited(signed(at(1), chat), func(e *Event) { limit.set(e, n) })
			if _, err := accept(Append(nil, e)); !errors.Is(err, want) {
				t.Errorf("%s at %d: got %v, want %v", name, n, err, want)
			}
		}
	}
}

func TestTheLargestEventFitsARecord(t *testing.T) {
	position := at(maxNumber)
	position.Time, position.Ext = maxNumber, make([]byte, maxExt)
	position.After = slices.Repeat([]Ref{{Seq: maxNumber}}, MaxAfter)
	e := signed(position, Draft{
		Kind: KindEdgePublish, Channel: strings.Repeat("c", maxChannel), Payload: make([]byte, MaxPayload+edgeAllowance),
		Expires: maxNumber, Blobs: slices.Repeat([]BlobRef{{Size: maxNumber, Expires: maxNumber}}, maxBlobs),
	})
	record := Append(nil, e)
	if _, err := accept(record); err != nil || len(record) != e.Size() || len(record) > maxRecord {
		t.Errorf("a record of %d bytes with Size %d: %v", len(record), e.Size(), err)
	}
}

func TestAnOversizedDraftIsTooLarge(t *testing.T) {
	d := Draft{Kind: "chat.message", Payload: make([]byte, MaxPayload+1)}
	if _, err := Compose(at(1), d); !errors.Is(err, ErrTooLarge) || !errors.Is(d.Check(), ErrTooLarge) {
		t.Errorf("Compose: %v; Check: %v", err, d.Check())
	}
}

func TestWhichKindsMayExpire(t *testing.T) {
	for kind, may := range map[string]bool{
		"chat.message": true, "edge.publish": true, "moneybox.opened": true,
		"money.transfer": false, "identity.key": false, "document.edit": false,
		"group.setting": false, "member.remove": false, "member.unknown": false, "invite.open": false,
		"session.checkpoint": false, "attestation.claim": false, "edge.account": false,
	} {
		_, written := Compose(at(1), Draft{Kind: kind, Expires: noon})
		_, read := accept(Append(nil, edited(signed(at(1), brief), func(e *Event) { e.Kind = kind })))
		if (written == nil) != may || (read == nil) != may {
			t.Errorf("%s may expire: %v; writing gave %v and reading %v", kind, may, written, read)
		}
	}
}

func TestAnExpiringPayloadCannotBeGuessedFromItsHash(t *testing.T) {
	a, b := must(Compose(at(1), brief)), must(Compose(at(1), brief))
	if a.PayloadHash == b.PayloadHash || !bytes.Equal(a.Payload(), brief.Payload) {
		t.Errorf("hashes %s and %s, payload %q", a.PayloadHash, b.PayloadHash, a.Payload())
	}
}

func TestOnlyTheSignedBodyComesBack(t *testing.T) {
	e := signed(at(1), brief)
	bare := e.WithBody(nil)
	if bare.Payload() != nil || !bytes.Equal(bare.WithBody(e.Body).Payload(), brief.Payload) {
		t.Error("the payload did not go and come back")
	}
	if bare.WithBody(make([]byte, len(e.Body))) != nil || bare.WithBody([]byte{}) != nil {
		t.Error("another body was taken")
	}
	if signed(at(1), chat).WithBody(nil) != nil {
		t.Error("a durable payload was removed")
	}
}

func TestARecordWithAnyBitFlippedOrCutShortIsRefused(t *testing.T) {
	record := Append(nil, signed(at(1), chat))
	for bit := range 8 * len(record) {
		spoiled := bytes.Clone(record)
		spoiled[bit/8] ^= 1 << (bit % 8)
		if _, err := accept(spoiled); err == nil {
			t.Errorf("accepted with bit %d flipped", bit)
		}
	}
	for n := 1; n < len(record); n++ {
		if _, err := Parse(record[:n]); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
}

func TestCutAndLoadAgreeWithParse(t *testing.T) {
	first, second := signed(at(1), chat), signed(at(2), brief).WithBody(nil)
	data := Append(nil, first, second)
	if record, rest, err := Cut(data); err != nil || len(record) != first.Size() || len(rest) != second.Size() {
		t.Errorf("Cut gave %d and %d bytes: %v", len(record), len(rest), err)
	}
	if events, err := Load(data); err != nil || len(events) != 2 || events[1].Ref() != second.Ref() {
		t.Errorf("Load gave %v: %v", events, err)
	}
}
