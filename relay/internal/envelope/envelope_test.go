package envelope

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"idrelay/chain"
)

const noon = 1_767_268_800_000

var group = chain.ID{1}

func signer(n byte) *chain.Signer { return chain.NewSigner([32]byte(bytes.Repeat([]byte{n}, 32))) }

func event(t testing.TB, author byte, seq uint64, d chain.Draft) *chain.Event {
	t.Helper()
	d.Kind = "chat.message"
	position := chain.Header{Group: group, Author: signer(author).Key(), Tenure: chain.ID{2}, Seq: seq, Prev: chain.ID{3}, Time: noon}
	e, err := chain.Compose(position, d)
	if err != nil {
		t.Fatal(err)
	}
	signer(author).SignEvents(e)
	return e
}

// sealed makes a plain envelope, of any size.
func sealed(events ...*chain.Event) []byte {
	records := chain.Append(nil, events...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(records))), records...)
}

func hello(t testing.TB) []byte { return sealed(event(t, 1, 1, chain.Draft{Payload: []byte("hello")})) }

func open(t testing.TB, data []byte) *Envelope {
	t.Helper()
	e, err := Open(group, data, Name(data))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// relayed passes an envelope of signer 1 through signers 2, 3 and so on, in the plain form.
func relayed(t testing.TB, data []byte, hops byte) []byte {
	for n := range hops {
		data = Plain(group, open(t, data).Forward(signer(n+2), signer(n+1).Key(), noon+int64(n)))
	}
	return data
}

func TestPackFillsEnvelopesInOrder(t *testing.T) {
	var events, unpacked []*chain.Event
	for seq := range uint64(7) {
		events = append(events, event(t, 1, seq+1, chain.Draft{Payload: make([]byte, 40<<10)}))
	}
	var sizes []int
	for _, data := range Pack(events) {
		e := open(t, data)
		unpacked, sizes = append(unpacked, e.Events...), append(sizes, len(e.Events))
	}
	if !slices.Equal(sizes, []int{3, 3, 1}) || !bytes.Equal(sealed(unpacked...), sealed(events...)) {
		t.Errorf("envelopes of %v events, or not the same events", sizes)
	}
}

func TestTheSizeLimitIsExact(t *testing.T) {
	large := event(t, 1, 1, chain.Draft{Payload: make([]byte, chain.MaxPayload)})
	overhead := event(t, 1, 2, chain.Draft{Payload: make([]byte, 1000)}).Size() - 1000
	for over, want := range []error{nil, chain.ErrMalformed} {
		events := []*chain.Event{large, event(t, 1, 2, chain.Draft{Payload: make([]byte, maxEvents-large.Size()-overhead+over)})}
		for _, data := range [][]byte{sealed(events...), sealPacked(events)} {
			if _, err := Open(group, data, Name(data)); !errors.Is(err, want) || len(Pack(events)) != 1+over {
				t.Errorf("%d over the limit: packed in %d, opened with %v", over, len(Pack(events)), err)
			}
		}
	}
}

func TestAnEventWithoutItsPayloadIsRefused(t *testing.T) {
	data := sealed(event(t, 1, 1, chain.Draft{Expires: noon}).WithBody(nil))
	if _, err := Open(group, data, Name(data)); !errors.Is(err, chain.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheEventsDecideTheName(t *testing.T) {
	plain := hello(t)
	for _, bare := range [][]byte{plain, sealPacked(open(t, plain).Events)} {
		data := slices.Concat(bare, relayed(t, plain, 2)[len(plain):])
		for bit := range 8 * len(data) {
			spoiled := bytes.Clone(data)
			spoiled[bit/8] ^= 1 << (bit % 8)
			if same := Name(spoiled) == Name(bare); same != (bit/8 >= len(bare)) {
				t.Errorf("bit %d changed, and the name is the same: %v", bit, same)
			}
		}
	}
}

func TestHopRecordsOutlastChangesOfForm(t *testing.T) {
	plain := hello(t)
	data := sealPacked(open(t, plain).Events)
	for n, toPlain := range []bool{false, true, true, false, false} {
		if data = open(t, data).Forward(signer(byte(n+2)), signer(byte(n+1)).Key(), noon+int64(n)); !isPacked(data) {
			t.Fatalf("hop %d was forwarded in the plain form", n)
		}
		if toPlain {
			data = Plain(group, data)
		}
	}
	trail := open(t, data).Trail
	if !bytes.Equal(trail, open(t, relayed(t, plain, 5)).Trail) || chain.ID(trail) != Name(plain) ||
		slices.ContainsFunc(trail.Hops(), func(h Hop) bool { return !h.Verified }) {
		t.Errorf("the trail is %+v", trail.Hops())
	}
}

func TestAnAlteredHopRecordIsExposedAndHarmsNothing(t *testing.T) {
	bare := hello(t)
	data := relayed(t, bare, 3)
	for i := range recordSize {
		spoiled := bytes.Clone(data)
		spoiled[len(bare)+i] ^= 1
		if hops := open(t, spoiled).Trail.Hops(); hops[0].Verified || hops[1].Verified || !hops[2].Verified {
			t.Errorf("byte %d of the first record changed: %+v", i, hops)
		}
	}
}

func TestATrailKeepsSixteenRecords(t *testing.T) {
	trail := open(t, relayed(t, hello(t), 17)).Trail
	if trail.Len() != 16 || !trail.Names(signer(17).Key()) || trail.Names(signer(18).Key()) || trail.Names(signer(1).Key()) {
		t.Errorf("kept %+v", trail.Hops())
	}
}

func TestForwardingDropsWhatIsNotHopRecords(t *testing.T) {
	if got, want := relayed(t, append(hello(t), "garbage"...), 1), relayed(t, hello(t), 1); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
