package line

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"idrelay/relay/internal/wire"
)

// A transport fills every queue on the way, its own and the routers', and heartbeats and chat then wait
// behind all of that. So the receiver of bulk grants only about what it has taken in the last moment.
const (
	moment      = 1500 * time.Millisecond
	firstCredit = 32 << 10
	leastWindow = 8 << 10
	mostWindow  = 64 << 20

	// A grant stands where a message's length would, and is too large to be one.
	grantMark = 1 << 30
	wordSize  = 4
	// maxEarly bounds the requests that come while a sender waits for a grant.
	maxEarly = 64 << 10
)

var errUnpaced = errors.New("the peer sent too much while it granted nothing")

// A Receiver is the end of a paced stream that asks. It grants as it reads, so it is for one goroutine at a time.
type Receiver struct {
	io.ReadWriter
	credit float64
	recent float64
	at     time.Time
}

// NewReceiver paces what comes on a stream.
func NewReceiver(stream io.ReadWriter) *Receiver {
	return &Receiver{ReadWriter: stream, credit: firstCredit, at: time.Now()}
}

func (r *Receiver) Read(p []byte) (int, error) {
	n, err := r.ReadWriter.Read(p)
	if grant := r.take(n, time.Now()); grant > 0 && err == nil {
		_, _ = r.Write(binary.BigEndian.AppendUint32(nil, grantMark|grant)) // a sender that is done has stopped reading
	}
	return n, err
}

// take returns how many more bytes to grant, now that n have been read.
func (r *Receiver) take(n int, now time.Time) (grant uint32) {
	r.recent = r.recent*math.Exp(-float64(now.Sub(r.at))/float64(moment)) + float64(n)
	r.credit, r.at = max(r.credit-float64(n), 0), now
	if window := min(leastWindow+r.recent, mostWindow); window-r.credit >= window/4 {
		grant = uint32(window - r.credit)
	}
	r.credit += float64(grant)
	return grant
}

// A Sender is the end of a paced stream that answers. It is for one goroutine.
type Sender struct {
	stream io.ReadWriter
	credit uint64
	// early holds the messages that came before the grants that were read.
	early []byte
}

// NewSender paces what goes on a stream.
func NewSender(stream io.ReadWriter) *Sender { return &Sender{stream: stream, credit: firstCredit} }

// next reads one grant, or one message of at most limit bytes.
func (s *Sender) next(limit int) error {
	var word [wordSize]byte
	if _, err := io.ReadFull(s.stream, word[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(word[:])
	if size/grantMark == 1 {
		s.credit += uint64(size - grantMark)
		return nil
	}
	if int64(size) > int64(limit) {
		return errUnpaced
	}
	s.early = append(append(s.early, word[:]...), make([]byte, size)...)
	_, err := io.ReadFull(s.stream, s.early[len(s.early)-int(size):])
	return err
}

func (s *Sender) Read(p []byte) (int, error) {
	for len(s.early) == 0 {
		if err := s.next(wire.MaxFrame); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.early)
	s.early = s.early[n:]
	return n, nil
}

func (s *Sender) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if s.credit == 0 {
			err = s.next(maxEarly - len(s.early))
			continue
		}
		var n int
		n, err = s.stream.Write(p[written:][:min(uint64(len(p)-written), s.credit)])
		written, s.credit = written+n, s.credit-uint64(n)
	}
	return written, err
}
