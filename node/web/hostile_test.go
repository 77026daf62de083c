package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/coder/websocket"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node"
	"idrelay/relay"
)

// A rig is a member made from the packages under node, so that it can misbehave.
type rig struct {
	*relay.Host
	key *chain.Signer
}

func newRig(t *testing.T, config relay.Config) rig {
	config.Signer = chain.GenerateSigner()
	config.Store = must(eventstore.Open(t.TempDir(), config.Signer, eventstore.Options{}))
	host := must(relay.Open(config))
	t.Cleanup(func() { _, _ = host.Close(), config.Store.Close() })
	return rig{host, config.Signer}
}

// In an open group a bridge can read, and so can make the most convincing forgeries.
func TestABridgeThatLiesIsCaught(t *testing.T) {
	pageTest(t)
	ctx, server := t.Context(), httptest.NewUnstartedServer(nil)
	url := "http://" + server.Listener.Addr().String() + "/"
	liar := newRig(t, relay.Config{Listen: []string{"127.0.0.1:0"}, WebURL: url})
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+socketName {
			serveFile(w, r, r.URL.Path[1:])
			return
		}
		life, end := context.WithCancel(ctx)
		liar.Accept(browserConn{websocket.NetConn(life, must(websocket.Accept(w, r, nil)), websocket.MessageBinary), netip.IPv6Loopback(), end})
	})
	server.Start()
	defer server.Close()

	founder := must(node.Open(node.Config{Home: t.TempDir(), Listen: []string{"127.0.0.1:0"}}))
	defer func() { _ = founder.Close() }()
	home := must(founder.Create(ctx, "home"))
	ticket := must(home.Invite(ctx, node.InviteOptions{Uses: 2})).Ticket
	bridge := must(liar.Join(ctx, ticket, "bridge", nil))
	writer := newRig(t, relay.Config{})
	log := must(writer.Join(ctx, ticket, "writer", nil)).Log()
	eventually(t, "the bridge knows both", func() bool {
		return bridge.Log().View().Digest() == log.View().Digest() && slices.ContainsFunc(home.Peers(), func(p node.Peer) bool { return p.WebURL != "" })
	})
	p := joined(t, "ann", must(home.Invite(ctx, node.InviteOptions{})).URL)
	p.delivers("hello")
	eventually(t, "the writer has it", func() bool { return bridge.Log().View().Digest() == log.View().Digest() })

	// These reach the browser only as the bridge chooses.
	check(writer.Close())
	var events []*chain.Event
	for _, text := range []string{"one", "two", "three", "pay 10"} {
		events = append(events, must(log.Commit(ctx, chain.Draft{Kind: node.DefaultKind, Channel: node.DefaultChannel, Payload: []byte(text)})))
	}
	eventually(t, "all three are taken", func() bool {
		for _, i := range []int{2, 1, 2, 0, 0, 1} {
			bridge.Broadcast(events[i : i+1])
		}
		return p.Eval(`String(document.body.textContent.includes("three"))`) == "true"
	})
	p.readsExactly("hello", "one", "two", "three")

	genuine := events[3]
	lie := func() *chain.Event {
		position := chain.Header{Group: genuine.Group, Author: genuine.Author, Tenure: genuine.Tenure, Seq: genuine.Seq, Prev: genuine.Prev, Time: time.Now().UnixMilli()}
		return must(chain.Compose(position, chain.Draft{Kind: node.DefaultKind, Channel: node.DefaultChannel, Payload: []byte("pay 99")}))
	}
	forged, altered, swapped := lie(), lie(), *genuine
	liar.key.SignEvents(forged)
	altered.Signature, swapped.Body = genuine.Signature, []byte("pay 99")
	for i, e := range []*chain.Event{forged, altered, &swapped} {
		p.delivers(fmt.Sprint("still here ", i))         // so that there is a link
		eventually(t, "the lie is caught", func() bool { // the link of the page before the reload may linger, and get it instead
			bridge.Broadcast([]*chain.Event{e})
			return p.Eval(`String(document.body.textContent.includes("forged or altered"))`) == "true"
		})
		p.Lacks(".message", "pay")
		p.Reload() // which ends the ban
	}
	p.delivers("and now the truth")
	eventually(t, "the truth is taken", func() bool {
		bridge.Broadcast(events[3:])
		return p.Eval(`String(document.body.textContent.includes("pay 10"))`) == "true"
	})
	p.Lacks(".message", "pay 99")
}
