package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/media"
	"idrelay/node"
)

// star returns a bridge, and readers of an encrypted group who reach only that.
func (w *world) star(names ...string) (bridge *member, readers []*member) {
	w.Helper()
	readers = []*member{w.foundEncrypted(names[0])}
	bridge = readers[0].addBridge("bridge", servesPrivacy)
	ticket, links := readers[0].ticket(len(names)), [][2]*member{{readers[0], bridge}}
	for _, name := range names[1:] {
		m := w.add(name).join(ticket)
		w.within(time.Minute, name+" is welcomed", m.g.MayRead)
		readers, links = append(readers, m), append(links, [2]*member{m, bridge})
	}
	w.shape(links, append(slices.Clone(readers), bridge)...)
	return bridge, readers
}

func TestALiveChannelPassesBetweenTwoWhoAreNeverOnlineTogether(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		live := node.Channel{Name: "boiler-room", Mode: node.Live, KeepMs: time.Hour.Milliseconds()}
		w.check(ann.g.SetChannel(w.Context(), live))
		post := func(m *member, text string) {
			_, err := m.g.Publish(w.Context(), node.Message{Channel: live.Name, Kind: "gauge.pressure", Payload: []byte(text)})
			w.check(err)
		}
		post(ann, "first reading")
		post(ann, "second reading")
		ticket := ann.ticket(1)
		w.converge(time.Minute, ann, bridge)
		ann.stop()

		bob := w.add("bob").join(ticket) // he fetches the blobs, and cannot open them yet
		w.pass(5 * time.Second)
		same(w, "the channels that bob knows", bob.g.Channels()[1:])
		bob.stop()
		ann.start()
		w.pass(10 * time.Second)
		post(ann, "third reading")
		ann.stop() // at once

		bob.start()
		bob.reads("first reading", "second reading", "third reading")
		same(w, "the channels that bob knows", bob.g.Channels()[1:], live)
		same(w, "the channels that the bridge knows", bridge.g.Channels()[1:])
		post(bob, "bob's reading")
		same(w, "in the common order", textsOf(bob.read(node.Query{Order: node.CommonOrder, Last: 3})), "second reading", "third reading", "bob's reading")
		bob.stop()
		ann.start()
		ann.reads("first reading", "second reading", "third reading", "bob's reading")
		if e := ann.read(node.Query{Last: 1})[0]; e.Kind != "gauge.pressure" || e.Expires.IsZero() {
			w.Fatalf("%+v", e)
		}

		if bridge.verifies(); len(w.filesIn(bridge.blobDir())) == 0 {
			w.Fatal("the bridge has no blob")
		}
		bridge.stop()
		bridge.holdsNone("boiler-room", "gauge.pressure", " reading", "session.")
		bridge.start()
		w.pass(2*time.Hour + 5*time.Minute)
		same(w, "the bridge's blobs once they have expired", w.filesIn(bridge.blobDir()))
	})
}

func TestABridgeKeepsTheNewestAuditBlobsWithinTheQuota(t *testing.T) {
	simulate(t, func(w *world) {
		bot := w.foundEncrypted("bot")
		bridge := bot.addBridge("bridge", func(c *node.Config) { c.SetAuditQuota(8 << 10) })
		reader := w.add("reader").join(bot.ticket(1))
		w.within(time.Minute, "a welcome", reader.g.MayRead)
		reader.stop()
		bot.goesLive(0)
		sent := numbered(0, 150)
		for _, text := range sent {
			bot.say(text)
			w.pass(10 * time.Millisecond)
		}
		w.pass(time.Second)
		bot.stop()
		reader.start()
		w.converge(time.Minute, reader, bridge)
		w.pass(10 * time.Second)
		kept := reader.readable()
		if same(w, "the newest", kept, sent[len(sent)-len(kept):]...); len(kept) < 30 || len(kept) > 100 {
			w.Fatalf("%d came", len(kept))
		}
		bridge.verifies()
	})
}

func TestTwoAdminsWhoNameAChannelApartMeanTheSameOne(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("ann", "bob", "cat")
		ann, bob, cat := team[0], team[1], team[2]
		w.check(ann.g.Promote(w.Context(), bob.ID()))
		w.converge(time.Minute, ann, bob, cat)
		events := cat.g.Status().Events
		if w.refused(cat.g.SetChannel(w.Context(), node.Channel{Name: "café", Mode: node.Live}), "admins"); cat.g.Status().Events != events {
			w.Fatal("a refused setting wrote something")
		}
		w.isolate(ann, bob, cat, bridge)
		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "caf\u00e9", Mode: node.Live, KeepMs: 9000}))
		w.check(bob.g.SetChannel(w.Context(), node.Channel{Name: "cafe\u0301", Mode: node.Live, KeepMs: 5000}))
		w.route(nil)
		w.converge(time.Minute, ann, bob, cat)
		same(w, "the channels", cat.g.Channels()[1:], node.Channel{Name: "cafe\u0301", Mode: node.Live, KeepMs: 5000})
		w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: "caf\u00e9", Mode: node.Durable}))
		w.converge(time.Minute, ann, bob, cat)
		same(w, "the channels", cat.g.Channels()[1:], node.Channel{Name: "cafe\u0301", Mode: node.Durable})
	})
}

