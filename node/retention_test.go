package node_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/eventstore"
	"idrelay/node"
)

func (m *member) sayFor(text string, lifetime time.Duration) node.ID {
	m.w.Helper()
	receipt, err := m.g.Publish(m.w.Context(), node.Message{Payload: []byte(text), Expires: time.Now().Add(lifetime)})
	m.w.check(err)
	return receipt.ID
}

func (m *member) compact() node.Compaction {
	m.w.Helper()
	c, err := m.Compact(m.w.Context())
	m.w.check(err)
	return c
}

// sleepOver stops nodes while much time passes, which then costs nothing to simulate.
func (w *world) sleepOver(d time.Duration, members ...*member) {
	for _, m := range members {
		m.stop()
	}
	w.pass(d)
	for _, m := range members {
		m.start()
	}
}

func TestAfterCompactionAnExpiredTextIsInNoFile(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		for i := range 50 {
			m.sayFor(fmt.Sprint("fleeting ", i, strings.Repeat(".", 40_000)), 10*time.Second)
			m.sayFor(fmt.Sprint("lasting ", i), time.Hour)
		}
		m.sendFile([]byte("a fleeting file"), node.Message{Expires: time.Now().Add(10 * time.Second)})
		kept := m.sendFile([]byte("a durable file"), node.Message{})
		before, digest := m.Status().Storage, m.g.Status().Digest
		if c := m.compact(); c != (node.Compaction{}) || len(m.holding("fleeting")) != 2 {
			w.Fatalf("too early: %+v", c)
		}
		w.pass(10 * time.Second)
		c, after := m.compact(), m.Status().Storage
		if files := m.holding("fleeting"); len(files) > 0 || c.PayloadsRemoved != 51 || c.BlobsRemoved != 1 || after.Expiring > before.Expiring/4 {
			w.Fatalf("%+v; from %+v to %+v; still in %v", c, before, after, files)
		}
		entries := m.read(node.Query{})
		if !entries[0].Compacted || string(entries[99].Payload) != "lasting 49" || m.g.Status().Digest != digest || m.compact() != (node.Compaction{}) {
			w.Fatalf("%+v, %+v", entries[0], entries[99])
		}
		m.fetches(kept, []byte("a durable file"))
		m.verifies()

		w.pass(2 * time.Hour) // with nobody asking
		if files := m.holding("lasting"); len(files) > 0 {
			w.Fatalf("still in %v", files)
		}
	})
}

func TestSyncNeverBringsAnExpiredPayloadBackButFillsAMissingOne(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		behind := w.add("behind", skewed(-time.Hour)).join(founder.ticket(1))
		ahead := w.add("ahead", skewed(time.Hour)).join(founder.ticket(1))
		founder.sayFor("fleeting", time.Second)
		lasting := founder.sayFor("lasting", 30*time.Minute)
		w.converge(5*time.Second, w.members...)
		w.pass(time.Second)
		ticket := founder.ticket(1)
		founder.compact()

		// The newcomer's only source has already let both go.
		newcomer := w.add("newcomer")
		w.route([][2]*member{{newcomer, ahead}})
		if !newcomer.join(ticket).gets(0, lasting).Compacted {
			w.Fatal("the payload came from nowhere")
		}
		w.route(nil)
		w.within(3*time.Minute, "the payload is filled in", func() bool { return !newcomer.gets(0, lasting).Compacted })
		w.shape(nil, w.members...)
		w.pass(time.Minute)
		same(w, "a peer that has not compacted", behind.texts(), "fleeting", "lasting")
		if files := append(founder.holding("fleeting"), newcomer.holding("fleeting")...); len(files) > 0 {
			w.Fatalf("it is back in %v", files)
		}
		newcomer.verifies()
	})
}

func TestALiveChannelReadsLikeADurableOne(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("writer", "bridge", "away")
		writer, bridge, away := line[0], line[1], line[2]
		away.stop()
		writer.say("durable")
		w.refused(bridge.g.SetChannel(w.Context(), node.Channel{Mode: node.Live}), "only the founder and admins")
		w.check(writer.g.SetChannel(w.Context(), node.Channel{Mode: node.Live}))
		v, seen, before := bridge.watch(nil), bridge.follow(node.Query{}), writer.g.Status().Events

		pending, err := writer.g.Submit(w.Context(), node.Message{Payload: []byte("at once")})
		w.check(err)
		w.pass(atOnce)
		same(w, "watched", v.frames(), "at once")
		receipt, err := pending.Wait(w.Context())
		w.check(err)
		same(w, "on return", writer.texts(), "durable", "at once")
		want := append([]string{"durable", "at once"}, writer.burst("m", 600)...)
		if added := writer.g.Status().Events - before; added != 1+1+3 {
			w.Fatalf("%d events for 601 messages", added)
		}
		_, err = writer.g.Publish(w.Context(), node.Message{Kind: "money.transfer", Payload: []byte("signed by itself")})
		w.check(err)
		w.pass(time.Second)
		same(w, "followed", slices.Sorted(slices.Values(textsOf(seen()))), slices.Sorted(slices.Values(append(want, "signed by itself")))...)

		writer.stop()
		away.start()
		w.within(5*time.Second, "history comes from the audit blobs", func() bool { return len(away.texts()) == len(want)+1 })
		entries := away.read(node.Query{Kind: "chat."})
		same(w, "history", textsOf(entries), want...)
		same(w, "resumed", textsOf(away.read(node.Query{After: entries[300].Cursor, Kind: "chat."})), want[301:]...)
		if found := away.gets(0, receipt.ID); found.Author != bridge.pathTo(writer).ID || found.Kind != node.DefaultKind {
			w.Fatalf("%+v", found)
		}

		w.sleepOver(91*24*time.Hour, bridge, away)
		if c := away.compact(); c.BlobsRemoved < 4 || len(away.holding("at once")) > 0 {
			w.Fatalf("%+v", c)
		}
		entries = slices.DeleteFunc(away.read(node.Query{}), func(e node.Entry) bool { return e.Compacted })
		same(w, "kept", textsOf(entries), "durable", "signed by itself")
		away.verifies()
	})
}

