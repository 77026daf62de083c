package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"idrelay/node"
)

// foundsWithBridge founds an encrypted group, and dials its bridge, as a founder behind a NAT must.
func (s *site) foundsWithBridge(bridge *site) {
	s.t.Helper()
	s.do("group", "create", "team", "--encrypted")
	bridge.do("join", s.ticket("--bridge", "--dial", bridge.address("/quic-v1/")))
	s.reaches(bridge, node.Direct)
	s.do("group", "set", "checkpoint-interval", "50ms")
}

func (s *site) agreesWith(other *site) {
	s.t.Helper()
	s.poll(other.name+" has the same events", func() bool { return s.status().Groups[0].Digest == other.status().Groups[0].Digest })
}

func (s *site) awaitsWelcome() {
	s.t.Helper()
	s.poll("it is welcomed", func() bool { return s.status().Groups[0].Role == "member" })
}

func (s *site) sendsFile(name, content string) (blob string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	return answerOf[struct{ Blob string }](s, "send", "--file", name).Blob
}

func (s *site) fetches(blob, content string) {
	s.t.Helper()
	if got := s.do("fetch", blob, "-o", "-"); got != content {
		s.t.Fatalf("%s fetched %d other bytes", s.name, len(got))
	}
}

func (s *site) keepsFiles(n int) {
	s.t.Helper()
	s.poll(fmt.Sprintf("it keeps %d files", n), func() bool { return s.status().KeptFiles.Files == n })
}

// bridgeOptions turn on all that could show something.
var bridgeOptions = []string{"--keep-files", "10MiB", "--serve-privacy-relay", "--metrics", "127.0.0.1:0", "--console", "127.0.0.1:0"}

func TestTwoWhoDoNotListenShareAllThroughABlindBridge(t *testing.T) {
	t.Parallel()
	neverOnlineTogether(newSite(t, "ana"), newSite(t, "ben"), newSite(t, "bridge").start(bridgeOptions...), "--no-listen")
}

func homesShareAllThroughABlindBridge(_ *testing.T, internet *segment) {
	ana, _ := internet.home("ana", publicIP(2), "")
	ben, _ := internet.home("ben", publicIP(3), "")
	neverOnlineTogether(ana.site, ben.site, internet.machine("bridge", publicIP(1)).boot(bridgeOptions...), "--listen=:7420")
}

func neverOnlineTogether(ana, ben, bridge *site, listen string) {
	var hidden secrets
	channel, kind := hidden.new("channel"), hidden.new("kind")
	ana.start(listen).foundsWithBridge(bridge)
	ana.do("channel", "set", channel, "--mode", "live")
	writes := func(s *site) (texts []string, blob, content string) {
		texts, content = []string{hidden.new("text"), hidden.new("live text"), hidden.new("file name")}, strings.Repeat(hidden.new("content"), 20_000)
		s.do("send", "--channel", hidden.new("durable channel"), "--kind", kind, texts[0])
		blob = s.sendsFile(texts[2], content)
		s.do("send", "--channel", channel, "--kind", kind, texts[1])
		return texts, blob, content
	}
	reads := func(s *site, texts []string, blob, content string) {
		for _, text := range texts {
			s.hears(text)
		}
		s.fetches(blob, content)
	}
	texts, blob, content := writes(ana)
	bridge.keepsFiles(1)
	ticket := ana.ticket()
	ana.stop()

	ben.start(listen).do("join", ticket)
	ben.stop()
	ana.start(listen)
	ana.poll("she has welcomed ben and shared the key", func() bool { return strings.Count(ana.do("log", "--all"), `"group.share"`) > 1 })
	ana.stop()

	reads(ben.start(listen), texts, blob, content)
	if listed := ben.do("channel", "list"); !strings.Contains(listed, channel+`","mode":"live"`) {
		ben.t.Fatalf("ben lists the channels %s", listed)
	}
	texts, blob, content = writes(ben)
	bridge.keepsFiles(2)
	ben.stop()
	reads(ana.start(listen), texts, blob, content)

	if refusal := bridge.exits(1, "fetch", blob, "-o", "-").stderr.String(); !strings.Contains(refusal, "bridge") {
		bridge.t.Errorf("a fetch on the bridge says %s", refusal)
	}
	bridge.knowsNoneOf(hidden)
	ana.remembers(texts[0])
}

