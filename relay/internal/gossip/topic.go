//go:build !js

package gossip

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"idrelay/chain"
	"idrelay/relay/internal/envelope"
)

const (
	validationQueue = 4096
	// A neighbour's stream is not read while this many of its messages wait for the gate.
	neighbourBacklog = 4
)

// A Topic is one group's gossip.
type Topic struct {
	name    string
	overlay *overlay
	router  *pubsub.GossipSubRouter
	direct  []peer.ID // the router's loop alone uses both
	topic   *pubsub.Topic
	gate    Gate
	dropped func(reason string)
}

// Open starts a topic, which runs until ctx ends. dropped hears of every
// message that a full queue loses.
func Open(ctx context.Context, base host.Host, name string, gate Gate, dropped func(reason string)) (_ *Topic, err error) {
	t := &Topic{name: name, gate: gate, dropped: dropped}
	if t.overlay, err = newOverlay(base); err != nil {
		return nil, err
	}
	params := pubsub.DefaultGossipSubParams()
	params.D, params.Dlo, params.Dhi, params.Dout, params.Dscore, params.Dlazy = 0, 0, 0, 0, 0, 0
	params.HistoryLength, params.HistoryGossip, params.Connectors = 1, 1, 1
	params.GossipFactor = 0
	t.router = pubsub.DefaultGossipSubRouter(t.overlay)
	service, err := pubsub.NewGossipSubWithRouter(ctx, t.overlay, t.router,
		pubsub.WithGossipSubParams(params),
		pubsub.WithGossipSubProtocols([]protocol.ID{routerProtocol}, pubsub.GossipSubDefaultFeatures),
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(m *pb.Message) string {
			id := envelope.Name(m.Data)
			return string(id[:])
		}),
		pubsub.WithSeenMessagesTTL(10*time.Second),
		pubsub.WithPeerOutboundQueueSize(outboundQueue),
		pubsub.WithValidateQueueSize(validationQueue), pubsub.WithValidateWorkers(1),
		pubsub.WithAppSpecificRpcInspector(t.inspect),
		pubsub.WithRawTracer(&tracer{overlay: t.overlay, dropped: dropped}),
		pubsub.WithLogger(slog.New(slog.DiscardHandler)), pubsub.WithRPCLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	if err := service.RegisterTopicValidator(name, t.validate, pubsub.WithValidatorInline(true)); err != nil {
		return nil, err
	}
	if t.topic, err = service.Join(name); err != nil {
		return nil, err
	}
	_, err = t.topic.Subscribe(pubsub.WithMessageFilter(t.address))
	return t, err
}

// address sees each message in the router's loop, after its checks for duplicates and just before it is sent.
func (t *Topic) address(m *pubsub.Message) (deliver bool) {
	// From here on the ID only names the message in a cache for requests that are ignored,
	// which would hold all that a second carries. Under one name it holds the latest.
	m.ID = "latest"
	for _, id := range t.direct {
		t.router.RemoveDirectPeer(id)
	}
	to, chosen := m.ValidatorData.([]chain.Key)
	t.direct = slices.DeleteFunc(t.overlay.Network().Peers(), func(id peer.ID) bool { return chosen && !slices.Contains(to, memberOf(id)) })
	for _, id := range t.direct {
		t.router.AddDirectPeer(peer.AddrInfo{ID: id})
	}
	return false
}

// inspect strips an RPC down to this topic's messages, and counts them against their sender.
func (t *Topic) inspect(from peer.ID, rpc *pubsub.RPC) error {
	n := t.overlay.neighbour(from)
	if n == nil {
		return errors.New("the link is gone")
	}
	rpc.Control = nil
	rpc.Subscriptions = slices.DeleteFunc(rpc.Subscriptions, func(s *pb.RPC_SubOpts) bool { return s.GetTopicid() != t.name })
	rpc.Publish = slices.DeleteFunc(rpc.Publish, func(m *pb.Message) bool { return m.GetTopic() != t.name })
	if len(rpc.Publish) > messagesPerRPC {
		rpc.Publish = rpc.Publish[:messagesPerRPC]
		t.dropped("gossip_inbound_refused")
	}
	n.backlog.Add(int32(len(rpc.Publish)))
	if len(rpc.Subscriptions) > 0 {
		n.subscribed()
	}
	return nil
}

func (t *Topic) validate(_ context.Context, from peer.ID, m *pubsub.Message) pubsub.ValidationResult {
	if from == t.overlay.ID() {
		return pubsub.ValidationAccept
	}
	forward, to := t.gate(memberOf(from), m.Data, chain.ID([]byte(m.ID)))
	if forward == nil || len(to) == 0 {
		return pubsub.ValidationIgnore
	}
	// The router forwards whatever the validator leaves here.
	m.Data, m.ValidatorData = forward, to
	return pubsub.ValidationAccept
}

// Publish sends an envelope to every neighbour. It does not wait for any.
func (t *Topic) Publish(ctx context.Context, data []byte) error { return t.topic.Publish(ctx, data) }

// Carry gossips with a member over a stream until ctx ends or the stream
// fails, and calls ready once both directions work. The caller must close the
// stream when ctx ends.
func (t *Topic) Carry(ctx context.Context, member chain.Key, stream io.ReadWriter, ready func()) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	n := t.overlay.newNeighbour(ctx, fail, member, stream)
	defer t.overlay.remove(n)
	if err := t.overlay.add(n); err != nil {
		return err
	}
	for _, step := range []chan struct{}{n.sending, n.hearing} {
		select {
		case <-step:
		case <-ctx.Done():
			return io.ErrUnexpectedEOF
		}
	}
	ready()
	<-ctx.Done()
	return io.EOF
}
