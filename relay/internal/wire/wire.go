// Package wire frames messages on a stream.
//
// A frame is a 4-byte length and at most 1 MiB. A larger message goes as
// numbered pieces under one length and digest, and that is the only chunking
// on the wire.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
)

const (
	// MaxFrame is the largest frame.
	MaxFrame = 1 << 20
	// maxMessage is the largest message.
	maxMessage = 16 << 20

	inPieces     = 1 << 31
	pieceSize    = MaxFrame - 4
	keptBuffer   = 256 << 10
	domainPieces = chain.Domain("pieces")
)

// ErrTooLarge is returned for a message over the reader's or the protocol's limit.
var ErrTooLarge = errors.New("message too large")

// A Framer reads and writes messages. It reads nothing ahead, so the stream
// can be handed on between messages. One reader and one writer may use it at once.
type Framer struct {
	Stream io.ReadWriter

	length [4]byte
	out    []byte
}

// WriteMessage sends one message.
func (f *Framer) WriteMessage(message []byte) error {
	if len(message) <= MaxFrame {
		return f.write(uint32(len(message)), nil, message)
	}
	if len(message) > maxMessage {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, len(message), maxMessage)
	}
	digest := domainPieces.Hash(message)
	err := f.write(inPieces|uint32(len(message)), nil, digest[:])
	for n := uint32(0); err == nil && len(message) > 0; n++ {
		piece := message[:min(len(message), pieceSize)]
		err = f.write(uint32(4+len(piece)), binary.BigEndian.AppendUint32(nil, n), piece)
		message = message[len(piece):]
	}
	return err
}

func (f *Framer) write(length uint32, head, body []byte) error {
	f.out = append(append(binary.BigEndian.AppendUint32(f.out[:0], length), head...), body...)
	_, err := f.Stream.Write(f.out)
	if cap(f.out) > keptBuffer {
		f.out = nil
	}
	return err
}

// ReadMessage returns the next message, in buf if it fits.
func (f *Framer) ReadMessage(buf []byte, limit int) ([]byte, error) {
	length, err := f.readNumber()
	if err != nil {
		return nil, err
	}
	size := int(length &^ inPieces)
	switch pieces := length&inPieces != 0; {
	case size > min(limit, maxMessage):
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	case pieces != (size > MaxFrame):
		return nil, fmt.Errorf("%w: frame length", chain.ErrMalformed)
	case pieces:
		return f.readPieces(buf[:0], size)
	}
	return f.readMore(buf[:0], size)
}

func (f *Framer) readPieces(message []byte, size int) ([]byte, error) {
	digest, err := f.readMore(nil, len(chain.ID{}))
	for n := uint32(0); err == nil && len(message) < size; n++ {
		want := min(size-len(message), pieceSize)
		var head []byte
		if head, err = f.readMore(nil, 8); err != nil {
			break
		}
		if binary.BigEndian.Uint32(head) != uint32(4+want) || binary.BigEndian.Uint32(head[4:]) != n {
			return nil, fmt.Errorf("%w: piece %d is out of place", chain.ErrMalformed, n)
		}
		message, err = f.readMore(message, want)
	}
	if err == nil && domainPieces.Hash(message) != chain.ID(digest) {
		err = fmt.Errorf("%w: the pieces do not match their digest", chain.ErrMalformed)
	}
	return message, err
}

func (f *Framer) readNumber() (uint32, error) {
	_, err := io.ReadFull(f.Stream, f.length[:])
	return binary.BigEndian.Uint32(f.length[:]), err
}

func (f *Framer) readMore(buf []byte, n int) ([]byte, error) {
	buf = slices.Grow(buf, n)[:len(buf)+n]
	_, err := io.ReadFull(f.Stream, buf[len(buf)-n:])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buf, err
}

// Unsigned messages are CBOR maps whose unknown keys are ignored, so later
// versions can add to them.
var decoder, _ = cbor.DecOptions{MaxNestedLevels: 8, MaxArrayElements: 1 << 16, MaxMapPairs: 64}.DecMode()

// Decode reads a message that later versions may have added to.
func Decode(message []byte, value any) error {
	if err := decoder.Unmarshal(message, value); err != nil {
		return fmt.Errorf("%w: %w", chain.ErrMalformed, err)
	}
	return nil
}

// Send writes value as a CBOR message.
func (f *Framer) Send(value any) error { return f.WriteMessage(chain.Encode(value)) }

// Receive reads a CBOR message of at most limit bytes.
func (f *Framer) Receive(value any, limit int) error {
	message, err := f.ReadMessage(nil, limit)
	if err != nil {
		return err
	}
	return Decode(message, value)
}
