package main

import (
	"net"
	"slices"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"google.golang.org/protobuf/encoding/protowire"
)

func statusField(t *testing.T, node *process, path string) string {
	t.Helper()
	value, err := lookUp(node.stdout.String(), path)
	check(t, err)
	return text(value)
}

// An edgeClient speaks just enough Quickring to say hello and publish. Answers come back as raw bytes.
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
	c.ask(10, "quickring.v1")
	return c
}

// ask sends one variant of the envelope, whose fields from 1 on are these strings.
func (c edgeClient) ask(variant protowire.Number, fields ...string) string {
	c.t.Helper()
	var body []byte
	for i, field := range fields {
		body = protowire.AppendString(protowire.AppendTag(body, protowire.Number(i+1), protowire.BytesType), field)
	}
	const tagOne = "\x08\x01"
	check(c.t, wsutil.WriteClientBinary(c.conn, slices.Concat([]byte(tagOne), protowire.AppendBytes(protowire.AppendTag(nil, variant, protowire.BytesType), body))))
	answer, err := wsutil.ReadServerBinary(c.conn)
	check(c.t, err)
	return string(answer)
}

func (c edgeClient) hello(device, token string) string    { return c.ask(12, token, device) }
func (c edgeClient) publish(topic, payload string) string { return c.ask(24, topic, payload) }