func TestSessionsAndStreamsAreForReadersAndEndAtAnExclusion(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("ann", "bob", "eve")
		ann, bob, eve := team[0], team[1], team[2]
		stays, goes, blind := bob.watch(nil), eve.watch(nil), bridge.watch(nil)
		w.refused(blind.err(), "bridge")
		_, err := bridge.g.OpenSession(w.Context(), node.SessionOptions{})
		w.refused(err, "bridge")

		echo := func(s node.Stream) {
			for message, err := s.Receive(100); err == nil; message, err = s.Receive(100) {
				_ = s.Send(message) // the next Receive fails too
			}
		}
		ann.g.Handle("echo-service", echo)
		bridge.g.Handle("echo-service", echo)
		_, err = ann.g.Dial(w.Context(), bridge.ID(), "echo-service")
		w.refused(err, "only readers")
		_, err = bridge.g.Dial(w.Context(), ann.ID(), "echo-service")
		w.refused(err, "bridge")
		stream, err := eve.g.Dial(w.Context(), ann.ID(), "echo-service")
		w.check(err)
		defer func() { _ = stream.Close() }()
		w.check(stream.Send([]byte("ping")))
		_, err = stream.Receive(100)
		w.check(err)

		s := ann.openSession(node.SessionOptions{Audit: true, MaxFrame: 1 << 20})
		before := w.write(s, "before the removal", strings.Repeat("a large frame ", 10_000))
		w.pass(5 * time.Second)
		w.check(ann.g.Remove(w.Context(), eve.ID()))
		all := slices.Concat(before, w.write(s, "after the removal"))
		w.close(s)
		stays.ends(time.Minute, true)
		same(w, "bob's frames", stays.frames(), all...)
		same(w, "eve's frames", goes.frames(), before...)
		if _, err = stream.Receive(100); err == nil {
			w.Fatal("eve's stream goes on")
		}

		replayed := &viewing{w: w}
		ann.stop()
		for u, err := range bob.g.Replay(w.Context(), s.ID().String()) {
			replayed.take(u, err)
		}
		replayed.ends(0, true)
		same(w, "the replay", replayed.frames(), all...)
		bridge.stop()
		bridge.holdsNone("the removal", "a large frame", "echo-service", "session.")
	})
}

func TestABridgeForwardsACallWhoseNameItNeverLearns(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("a", "b", "c", "d", "e", "f", "g", "eve")
		var callers []*caller
		for _, m := range team { // all at once, so that each begins the call and they must find each other
			callers = append(callers, m.joinCall(node.AllTracks))
		}
		w.within(10*time.Second, "all hear all", func() bool { return w.allHearAll(callers, 100) })
		if w.expectPaths(callers, media.Forwarded); callers[0].call.Status().Forwarder != bridge.ID().String() {
			w.Fatalf("%+v", callers[0].call.Status())
		}
		var offers []string
		bridge.g.Mesh().EachOffer("call/", func(_ node.MemberID, name string, value []byte) { offers = append(offers, name+string(value)) })
		if len(offers) != len(team) || strings.Contains(fmt.Sprint(offers), "standup") || len(bridge.g.Mesh().Offering("call/")) != 1 {
			w.Fatalf("the bridge sees the offers %q", offers)
		}
		if len(bridge.g.Calls()) != 0 || len(team[1].g.Calls()["standup"]) != len(team) {
			w.Fatalf("the bridge lists %v, and a reader %v", bridge.g.Calls(), team[1].g.Calls())
		}
		_, err := bridge.g.JoinCall("standup", node.AllTracks)
		w.refused(err, "bridge")

		eve, rest := callers[7], callers[:7]
		w.check(team[0].g.Remove(w.Context(), eve.ID()))
		eve.hear()
		rest[0].speak(0, "without eve", 100)
		w.converge(time.Minute, team[:7]...)
		w.within(10*time.Second, "the rest hear each other", func() bool { return w.allHearAll(rest, 100) })
		same(w, "what eve hears", eve.hear())

		// A call that begins now is named under a key that eve lacks.
		second, err := team[1].g.JoinCall("second", 0)
		w.check(err)
		defer second.Leave()
		w.within(10*time.Second, "the others list it", func() bool { return len(team[2].g.Calls()) == 2 })
		bridge.g.Mesh().EachOffer("call/", func(member node.MemberID, name string, value []byte) {
			if content, err := eve.g.Mesh().Log().OpenNotice(chain.Circle{}, member, value); strings.Contains(string(content), "second") {
				w.Errorf("eve opens %s: %v", name, err)
			}
		})
	})
}

func TestAPrivateReaderUsesABridgeAsItsRelay(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("ann")
		ann := team[0]
		w.route(nil)
		hidden := w.add("hidden", behind(bridge)).join(ann.ticket(1))
		w.within(time.Minute, "a welcome and a route", func() bool { return hidden.g.MayRead() && ann.pathTo(hidden).Private })
		hidden.say("from hiding")
		ann.reads("from hiding")
		content := noise(300 << 10)
		id := hidden.sendFile(content, node.Message{})
		w.converge(time.Minute, ann, hidden)
		ann.fetches(id, content)
		callers := []*caller{ann.joinCall(node.AllTracks), hidden.joinCall(node.AllTracks)}
		w.within(10*time.Second, "both hear", func() bool { return w.allHearAll(callers, 100) })
		w.expectPaths(callers, media.Hairpin)
		if path := ann.pathTo(hidden); path.Path != node.Bridged {
			w.Fatalf("%+v", path)
		}
	})
}
