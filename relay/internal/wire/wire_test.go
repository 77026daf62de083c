package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"idrelay/chain"
)

// pattern has a prime period, so no two pieces are alike.
func pattern(size int) []byte {
	message := make([]byte, size)
	for i := range message {
		message[i] = byte(i % 251)
	}
	return message
}

func framed(t testing.TB, message []byte) []byte {
	t.Helper()
	var stream bytes.Buffer
	if err := (&Framer{Stream: &stream}).WriteMessage(message); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func reading(r io.Reader) *Framer {
	return &Framer{Stream: struct {
		io.Reader
		io.Writer
	}{r, io.Discard}}
}

func TestMessagesArriveWholeAndNothingIsReadAhead(t *testing.T) {
	for _, size := range []int{0, 1, MaxFrame, MaxFrame + 1, 2 * pieceSize, 2*pieceSize + 1, maxMessage} {
		message := pattern(size)
		stream := bytes.NewBuffer(append(framed(t, message), "rest"...))
		got, err := reading(iotest.HalfReader(stream)).ReadMessage(nil, size)
		if err != nil || !bytes.Equal(got, message) || stream.String() != "rest" {
			t.Errorf("%d bytes came as %d, leaving %d: %v", size, len(got), stream.Len(), err)
		}
	}
}

func TestAnOversizedMessageIsNotSent(t *testing.T) {
	var stream bytes.Buffer
	if err := (&Framer{Stream: &stream}).WriteMessage(make([]byte, maxMessage+1)); !errors.Is(err, ErrTooLarge) || stream.Len() > 0 {
		t.Errorf("wrote %d bytes: %v", stream.Len(), err)
	}
}

func TestTheReadersLimitAppliesBeforeTheBodyIsRead(t *testing.T) {
	stream := bytes.NewBuffer(framed(t, pattern(101)))
	if _, err := reading(stream).ReadMessage(nil, 100); !errors.Is(err, ErrTooLarge) || stream.Len() != 101 {
		t.Errorf("left %d bytes: %v", stream.Len(), err)
	}
}

func TestAStreamEndsCleanlyOnlyBetweenMessages(t *testing.T) {
	whole := framed(t, pattern(MaxFrame+1))
	for _, n := range []int{0, 2, 4, 20, 36, 44, 1000, 40 + MaxFrame, len(whole) - 1} {
		want := io.ErrUnexpectedEOF
		if n == 0 {
			want = io.EOF
		}
		if _, err := reading(bytes.NewReader(whole[:n])).ReadMessage(nil, maxMessage); !errors.Is(err, want) {
			t.Errorf("after %d bytes: got %v, want %v", n, err, want)
		}
	}
}

func TestLaterFieldsAreIgnoredAndOtherShapesRefused(t *testing.T) {
	var got struct {
		Name string `cbor:"1,keyasint"`
	}
	f := &Framer{Stream: new(bytes.Buffer)}
	if err := errors.Join(f.Send(map[int]any{1: "sync", 99: []int{1}}), f.Receive(&got, 100)); err != nil || got.Name != "sync" {
		t.Errorf("got %q: %v", got.Name, err)
	}
	if err := errors.Join(f.Send(map[int]int{1: 5}), f.Receive(&got, 100)); !errors.Is(err, chain.ErrMalformed) {
		t.Errorf("a number for a name: %v", err)
	}
}
