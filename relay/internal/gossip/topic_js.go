package gossip

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"idrelay/chain"
	"idrelay/relay/internal/envelope"
	"idrelay/relay/internal/wire"
)

// These are gossipsub's.
const (
	maxRPC                           = 1 << 20
	subscriptionsField, publishField = 1, 2
	subscribe, topicIDField          = "\x08\x01", 2
	dataField, topicField            = 2, 4
)

// A Topic in a browser writes gossipsub's RPCs with no router. With every link a direct peer, a router would only queue them.
type Topic struct {
	name    string
	gate    Gate
	dropped func(reason string)
	gating  sync.Mutex

	mu     sync.Mutex
	queues map[chan []byte]chain.Key
}

// Open returns a topic. dropped hears of every message that a full queue loses.
func Open(_ context.Context, _ any, name string, gate Gate, dropped func(reason string)) (*Topic, error) {
	return &Topic{name: name, gate: gate, dropped: dropped, queues: map[chan []byte]chain.Key{}}, nil
}

// Plain changes nothing, since every member that serves browsers reads packed envelopes.
func Plain(_ chain.ID, stream io.ReadWriter) io.ReadWriter { return stream }

// Publish sends an envelope to every neighbour. It does not wait for any.
func (t *Topic) Publish(_ context.Context, data []byte) error {
	t.send(data, func(chain.Key) bool { return true })
	return nil
}

func (t *Topic) send(data []byte, chosen func(chain.Key) bool) {
	rpc := wire.AppendField(nil, publishField, wire.AppendField(wire.AppendField(nil, dataField, data), topicField, []byte(t.name)))
	t.mu.Lock()
	defer t.mu.Unlock()
	for queue, member := range t.queues {
		switch {
		case !chosen(member):
		case len(queue) < cap(queue):
			queue <- rpc
		default:
			t.dropped("gossip_outbound_full")
		}
	}
}

// Carry gossips with a member over a stream until ctx ends or the stream fails, and calls ready once both directions work.
func (t *Topic) Carry(ctx context.Context, member chain.Key, stream io.ReadWriter, ready func()) error {
	queue, subscribed := make(chan []byte, outboundQueue), make(chan struct{})
	queue <- wire.AppendField(nil, subscriptionsField, wire.AppendField([]byte(subscribe), topicIDField, []byte(t.name)))
	t.mu.Lock()
	t.queues[queue] = member
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.queues, queue)
	}()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(t.hear(member, bufio.NewReader(stream), sync.OnceFunc(func() { close(subscribed) }))) }()
	for waiting := subscribed; ; {
		select {
		case <-waiting:
			waiting = nil
			ready()
		case rpc := <-queue:
			if _, err := stream.Write(append(binary.AppendUvarint(nil, uint64(len(rpc))), rpc...)); err != nil {
				return err
			}
		case <-ctx.Done():
			return io.EOF
		}
	}
}

func (t *Topic) hear(member chain.Key, stream *bufio.Reader, subscribed func()) error {
	for {
		size, err := binary.ReadUvarint(stream)
		if err != nil || size > maxRPC {
			return cmp.Or(err, errors.New("an RPC is too large"))
		}
		data := make([]byte, size)
		_, err = io.ReadFull(stream, data)
		rpc, malformed := wire.Fields(data)
		if err = cmp.Or(err, malformed); err != nil {
			return err
		} else if len(rpc[subscriptionsField]) > 0 {
			subscribed()
		}
		for i, published := range rpc[publishField] {
			if i == messagesPerRPC {
				t.dropped("gossip_inbound_refused")
				break
			} else if m, _ := wire.Fields(published); string(m.Last(topicField)) == t.name {
				t.take(member, m.Last(dataField))
			}
		}
	}
}

func (t *Topic) take(from chain.Key, data []byte) {
	t.gating.Lock()
	defer t.gating.Unlock()
	if forward, to := t.gate(from, data, envelope.Name(data)); forward != nil {
		t.send(forward, func(member chain.Key) bool { return slices.Contains(to, member) })
	}
}
