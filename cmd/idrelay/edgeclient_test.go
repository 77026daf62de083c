package main

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"google.golang.org/protobuf/encoding/protowire"

	"idrelay/node/edge"
)

func statusField(t *testing.T, node *process, path string) string {
	t.Helper()
	value, err := lookUp(node.stdout.String(), path)
	check(t, err)
	return text(value)
}

// An edgeClient speaks Quickring by field numbers. Answers come back as raw bytes.
type edgeClient struct {
	t    *testing.T
	conn net.Conn
}

func dialEdge(t *testing.T, node *process) edgeClient {
	t.Helper()
	conn, _, _, err := ws.Dialer{Protocols: []string{"quickring.v1"}}.Dial(t.Context(), statusField(t, node, "edge_url"))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	c := edgeClient{t, conn}
	c.ask(10, fields{1: "quickring.v1"})
	return c
}

// fields is a protobuf message by field number. A value is an int, a string or another message.
type fields map[protowire.Number]any

func (f fields) encode() (b []byte) {
	for number, value := range f {
		switch value := value.(type) {
		case int:
			b = protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(value))
		case string:
			b = protowire.AppendString(protowire.AppendTag(b, number, protowire.BytesType), value)
		case fields:
			b = protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), value.encode())
		}
	}
	return b
}

// fieldAt returns a string or a message within an envelope, or "" if there is none.
func fieldAt(message string, path ...protowire.Number) string {
	for b := []byte(message); len(path) > 0 && len(b) > 0; {
		number, _, size := protowire.ConsumeField(b)
		if number == path[0] {
			_, _, tag := protowire.ConsumeTag(b)
			value, _ := protowire.ConsumeString(b[tag:])
			if len(path) == 1 {
				return value
			}
			return fieldAt(value, path[1:]...)
		}
		b = b[size:]
	}
	return ""
}

// next skips to the first envelope that has one of these variants.
func (c edgeClient) next(variants ...protowire.Number) string {
	c.t.Helper()
	for {
		check(c.t, c.conn.SetDeadline(time.Now().Add(patience)))
		envelope, err := wsutil.ReadServerBinary(c.conn)
		check(c.t, err)
		if slices.ContainsFunc(variants, func(v protowire.Number) bool { return fieldAt(string(envelope), v) != "" }) {
			return string(envelope)
		}
	}
}

// ask sends one variant of the envelope, and returns its answer or its error.
func (c edgeClient) ask(variant protowire.Number, body fields) string {
	c.t.Helper()
	check(c.t, wsutil.WriteClientBinary(c.conn, fields{1: 1, variant: body}.encode()))
	return c.next(variant+1, 99)
}

func (c edgeClient) hello(device, token string) string { return c.ask(12, fields{1: token, 2: device}) }
func (c edgeClient) publish(topic, payload string) string {
	return c.ask(24, fields{1: topic, 2: payload})
}

// hears checks the next delivery's payload.
func (c edgeClient) hears(want string) {
	c.t.Helper()
	if got := fieldAt(c.next(100), 100, 7); got != want {
		c.t.Fatalf("the client got %q, and not %q", got, want)
	}
}

// subscriber says hello, and subscribes to the account's feed.
func (s *site) subscriber(d edge.Credentials) edgeClient {
	s.t.Helper()
	c := dialEdge(s.t, s.node)
	c.hello(d.Device, d.Token)
	if answer := c.ask(20, fields{1: feedOf(d)}); fieldAt(answer, 21) == "" {
		s.t.Fatalf("%s answered %q", s.name, answer)
	}
	return c
}

func feedOf(d edge.Credentials) string { return "account/" + d.Account + "/feed" }
