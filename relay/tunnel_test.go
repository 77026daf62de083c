package relay

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/relay/internal/p2p"
)

func echo(s *Stream) error {
	_, err := io.Copy(s, s)
	return err
}

func (p *peer) dials(target *peer, service string) *Stream {
	p.Helper()
	s, err := p.Dial(p.Context(), target.key(), service)
	check(p.T, err)
	p.Cleanup(func() { _ = s.Close() })
	return s
}

func roundTrip(s *Stream, message []byte) error {
	sent := make(chan error, 1)
	go func() { sent <- s.WriteMessage(message) }()
	back, err := s.ReadMessage(nil, len(message))
	if err == nil && !bytes.Equal(back, message) {
		return errors.New("altered bytes were delivered")
	} else if err != nil {
		s.Abort()
		err = io.ErrUnexpectedEOF
	}
	return cmp.Or(err, <-sent)
}

// A tappedStream lets a bridge see and change what it carries.
type tappedStream struct {
	network.Stream
	tap func([]byte)
}

func (s tappedStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	s.tap(p[:n])
	return n, err
}

func TestABridgeCanNeitherReadNorAlterAStream(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "a", "b")
	var mu sync.Mutex
	var seen []byte
	var altering atomic.Bool
	bridge.h.p2p.SetStreamHandler(p2p.ProtocolID, func(s network.Stream) {
		bridge.h.handleStream(s.Conn(), tappedStream{s, func(p []byte) {
			mu.Lock()
			defer mu.Unlock()
			if seen = append(seen, p...); altering.Load() && len(p) > 0 {
				p[len(p)-1] ^= 1
			}
		}})
	})
	callers := make(chan *Stream, 1)
	leaves[1].Handle("echo", func(s *Stream) error { callers <- s; return echo(s) })
	s := leaves[0].dials(leaves[1], "echo")
	large := make([]byte, 5<<20)
	_, _ = rand.Read(large)
	check(t, errors.Join(roundTrip(s, []byte("a secret")), roundTrip(s, large)))
	if far := <-callers; far.Peer != leaves[0].key() || len(far.Via) != 1 || far.Via[0] != bridge.key() || s.Via[0] != bridge.key() {
		t.Fatalf("the far end sees %s via %v", far.Peer, far.Via)
	}
	mu.Lock()
	if len(seen) < len(large) || bytes.Contains(seen, []byte("a secret")) {
		t.Errorf("the bridge saw %d bytes, and perhaps the secret", len(seen))
	}
	mu.Unlock()
	altering.Store(true)
	if err := roundTrip(s, []byte("pay 1")); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v", err)
	}
}

func TestABridgeCannotPoseAsEitherEnd(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "a", "b")
	leaves[1].Handle("echo", func(*Stream) error {
		t.Error("the impostor was served")
		return nil
	})
	s, err := bridge.streams.openOnLink(t.Context(), leaves[1].key(), preface{Tag: bridge.tag, Service: serviceSplice})
	check(t, err)
	defer func() { _ = s.Close() }()
	check(t, s.Send(path{[]chain.Key{leaves[0].key(), bridge.key(), leaves[1].key()}}))
	if err = bridge.tunnels.secure(t.Context(), s, leaves[1].key(), true); err == nil {
		_ = s.Send(preface{Tag: bridge.tag, Service: "echo"})
		_, err = s.ReadMessage(nil, 0)
	}
	if err == nil {
		t.Fatal("the handshake passed")
	}
}

func TestABridgeLimitsWhatOneMemberHoldsOpen(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "greedy", "target", "other")
	greedy, target, other := leaves[0], leaves[1], leaves[2]
	target.Handle("echo", echo)
	for range bridge.tunnels.byOrigin.each {
		greedy.dials(target, "echo")
	}
	if _, err := greedy.Dial(t.Context(), target.key(), "echo"); err == nil || bridge.dropsOf("too_many_splices") == 0 {
		t.Fatalf("got %v", err)
	}
	check(t, roundTrip(other.dials(target, "echo"), []byte("unharmed")))
}

func TestAStreamThatIsNotReadBlocksNobodyElse(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "source", "stalled", "other")
	source := leaves[0]
	source.Handle("flood", func(s *Stream) error {
		_, err := io.Copy(s, rand.Reader)
		return err
	})
	for range 3 {
		leaves[1].dials(source, "flood")
	}
	bridge.await("the splices to be cut", func() bool { return bridge.dropsOf("splice_stalled") == 3 })
	leaves[2].gets(source.says("still heard"))
}

func TestRemovalEndsAMembersStreams(t *testing.T) {
	t.Parallel()
	bridge, leaves := star(t, "removed", "target")
	bridge.Handle("echo", echo)
	leaves[1].Handle("echo", echo)
	streams := []*Stream{leaves[0].dials(bridge, "echo"), leaves[0].dials(leaves[1], "echo")}
	for _, s := range streams {
		check(t, roundTrip(s, []byte("before")))
	}
	bridge.removes(leaves[0])
	for _, s := range streams {
		if roundTrip(s, []byte("after")) == nil {
			t.Fatalf("the stream via %v goes on", s.Via)
		}
	}
}