func TestReplayChecksAnAuditedSession(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("writer", "bridge", "reader")
		writer, reader := line[0], line[2]
		plain, audited := writer.openSession(node.SessionOptions{}), writer.openSession(node.SessionOptions{Audit: true})
		sent := w.write(audited, numbered(0, 600)...)
		w.close(audited)
		w.pass(5 * time.Second)
		writer.stop()
		replay := func(id node.ID) *viewing {
			v := &viewing{w: w}
			for u, err := range reader.g.Replay(w.Context(), id.Short()) {
				v.take(u, err)
			}
			return v
		}
		w.refused(replay(plain.ID()).err(), "[SessionOptions.Audit]")
		v := replay(audited.ID())
		same(w, "replayed", v.frames(), sent...)
		if v.ends(0, true); v.verified() != 3 || len(reader.texts()) > 0 {
			w.Fatalf("%d verified", v.verified())
		}

		first := reader.read(node.Query{Kind: "session.checkpoint"})[0].Files[0].Blob
		w.flipBit(reader.blobPath(first), 100)
		v = replay(audited.ID())
		same(w, "with a damaged blob", v.frames(), sent[256:]...)
		if len(v.of(node.UpdateGap)) != 1 || !reader.warns("[Node.Verify with Repair]") {
			w.Fatalf("gaps: %v", v.of(node.UpdateGap))
		}
	})
}

func TestCompactionKeepsABlobThatAWaitingEventNeeds(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		m, other := team[0], team[1]
		w.isolate(team...)
		id := m.sendFile([]byte("shared"), node.Message{Expires: time.Now().Add(time.Second)})
		other.say("withheld")
		other.sendFile([]byte("shared"), node.Message{})
		entries := other.read(node.Query{})
		carry := func(entry node.Entry) {
			stored, err := other.g.Mesh().Log().View().Get(entry.Position)
			w.check(err)
			w.check(m.g.Mesh().Log().Take(w.Context(), &eventstore.Source{}, stored.Event))
		}
		carry(entries[1])
		w.pass(time.Second)
		if c := m.compact(); c.BlobsRemoved != 0 || m.g.Status().Waiting != 1 {
			w.Fatalf("%+v", c)
		}
		carry(entries[0])
		m.compact()
		m.fetches(id, []byte("shared"))
	})
}

func TestAFileOnALiveChannelIsKeptNoLongerThanItsMessages(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		earlier := m.sendFile([]byte("from before"), node.Message{})
		w.check(m.g.SetChannel(w.Context(), node.Channel{Mode: node.Live, KeepMs: 1000}))
		m.sendFile([]byte("fleeting content"), node.Message{Payload: []byte("fleeting name")})
		contract := m.sendFile([]byte("a contract"), node.Message{Kind: "document.pdf"})
		w.pass(time.Second)
		if m.compact(); len(m.holding("fleeting")) > 0 {
			w.Fatalf("still in %v", m.holding("fleeting"))
		}
		m.fetches(earlier, []byte("from before"))
		m.fetches(contract, []byte("a contract"))
	})
}

func TestADamagedFileDoesNotHoldUpCompaction(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		id := m.sendFile([]byte("the only copy"), node.Message{Expires: time.Now().Add(time.Second)})
		w.flipBit(m.blobPath(id), 0)
		if report, err := m.g.Verify(w.Context(), node.VerifyOptions{}); err != nil || report.OK || !m.warns("damaged") {
			w.Fatalf("%+v, %v", report, err)
		}
		w.pass(time.Second)
		if c := m.compact(); c.BlobsRemoved != 1 {
			w.Fatalf("%+v", c)
		}
		if m.verifies(); m.warns("damaged") {
			w.Fatal("it still warns")
		}
	})
}

func TestCompactionRemovesAPayloadWhoseCommitWasCutOff(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		m.sayFor("lasting", 24*time.Hour)
		m.stop()
		// A payload is synced to its file before the commit that points to it.
		path := m.holding("lasting")[0]
		data, err := os.ReadFile(path)
		w.check(err)
		w.check(os.WriteFile(path, append(data, "fleeting"...), 0o600))
		m.start()
		if m.compact(); len(m.holding("fleeting")) > 0 {
			w.Fatalf("still in %v", m.holding("fleeting"))
		}
		same(w, "kept", m.texts(), "lasting")
	})
}
