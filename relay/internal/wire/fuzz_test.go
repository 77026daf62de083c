package wire

import (
	"bytes"
	"testing"
)

func FuzzReadMessage(f *testing.F) {
	for _, v := range vectors() {
		stream := v.bytes()
		f.Add(stream[:min(len(stream), 64)])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := bytes.NewReader(data)
		message, err := reading(stream).ReadMessage(nil, 2*MaxFrame)
		if err == nil && !bytes.Equal(framed(t, message), data[:len(data)-stream.Len()]) {
			t.Fatalf("a second framing of %x", message)
		}
	})
}

// Whole pieces are too large to mutate, so only what is around them is fuzzed.
func FuzzPieces(f *testing.F) {
	message := pattern(MaxFrame + 1)
	whole := framed(f, message)
	const opening, last = 4 + 32 + 8, 8 + 5
	f.Add(whole[:opening], whole[len(whole)-last:])
	f.Fuzz(func(t *testing.T, head, tail []byte) {
		data := bytes.Join([][]byte{head, message[:pieceSize], tail}, nil)
		stream := bytes.NewReader(data)
		got, err := reading(stream).ReadMessage(nil, 2*MaxFrame)
		if err == nil && !bytes.Equal(framed(t, got), data[:len(data)-stream.Len()]) {
			t.Fatalf("a second framing of %d bytes", len(got))
		}
	})
}
