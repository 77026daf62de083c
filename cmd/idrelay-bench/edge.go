package main

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"idrelay/node/edge"
)

// Fields of the Quickring envelope. An answer's number is one more than its request's.
const (
	quickringVersion   = 10
	quickringHello     = 12
	quickringSubscribe = 20
	quickringPublish   = 24
	quickringError     = 99
	quickringDeliver   = 100
	deliveredPayload   = 7
)

// A hub is what a client needs to connect.
type hub struct {
	URL string
	edge.Credentials
}

func startEdge(s *stage) hub {
	n := found(s).Node
	credentials := must(edge.Admin{Node: n}.CreateAccount(s.ctx, "bench", nil))
	handler := must(edge.New(n, edge.Options{Unlimited: true}))
	s.atEnd(handler.Close)
	return hub{serveHTTP(s, handler) + edge.Path, credentials}
}

func (h hub) topic() []byte { return []byte("account/" + h.Account + "/feed") }

// readKind skips other envelopes, and fails on an error.
func (c *socket) readKind(kind protowire.Number) []byte {
	for {
		envelope := c.read()
		if body := field(envelope, kind); body != nil {
			return body
		}
		if refusal := field(envelope, quickringError); refusal != nil {
			check(fmt.Errorf("the edge refused: %q", refusal))
		}
	}
}

func (c *socket) ask(kind protowire.Number, fields ...[]byte) {
	c.write(request(1, kind, fields...))
	c.readKind(kind + 1)
}

func (h hub) hello(s *stage) *socket {
	c := dialSocket(s, h.URL, "quickring.v1")
	c.ask(quickringVersion, []byte("quickring.v1"))
	c.ask(quickringHello, []byte(h.Token), []byte(h.Device))
	return c
}

func subscribeToEdge(s *stage, h hub) *socket {
	c := h.hello(s)
	c.ask(quickringSubscribe, h.topic())
	return c
}

func edgeHub(subscribers int) system {
	return func(s *stage, newReceiver func() func([]byte)) func([]byte) {
		h := startEdge(s)
		connectAll(s, subscribers, func() {
			got, c := newReceiver(), subscribeToEdge(s, h)
			s.spawn(func() {
				for {
					got(field(c.readKind(quickringDeliver), deliveredPayload))
				}
			})
		})
		sender, tag, room := h.hello(s), uint64(0), make(chan struct{}, inFlight)
		for range inFlight {
			room <- struct{}{}
		}
		s.spawn(func() {
			for {
				sender.readKind(quickringPublish + 1)
				room <- struct{}{}
			}
		})
		return func(payload []byte) {
			await(s, room)
			tag++
			sender.write(request(tag, quickringPublish, h.topic(), payload))
		}
	}
}
