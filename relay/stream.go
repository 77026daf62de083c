package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/multiformats/go-multistream"

	"idrelay/chain"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/line"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/wire"
)

const (
	handshakeTime = 5 * time.Second
	maxPreface    = 2 << 10
)

// A preface is the first message on every stream.
type preface struct {
	Tag     chain.ID `cbor:"1,keyasint"`
	Service string   `cbor:"2,keyasint"`
	// Features are the opener's, on a link.
	Features feature.Set `cbor:"3,keyasint,omitempty"`
	// Paced says that the opener of a sync or a transfer will grant what it takes.
	Paced bool `cbor:"4,keyasint,omitempty"`
}

var (
	errNotServed  = errors.New("the peer is no longer a member")
	errNotAllowed = errors.New("this node or the other member is not allowed to use that service")
)

// A Stream is an ordered, private byte stream to one peer. It also carries
// whole messages. One reader and one writer may use it at once.
type Stream struct {
	wire.Framer
	// Peer is who is at the other end.
	Peer chain.Key
	// Via holds the bridges that the stream crosses, nearest first.
	Via []chain.Key

	conn  p2p.Conn // nil for a stream from a node to itself
	raw   carrier
	timed line.Timed
	pipe  io.ReadWriter // timed, or what is layered on it
	// preface is what a stream that is being served began with.
	preface preface
	// permitted is asked before each write, so that a removal takes effect at once.
	permitted func() bool
	cleanup   []func()
	closing   sync.Once
}

// A carrier is the stream to the next node.
type carrier interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
	CloseWrite() error
	Reset() error
}

func (h *Host) newStream(ctx context.Context, conn p2p.Conn, raw carrier, peer chain.Key) *Stream {
	s := &Stream{Peer: peer, conn: conn, raw: raw, timed: line.Timed{Carrier: raw, Line: new(line.Line)}}
	if conn != nil {
		s.timed.Line = &h.p2p.Shared(conn).Line
	}
	s.Stream, s.pipe = s, &s.timed
	s.until(ctx)
	return s
}

// receiveBulk and sendBulk ready the two ends of a sync or a transfer.
func (s *Stream) receiveBulk(idle time.Duration, paced bool) {
	s.SetIdleTimeout(idle)
	if s.timed.Patient = true; paced {
		s.pipe = line.NewReceiver(s.pipe)
	}
}

func (s *Stream) sendBulk() {
	s.SetIdleTimeout(syncIdle)
	if s.timed.Patient = true; s.preface.Paced {
		s.pipe = line.NewSender(s.pipe)
	}
}

// until aborts the stream when ctx ends. It is for the stream's owner, before any use.
func (s *Stream) until(ctx context.Context) {
	stop := context.AfterFunc(ctx, s.Abort)
	s.cleanup = append(s.cleanup, func() { stop() })
}

// SetIdleTimeout makes each later read or write fail if it makes no progress for
// d, or never if d is 0. No read or write may be under way.
func (s *Stream) SetIdleTimeout(d time.Duration) {
	s.timed.ReadIdle, s.timed.WriteIdle = d, d
	_ = s.raw.SetDeadline(time.Time{})
}

// SetWriteTimeout is SetIdleTimeout for a stream whose reads may wait for ever.
func (s *Stream) SetWriteTimeout(d time.Duration) {
	s.SetIdleTimeout(0)
	s.timed.WriteIdle = d
}

func (s *Stream) Read(p []byte) (int, error) { return s.pipe.Read(p) }

func (s *Stream) Write(p []byte) (int, error) {
	if s.permitted != nil && !s.permitted() {
		return 0, errNotServed
	}
	return s.pipe.Write(p)
}

// Close ends the stream once what was written has been delivered.
func (s *Stream) Close() error {
	s.closing.Do(func() {
		for _, clean := range s.cleanup {
			clean()
		}
	})
	return s.raw.Close()
}

// Abort ends the stream at once, and unblocks its reader and writer. Its owner must still close it.
func (s *Stream) Abort() { _ = s.raw.Reset() }

// open starts a stream on one particular connection, since libp2p's own choice
// favours a stale one. It costs no round trip.
func (h *Host) open(ctx context.Context, conn p2p.Conn, first preface) (*Stream, error) {
	opening, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	raw, err := p2p.Open(opening, conn)
	if err != nil {
		return nil, err
	}
	s := h.newStream(ctx, conn, raw, p2p.PeerOf(conn))
	s.timed.Carrier = layered{multistream.NewMSSelect(raw, p2p.ProtocolID), raw}
	s.cleanup = append(s.cleanup, h.p2p.Hold(conn))
	s.SetIdleTimeout(handshakeTime)
	if err := s.Send(first); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
