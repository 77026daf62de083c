package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/centrifugal/centrifuge"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/encoding/protowire"
)

// Fields of Centrifuge's Command, Reply, Push and Publication.
const (
	commandConnect   = 4
	replyConnect     = 5
	replyPush        = 4
	pushPublication  = 4
	publicationsData = 4
)

func startCentrifuge(s *stage) (*centrifuge.Node, hub) {
	n := must(centrifuge.New(centrifuge.Config{ClientQueueMaxSize: 4 << 20, Metrics: centrifuge.MetricsConfig{RegistererGatherer: prometheus.NewRegistry()}}))
	n.OnConnecting(func(context.Context, centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
		return centrifuge.ConnectReply{
			// Its documented settings for fewer writes under load.
			MaxMessagesInFrame: -1,
			WriteDelay:         50 * time.Millisecond,
			ReplyWithoutQueue:  true,
			Credentials:        &centrifuge.Credentials{UserID: "bench"},
			Subscriptions:      map[string]centrifuge.SubscribeOptions{subject: {EnableRecovery: true}},
			PingPongConfig:     &centrifuge.PingPongConfig{PingInterval: -1}, // the light client would not answer
		}, nil
	})
	check(n.Run())
	s.atEnd(func() { _ = n.Shutdown(context.Background()) })
	return n, hub{URL: serveHTTP(s, centrifuge.NewWebsocketHandler(n, centrifuge.WebsocketConfig{UseWriteBufferPool: true}))}
}

func subscribeToCentrifuge(s *stage, h hub) *socket {
	c := dialSocket(s, h.URL, "centrifuge-protobuf")
	c.write(protowire.AppendBytes(nil, request(1, commandConnect)))
	if reply, _ := protowire.ConsumeBytes(c.read()); field(reply, replyConnect) == nil {
		check(fmt.Errorf("centrifuge refused: %q", reply))
	}
	return c
}

// centrifugeHub publishes from within the server, and keeps its history in memory.
func centrifugeHub(subscribers int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		n, h := startCentrifuge(s)
		connectAll(s, subscribers, func() {
			got, c := newReceiver(), subscribeToCentrifuge(s, h)
			s.spawn(func() {
				for {
					for replies := c.read(); len(replies) > 0; {
						reply, size := protowire.ConsumeBytes(replies)
						check(protowire.ParseError(size))
						got(field(reply, replyPush, pushPublication, publicationsData))
						replies = replies[size:]
					}
				}
			})
		})
		return func(payload []byte) {
			must(n.Publish(subject, bytes.Clone(payload), centrifuge.WithHistory(10_000, time.Hour)))
		}
	}
}
