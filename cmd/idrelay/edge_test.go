package main

import (
	"crypto/tls"
	"encoding/json"
	"strings"
	"testing"

	"idrelay/node/control"
	"idrelay/node/edge"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

func TestEdgeServesTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	roots, err := writeCertificate(dir, "127.0.0.1")
	check(t, err)
	// A browser offers HTTP/2 too, over which there is no upgrade.
	config := &tls.Config{RootCAs: roots, NextProtos: []string{"h2", "http/1.1"}}
	p := keep(t)(startNode(dir, "hub", "--edge", "127.0.0.1:0", "--edge-cert", "cert.pem", "--edge-key", "key.pem"))
	var s status
	check(t, json.Unmarshal([]byte(p.stdout.String()), &s))
	if !strings.HasPrefix(s.EdgeURL, "wss://127.0.0.1:") {
		t.Fatalf("the edge is at %q", s.EdgeURL)
	}
	dialer := ws.Dialer{Protocols: []string{"quickring.v1"}, TLSConfig: config}
	if _, _, _, err := dialer.Dial(t.Context(), strings.Replace(s.EdgeURL, "wss", "ws", 1)); err == nil {
		t.Error("it serves without TLS too")
	}
	conn, _, _, err := dialer.Dial(t.Context(), s.EdgeURL)
	check(t, err)
	defer func() { _ = conn.Close() }()
	check(t, wsutil.WriteClientBinary(conn, []byte("\x08\x01\x52\x0e\x0a\x0cquickring.v1"))) // TVersion on tag 1
	answer, err := wsutil.ReadServerBinary(conn)
	if check(t, err); !strings.HasPrefix(string(answer), "\x08\x01\x5a") {
		t.Fatalf("%q is no RVersion", answer)
	}
}

func TestAClientAndAChannelTalk(t *testing.T) {
	t.Parallel()
	hub, ana := newSite(t, "hub").start("--edge", "127.0.0.1:0"), newSite(t, "ana").start("--no-listen")
	hub.do("group", "create", "team", "--encrypted")
	ana.do("join", hub.ticket())
	shop := answerOf[edge.Credentials](hub, "edge", "account", "create", "shop")
	hub.do("edge", "bind", "shop", "general")
	reader, writer := hub.subscriber(shop), hub.subscriber(shop)
	writer.publish(feedOf(shop), "two loaves")
	reader.hears("two loaves")
	ana.hears("two loaves")
	entry := answerOf[control.Entry](ana, "log", "--kind", "chat.")
	if entry.Account != shop.Account || entry.AuthorName != "hub" || entry.AuthorLabel != "shop (via hub)" {
		t.Errorf("the entry is %+v", entry)
	}
	ana.do("send", "coming up")
	reader.hears("coming up")
}