func TestABlindBridgeCarriesSessionsStreamsCallsAndAttestations(t *testing.T) {
	t.Parallel()
	var hidden secrets
	bridge := newSite(t, "bridge").start(bridgeOptions...)
	ana, ben := newSite(t, "ana").start("--no-listen"), newSite(t, "ben").start("--no-listen")
	ana.foundsWithBridge(bridge)
	ben.do("join", ana.ticket())
	ben.awaitsWelcome()
	ana.reaches(ben, node.Bridged)

	channel, frame := hidden.new("channel"), hidden.new("frame")
	watcher := doomed(t)(ben.spawn("live", "watch", "--once", "--channel", channel))
	ben.sees(watcher, watcher.stderr, "Watching")
	writer := doomed(t)(ana.spawn("live", "send", "--audit", "--channel", channel))
	_, err := fmt.Fprintln(writer.stdin, frame)
	ben.sees(watcher, watcher.stdout, frame)
	check(t, errors.Join(err, writer.stdin.Close(), writer.wait(0), watcher.wait(0)))
	ben.sees(watcher, watcher.stdout, `"clean":true`)
	var opened struct{ Session string }
	check(t, json.NewDecoder(strings.NewReader(writer.stdout.String())).Decode(&opened))
	if replay := ben.do("live", "replay", opened.Session); !strings.Contains(replay, frame) {
		t.Errorf("the replay is %s", replay)
	}
	bridge.exits(1, "live", "watch", "--once", "--channel", "general")

	subject, outcome := hidden.new("subject"), hidden.new("outcome")
	id := answerOf[struct{ ID string }](ana, "attest", "open", subject, "--with", "ben").ID
	ana.do("attest", "claim", id, outcome)
	ben.agreesWith(ana)
	ben.do("attest", "claim", id, outcome)
	ben.do("attest", "export", id, "-o", "agreed.idr")
	stranger := newSite(t, "stranger")
	if a := answerOf[node.Report](stranger, "verify", filepath.Join(ben.dir, "agreed.idr")).Attestation; a.Subject != subject || a.Outcome != outcome {
		t.Errorf("a stranger verifies %+v", a)
	}

	cy := newSite(t, "cy").start("--privacy-relay", bridge.address("/quic-v1/"))
	cy.do("join", ana.ticket())
	cy.awaitsWelcome()
	text := hidden.new("text")
	sent := answerOf[struct{ ID string }](cy, "send", text)
	if ana.hears(text); !strings.Contains(ana.do("trace", sent.ID), text) {
		t.Error("the trace lacks the text")
	}

	// The call goes on while the bridge is searched.
	call, packet := hidden.new("call"), hidden.new("packet")
	a, b, c := ana.joinCallNamed(call, ""), ben.joinCallNamed(call, ""), cy.joinCallNamed(call, "")
	a.says(b, []byte(packet))
	b.says(c, []byte(strings.Repeat(packet, 50)))
	c.says(a, []byte(packet))
	if status := b.do("call", "status", call); !strings.Contains(status, `"forwarder","via":["`+bridge.status().ID.String()) {
		t.Errorf("the bridge does not forward: %s", status)
	}
	bridge.exits(1, "call", "join", "any", "--rtp-in", "127.0.0.1:0")
	bridge.knowsNoneOf(hidden)
	for _, p := range []*phone{a, b, c} {
		p.hangUp()
	}

	ana.do("backup", "-o", "ana.backup")
	ana.stop()
	ben.stop()
	ana.dialsAsAnApp(ben, hidden.new("service"), hidden.new("message"))
	bridge.do("export", "-o", filepath.Join(bridge.name, "export"))
	bridge.do("backup", "-o", filepath.Join(bridge.name, "backup"))
	bridge.do("verify")
	stranger.do("verify", filepath.Join(bridge.dir, bridge.name, "export"))
	bridge.knowsNoneOf(hidden)

	restored := newSite(t, "restored")
	restored.do("restore", filepath.Join(ana.dir, "ana.backup"))
	restored.start("--no-listen").hears(text)
	restored.tells(cy)
	restored.do("verify")
}

