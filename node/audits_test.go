package node_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/node"
)

// goesLive makes the default channel live, with a checkpoint for each message.
func (m *member) goesLive(keep time.Duration) {
	m.w.Helper()
	m.w.check(m.g.Set(m.w.Context(), node.CheckpointFrames, 1))
	m.w.check(m.g.SetChannel(m.w.Context(), node.Channel{Mode: node.Live, KeepMs: keep.Milliseconds()}))
}

func (m *member) readable() []string {
	return slices.DeleteFunc(m.texts(), func(text string) bool { return text == "" })
}

func TestALiveChannelCatchesUpInFewRoundTripsAndShowsItsBacklog(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "away")
		writer, away := team[0], team[1]
		writer.goesLive(0)
		away.stop()
		want := writer.burst("missed ", 400)
		const roundTrip = 105 * time.Millisecond
		w.net.Degrade(roundTrip/2, 0)
		away.start()
		w.converge(time.Minute, team...)
		w.within(8*roundTrip, "all the messages, with the rest counted until then", func() bool {
			behind, have := away.g.Status().Behind, len(away.texts())
			if have < len(want) && behind == 0 {
				w.Fatalf("it has %d of them, and is not behind", have)
			}
			return have == len(want) && behind == 0
		})
		same(w, "messages", away.texts(), want...)
	})
}

func TestTheAuditQuotaKeepsTheNewestAndWarns(t *testing.T) {
	simulate(t, func(w *world) {
		quota := func(c *node.Config) { c.SetAuditQuota(16 << 10) }
		bot := w.found("bot", quota)
		reader := w.add("reader", quota).join(bot.ticket(1))
		bot.goesLive(0)
		var sent []string
		post := func(n int) {
			for range n {
				sent = append(sent, fmt.Sprintf("reading %d: %s", len(sent), strings.Repeat("9", 20)))
				bot.say(sent[len(sent)-1])
			}
			w.within(time.Minute, "the last message", func() bool { return slices.Contains(reader.texts(), sent[len(sent)-1]) })
		}
		post(100)
		if same(w, "within the quota", reader.readable(), sent...); reader.warns("quota") {
			w.Fatal("small messages are charged more than they take")
		}

		post(300)
		newcomer := w.add("newcomer", quota).join(bot.ticket(1))
		for _, m := range []*member{reader, newcomer} {
			kept := m.readable()
			if same(w, m.name+"'s newest", kept, sent[len(sent)-len(kept):]...); len(kept) < 100 || len(kept) > 200 {
				w.Fatalf("%s keeps %d", m.name, len(kept))
			}
		}
		reader.stop()
		reader.start()
		w.pass(2 * time.Minute)
		for _, m := range []*member{bot, reader, newcomer} {
			if !m.warns(`"bot" are at or near their quota`) {
				w.Fatalf("%s warns of %q", m.name, m.Status().Warnings)
			}
		}
		same(w, "the writer's own", bot.readable(), sent...)
	})
}

func TestWhatAFastClockLetGoComesBack(t *testing.T) {
	for _, c := range []struct {
		name                   string
		fastOnArrival, restart bool
	}{{"passed over on arrival", true, false}, {"and restarted", true, true}, {"compacted", false, false}} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, func(w *world) {
				line := w.line("writer", "bridge", "far")
				writer, bridge := line[0], line[1]
				var ahead atomic.Int64
				bridge.stop()
				bridge.config.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
				bridge.start()
				writer.goesLive(time.Hour)
				if c.fastOnArrival {
					ahead.Store(int64(2 * time.Hour))
				}
				line[2].stop()
				_, err := writer.g.Publish(w.Context(), node.Message{Payload: []byte("door code"), Expires: time.Now().Add(time.Hour)})
				w.check(err)
				writer.say("a live message")
				w.converge(time.Minute, writer, bridge)
				w.pass(5 * time.Second)
				ahead.Store(int64(2 * time.Hour))
				_, err = bridge.Compact(w.Context())
				w.check(err)
				line[2].start()
				w.converge(time.Minute, line...)
				same(w, "under the fast clock", bridge.readable())

				if c.restart {
					bridge.stop()
				}
				if ahead.Store(0); c.restart {
					bridge.start()
				}
				for _, m := range line[1:] {
					w.within(2*time.Minute, m.name+" gets both", func() bool { return len(m.readable()) == 2 })
					same(w, m.name, m.texts(), "door code", "a live message")
				}
			})
		})
	}
}

func TestAtGivesWhatReadGaveAtEveryCursor(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "other")
		founder, other := team[0], team[1]
		w.check(founder.g.SetChannel(w.Context(), node.Channel{Mode: node.Live}))
		founder.burst("live ", 5)
		w.converge(time.Minute, team...)
		entries := founder.read(node.Query{All: true})
		var cursors []uint64
		for _, e := range entries {
			cursors = append(cursors, e.Cursor)
		}
		at, err := founder.g.At(cursors...)
		w.check(err)
		same(w, "payloads", textsOf(at), textsOf(entries)...)
		for i, e := range at {
			if e.ID != entries[i].ID || e.Cursor != cursors[i] {
				w.Fatalf("at %d: got %v at %d", cursors[i], e.ID, e.Cursor)
			}
		}

		w.isolate(team...)
		told := other.follow(node.Query{After: other.g.Cursor(), Kind: "money."})
		_, err = other.g.Publish(w.Context(), node.Message{Kind: "money.paid", Payload: []byte("too late")})
		w.check(err)
		w.check(founder.g.Remove(w.Context(), other.ID()))
		var history strings.Builder
		_, err = founder.g.Export(w.Context(), &history)
		w.check(err)
		_, _, err = other.Import(w.Context(), strings.NewReader(history.String()))
		w.check(err)
		same(w, "told", textsOf(told()), "too late", "-too late")
		at, err = other.g.At(told()[1].Cursor)
		w.check(err)
		same(w, "the retraction", textsOf(at), "-too late")
	})
}
