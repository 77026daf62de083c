package rangesync

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/wire"
)

// answer returns the frames in which a log serves all that it has.
func answer(t *testing.T, log *eventstore.Log, features feature.Set) (frames [][]byte) {
	t.Helper()
	ranges, _ := log.View().Everything()
	stream := &wire.Framer{Stream: &exchange{serve: func(s io.ReadWriter) { check(t, Serve(&wire.Framer{Stream: s}, log)) }}}
	check(t, stream.Send(request{Ranges: ranges, Features: features}))
	for {
		frame, err := stream.ReadMessage(nil, wire.MaxFrame)
		if check(t, err); len(frame) == 0 {
			return frames
		}
		frames = append(frames, frame)
	}
}

func TestBothFormsOfAnAnswerHoldTheSameEvents(t *testing.T) {
	log := openLog(t, newGenesis(t))
	// The first shrink the most, and the last hardly at all.
	for n, draft := range map[int]chain.Draft{
		3000: {Kind: strings.Repeat("k", 128), Channel: strings.Repeat("c", 256)},
		40:   {Kind: "large", Payload: make([]byte, chain.MaxPayload)},
	} {
		for range n {
			_, err := log.Write(t.Context(), draft)
			check(t, err)
		}
	}
	write(t, log, "last", 1)
	var unpacked []byte
	packed := answer(t, log, feature.Own|1<<40)
	for _, data := range packed {
		frame := parseFrame(log.ID(), data)
		check(t, frame.err)
		unpacked = chain.Append(unpacked, frame.events...)
	}
	plain := slices.Concat(answer(t, log, 0)...)
	if saved := len(plain) - len(slices.Concat(packed...)); !bytes.Equal(unpacked, plain) || saved < 3000*550 {
		t.Fatalf("they differ, or packing saved only %d bytes", saved)
	}
}

// take pulls from a server that answers with some frames.
func take(t *testing.T, log *eventstore.Log, frames ...[]byte) (p *Puller, events []*chain.Event, err error) {
	p = &Puller{Log: log, Open: func(context.Context) (*wire.Framer, error) {
		return &wire.Framer{Stream: duplex{bytes.NewReader(framed(append(frames, nil)...)), io.Discard}}, nil
	}}
	err = p.Stream(t.Context(), nil, func(batch []*chain.Event, _ int) (bool, error) {
		events = append(events, batch...)
		return true, nil
	})
	return p, events, err
}

func packedFrame(events ...*chain.Event) []byte { return chain.Pack([]byte(packedMark), events...) }

func TestALaterVersionTravelsBetweenPackedFrames(t *testing.T) {
	genesis := newGenesis(t)
	later := bytes.Replace(chain.Append(nil, genesis), []byte{0x8f, 1}, []byte{0x8f, 2}, 1)
	p, events, err := take(t, openLog(t, genesis), packedFrame(genesis), chain.Append(later, genesis), packedFrame(genesis))
	if err != nil || len(events) != 3 || p.Unreadable != 1 {
		t.Fatalf("%d events, %d passed over: %v", len(events), p.Unreadable, err)
	}
}

func TestAPackedFrameMayHoldNoMoreThanAPlainOne(t *testing.T) {
	genesis := newGenesis(t)
	log, fit := openLog(t, genesis), wire.MaxFrame/genesis.Size()
	for n, want := range map[int]error{0: chain.ErrMalformed, fit: nil, fit + 1: chain.ErrMalformed} {
		if _, events, err := take(t, log, packedFrame(slices.Repeat([]*chain.Event{genesis}, n)...)); !errors.Is(err, want) || err != nil && len(events) > 0 {
			t.Errorf("%d events: took %d, with %v", n, len(events), err)
		}
	}
}