// dialsAsAnApp opens two stopped nodes with the Go API, since no command dials.
func (s *site) dialsAsAnApp(other *site, service, message string) {
	s.t.Helper()
	open := func(at *site) (*node.Node, *node.Group) {
		n, err := node.Open(node.Config{Home: filepath.Join(at.dir, at.name), NoListen: true})
		check(s.t, err)
		g, err := n.Group("team")
		check(s.t, err)
		return n, g
	}
	near, dialling := open(s)
	defer func() { check(s.t, near.Close()) }()
	far, serving := open(other)
	defer func() { check(s.t, far.Close()) }()
	serving.Handle(service, func(stream node.Stream) { _ = stream.Send([]byte(message)) })
	s.poll("the stream gives its message", func() bool {
		stream, err := dialling.Dial(s.t.Context(), far.ID(), service)
		if err != nil {
			return false
		}
		defer func() { _ = stream.Close() }()
		got, _ := stream.Receive(len(message))
		return string(got) == message
	})
}

func TestARemovedPersonReadsNothingNewOnTheBridgesDisk(t *testing.T) {
	t.Parallel()
	var hidden secrets
	bridge := newSite(t, "bridge").start(bridgeOptions...)
	ana, eve := newSite(t, "ana").start("--no-listen"), newSite(t, "eve").start("--no-listen")
	ana.foundsWithBridge(bridge)
	eve.do("join", ana.ticket())
	oldBlob := ana.sendsFile("old-file", "an old file")
	eve.hears("old-file")
	eve.stop() // so that her node never hears of the removal from the others

	ana.do("member", "remove", "eve")
	channel := hidden.new("channel")
	ana.do("channel", "set", channel, "--mode", "live")
	ana.do("send", hidden.new("text"))
	ana.do("send", "--channel", channel, hidden.new("live text"))
	newBlob := ana.sendsFile(hidden.new("file name"), hidden.new("content"))
	bridge.keepsFiles(2)
	ana.stop()
	bridge.do("export", "-o", "export")
	bridge.stop()
	disk, home := filepath.Join(bridge.dir, bridge.name), filepath.Join(eve.dir, eve.name)

	// She gives her own node every event and blob of the bridge's.
	check(t, os.RemoveAll(filepath.Join(home, "store", "blobs")))
	check(t, os.CopyFS(filepath.Join(home, "store", "blobs"), os.DirFS(filepath.Join(disk, "store", "blobs"))))
	eve.start("--no-listen", "--metrics", "127.0.0.1:0", "--console", "127.0.0.1:0").do("import", filepath.Join(bridge.dir, "export"))
	eve.fetches(oldBlob, "an old file")
	eve.exits(1, "fetch", newBlob, "-o", "-")
	eve.knowsNoneOf(hidden)
	eve.stop()

	// She runs the bridge's store under her own key.
	check(t, os.RemoveAll(filepath.Join(home, "store")))
	check(t, os.Rename(filepath.Join(disk, "store"), filepath.Join(home, "store")))
	eve.start("--no-listen", "--metrics", "127.0.0.1:0", "--console", "127.0.0.1:0")
	eve.exits(1, "fetch", newBlob, "-o", "-")
	eve.knowsNoneOf(hidden)
}
