package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"sync/atomic"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
)

func newHost(s *stage) host.Host {
	h := must(libp2p.New(libp2p.Transport(quic.NewTransport), libp2p.ListenAddrStrings("/ip4/127.0.0.1/udp/0/quic-v1"),
		libp2p.ResourceManager(&network.NullResourceManager{}), libp2p.DisableMetrics()))
	s.close(h)
	return h
}

// A swarm is stock gossipsub, which signs and verifies each message. Only its queues are changed, so that none drops.
type swarm struct {
	topics []*pubsub.Topic
	copies atomic.Int64
}

func newSwarm(s *stage, size int) *swarm {
	const queue, links = 1 << 14, 8
	w := new(swarm)
	var hosts []host.Host
	for range size {
		h := newHost(s)
		router := must(pubsub.NewGossipSub(s.ctx, h, pubsub.WithPeerOutboundQueueSize(queue), pubsub.WithValidateQueueSize(4*queue),
			pubsub.WithAppSpecificRpcInspector(func(_ peer.ID, rpc *pubsub.RPC) error {
				w.copies.Add(int64(len(rpc.Publish)))
				return nil
			})))
		for _, i := range rand.Perm(len(hosts))[:min(len(hosts), links)] {
			check(h.Connect(s.ctx, *host.InfoFromHost(hosts[i])))
		}
		hosts, w.topics = append(hosts, h), append(w.topics, must(router.Join("bench")))
	}
	return w
}

func (w *swarm) open(s *stage, newReceiver func() func([]byte)) func([]byte) {
	s.atEnd(must(w.topics[0].Relay()))
	for _, topic := range w.topics[1:] {
		got, subscription := newReceiver(), must(topic.Subscribe(pubsub.WithBufferSize(1<<14)))
		s.atEnd(subscription.Cancel)
		s.spawn(func() {
			for {
				got(must(subscription.Next(s.ctx)).Data)
			}
		})
	}
	return func(payload []byte) { check(w.topics[0].Publish(s.ctx, bytes.Clone(payload))) }
}

func gossipsub(size int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		return newSwarm(s, size).open(s, newReceiver)
	}
}

// openStream returns a libp2p QUIC stream whose far end read consumes.
func openStream(s *stage, read func(io.Reader)) network.Stream {
	from, to := newHost(s), newHost(s)
	to.SetStreamHandler("/bench", func(stream network.Stream) { s.guard(func() { read(stream) }) })
	check(from.Connect(s.ctx, *host.InfoFromHost(to)))
	return must(from.NewStream(s.ctx, to.ID(), "/bench"))
}

func bareStream(s *stage, newReceiver func() func([]byte)) func([]byte) {
	got := newReceiver()
	stream := openStream(s, func(r io.Reader) {
		for frame := make([]byte, frameSize); ; got(frame) {
			must(io.ReadFull(r, frame))
		}
	})
	return func(payload []byte) { must(stream.Write(payload)) }
}
