package main

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"idrelay/node/edge"
)

// pairSealed adds a device with a sealing key to an account.
func (s *site) pairSealed(d edge.Credentials, sealingKey string) edge.Credentials {
	approver, claimant, key := s.subscriber(d), dialEdge(s.t, s.node), strings.Repeat("k", 32)
	session := fieldAt(approver.ask(40, fields{1: 1, 2: fields{}}), 41, 2, 1)
	claimant.ask(40, fields{1: 2, 3: fields{1: session, 2: key, 4: "tablet", 5: sealingKey, 6: key + key, 7: 1}})
	id := fieldAt(approver.next(102), 102, 8)
	signature := ed25519.Sign(ed25519.NewKeyFromSeed(d.Seed), []byte("qr-pair-attest-v2\x00\x00\x24"+id+key+sealingKey+"\x00\x00\x00\x00\x00\x00\x00\x01"))
	approver.ask(40, fields{1: 3, 4: fields{1: session, 2: string(signature), 3: 1}})
	return edge.Credentials{Account: d.Account, Device: id, Token: fieldAt(claimant.next(104), 104, 3, 3)}
}

// sharesAnAccount has the release make an account, and serve it beside this build.
func (r releaseBuild) sharesAnAccount(t *testing.T) {
	t.Parallel()
	old, current := r.site(t, "old").start("--edge", "127.0.0.1:0"), newSite(t, "new").start("--edge", "127.0.0.1:0")
	agree := func() {
		old.poll("the digests are equal", func() bool { return old.status().Groups[0].Digest == current.status().Groups[0].Digest })
	}
	old.founds(current)
	shop := answerOf[edge.Credentials](old, "edge", "account", "create", "shop")
	stall := answerOf[edge.Credentials](old, "edge", "account", "create", "stall")
	old.do("edge", "host", "add", "shop", "new")
	old.do("edge", "host", "add", "stall", "new")
	old.do("edge", "contact", "accept", "shop", "stall")
	agree()

	sealingKey := strings.Repeat("s", 32)
	tablet := current.pairSealed(shop, sealingKey)
	current.do("edge", "contact", "remove", "shop", "stall")
	current.do("edge", "bind", "stall", "general")
	current.subscriber(stall).publish(feedOf(stall), "from a bound feed")
	old.hears("from a bound feed")
	current.do("edge", "account", "remove", "stall")
	agree()
	if answer := dialEdge(t, old.node).hello(stall.Device, stall.Token); fieldAt(answer, 99) == "" {
		t.Errorf("the release serves a removed account: %q", answer)
	}

	early, later, writer := old.subscriber(tablet), current.subscriber(tablet), current.subscriber(shop)
	writer.ask(24, fields{1: feedOf(shop), 2: "typing", 5: 1})
	writer.ask(24, fields{1: feedOf(shop), 2: "open", 5: 2})
	writer.publish(feedOf(shop), "from this build")
	early.hears("from this build")
	old.subscriber(shop).publish(feedOf(shop), "from the release")
	for _, text := range []string{"typing", "open", "from this build", "from the release"} {
		later.hears(text)
	}

	old.stop()
	check(t, os.Remove(filepath.Join(old.dir, old.name+releaseLink)))
	upgraded := old.start("--edge", "127.0.0.1:0").subscriber(shop)
	upgraded.hears("open")
	if roster := upgraded.ask(50, fields{1: tablet.Device}); fieldAt(roster, 51, 1, 3) != sealingKey {
		t.Errorf("after an upgrade the roster is %q", roster)
	}
}
