package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

// A part of a stream is some bytes, then the pattern from From up to To.
type part struct {
	Bytes vectortest.Hex `json:"bytes"`
	From  int            `json:"from,omitempty"`
	To    int            `json:"to,omitempty"`
}

type vector struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal,omitempty"`
	Stream  []part `json:"stream"`
	Size    int    `json:"size,omitempty"`
}

func (v vector) bytes() (stream []byte) {
	for _, p := range v.Stream {
		stream = slices.Concat(stream, p.Bytes, pattern(p.To)[p.From:])
	}
	return stream
}

func vectors() []vector {
	const size = MaxFrame + 1
	digest := domainPieces.Hash(pattern(size))
	opening := part{Bytes: append(vectortest.Hex{0x80, 0x10, 0, 1}, digest[:]...)}
	first := part{vectortest.Hex{0, 0x10, 0, 0, 0, 0, 0, 0}, 0, 1_048_572}
	second := part{vectortest.Hex{0, 0, 0, 9, 0, 0, 0, 1}, 1_048_572, size}
	return []vector{
		{"empty", "", []part{{Bytes: vectortest.Hex{0, 0, 0, 0}}}, 0},
		{"short", "", []part{{vectortest.Hex{0, 0, 0, 5}, 0, 5}}, 5},
		{"the largest frame", "", []part{{vectortest.Hex{0, 0x10, 0, 0}, 0, MaxFrame}}, MaxFrame},
		{"two pieces", "", []part{opening, first, second}, size},
		{"a frame over 1 MiB", "malformed", []part{{vectortest.Hex{0, 0x10, 0, 1}, 0, size}}, 0},
		{"pieces for what fits a frame", "malformed", []part{{Bytes: vectortest.Hex{0x80, 0x10, 0, 0}}}, 0},
		{"pieces out of order", "malformed", []part{opening, second, first}, 0},
		{"a piece with the wrong number", "malformed", []part{opening, first, {vectortest.Hex{0, 0, 0, 9, 0, 0, 0, 2}, second.From, size}}, 0},
		{"pieces that do not match the digest", "malformed", []part{opening, first, {second.Bytes, 0, 5}}, 0},
		{"over 16 MiB", "too large", []part{{Bytes: vectortest.Hex{0x81, 0, 0, 1}}}, 0},
		{"the last piece missing", "truncated", []part{opening, first}, 0},
	}
}

func TestVectors(t *testing.T) {
	refusals := map[string]error{"malformed": chain.ErrMalformed, "too large": ErrTooLarge, "truncated": io.ErrUnexpectedEOF}
	for _, v := range vectortest.Pinned(t, "pieces.json", vectors()) {
		stream := v.bytes()
		message, err := reading(bytes.NewReader(stream)).ReadMessage(nil, 2*maxMessage)
		if !errors.Is(err, refusals[v.Refusal]) {
			t.Errorf("%s: got %v, want %q", v.Name, err, v.Refusal)
		} else if err == nil && (!bytes.Equal(message, pattern(v.Size)) || !bytes.Equal(framed(t, message), stream)) {
			t.Errorf("%s: not read or not written as given", v.Name)
		}
	}
}
