//go:build !js

package gossip

import (
	"io"
	"sync/atomic"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// A neighbour is one link, as the router sees it.
type neighbour struct {
	id     peer.ID
	stream io.ReadWriter
	ended  <-chan struct{}
	fail   func()

	sending, hearing   chan struct{}
	opened, subscribed func()

	backlog atomic.Int32
	room    chan struct{}
}

// The router wants a stream for each direction, and gets the halves of one.
type (
	half struct {
		network.Stream
		neighbour *neighbour
	}
	inbound  struct{ half }
	outbound struct{ half }
	halfConn struct {
		network.Conn
		id peer.ID
	}
)

func (c halfConn) RemotePeer() peer.ID { return c.id }

func (h half) Conn() network.Conn               { return halfConn{id: h.neighbour.id} }
func (h half) Protocol() protocol.ID            { return routerProtocol }
func (h half) SetWriteDeadline(time.Time) error { return nil }
func (h half) Close() error                     { return h.Reset() }

func (h half) Reset() error {
	h.neighbour.fail()
	return nil
}

// Read holds back a neighbour that sends faster than the gate works, where the
// router would drop everybody's messages.
func (s inbound) Read(p []byte) (int, error) {
	n := s.neighbour
	for n.backlog.Load() >= neighbourBacklog {
		select {
		case <-n.room:
		case <-n.ended:
			return 0, io.ErrClosedPipe
		}
	}
	return n.stream.Read(p)
}

func (s outbound) Write(p []byte) (int, error) { return s.neighbour.stream.Write(p) }

// Read is how the router waits for a peer to go.
func (s outbound) Read([]byte) (int, error) {
	<-s.neighbour.ended
	return 0, io.EOF
}

// A tracer follows each message out of the validation queue, and counts losses.
type tracer struct {
	overlay *overlay
	dropped func(reason string)
}

func (t *tracer) dequeued(m *pubsub.Message) {
	if n := t.overlay.neighbour(m.ReceivedFrom); n != nil {
		n.backlog.Add(-1)
		select {
		case n.room <- struct{}{}:
		default:
		}
	}
}

func (t *tracer) ValidateMessage(m *pubsub.Message)  { t.dequeued(m) }
func (t *tracer) DuplicateMessage(m *pubsub.Message) { t.dequeued(m); t.dropped("gossip_duplicate") }

func (t *tracer) RejectMessage(m *pubsub.Message, reason string) {
	if reason != pubsub.RejectValidationIgnored {
		t.dequeued(m)
		t.dropped("gossip_inbound_refused")
	}
}

func (t *tracer) DropRPC(*pubsub.RPC, peer.ID) { t.dropped("gossip_outbound_full") }

func (t *tracer) OnNewOutboundStream(id peer.ID, _ protocol.ID) {
	if n := t.overlay.neighbour(id); n != nil {
		n.opened()
	}
}

func (*tracer) OnClosedOutboundStream(peer.ID)                       {}
func (*tracer) Join(string)                                          {}
func (*tracer) Leave(string)                                         {}
func (*tracer) Graft(peer.ID, string)                                {}
func (*tracer) Prune(peer.ID, string)                                {}
func (*tracer) DeliverMessage(*pubsub.Message)                       {}
func (*tracer) ThrottlePeer(peer.ID)                                 {}
func (*tracer) RecvRPC(*pubsub.RPC)                                  {}
func (*tracer) SendRPC(*pubsub.RPC, peer.ID)                         {}
func (*tracer) SendRPCCompleted(*pubsub.RPC, peer.ID, time.Duration) {}
func (*tracer) UndeliverableMessage(*pubsub.Message)                 {}
