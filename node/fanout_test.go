package node_test

import (
	"fmt"
	"testing"
	"time"

	"idrelay/node"
)

// atOnce is a few network delays: too soon for sync, which waits to be told of a digest.
const atOnce = 100 * time.Millisecond

func TestLeavesJoinAndTalkThroughABridge(t *testing.T) {
	simulate(t, func(w *world) {
		inviter, bridge := w.found("inviter"), w.add("bridge")
		leaves := []*member{w.add("b"), w.add("c"), w.add("d")}
		star := [][2]*member{{inviter, bridge}, {leaves[0], bridge}, {leaves[1], bridge}, {leaves[2], bridge}}
		w.route(star)
		bridge.join(inviter.ticket(1))
		w.pass(time.Second)
		ticket := inviter.ticket(3)
		inviter.stop()
		for _, leaf := range leaves {
			leaf.join(ticket)
		}
		inviter.start()
		w.shape(star, w.members...)
		w.converge(5*time.Second, w.members...)

		id := leaves[0].say("over the bridge")
		for _, leaf := range []*member{inviter, leaves[1], leaves[2]} {
			entry := leaf.gets(atOnce, id)
			hops := entry.Hops()
			if entry.Via != node.ViaGossip || len(hops) != 1 || !hops[0].Verified || hops[0].Relay != bridge.ID() || hops[0].Prev != leaves[0].ID() {
				w.Fatalf("%s got it by %s with hops %+v", leaf.name, entry.Via, hops)
			}
			same(w, "route", leaf.pathTo(leaves[0]).Via, bridge.ID())
		}
		if entry := bridge.gets(0, id); len(entry.Hops()) != 0 {
			w.Fatalf("the bridge saw hops %+v", entry.Hops())
		}
	})
}

func TestABridgeServesThirtyLeavesByGossip(t *testing.T) {
	simulate(t, func(w *world) {
		ticket := w.found("bridge").ticket(30)
		for i := range 30 {
			w.add(fmt.Sprint("leaf", i), noListen).join(ticket)
		}
		w.converge(10*time.Second, w.members...)
		for _, leaf := range w.members[1:] {
			go leaf.say("from " + leaf.name)
		}
		w.pass(atOnce)
		for _, m := range w.members {
			entries := m.read(node.Query{})
			if len(entries) != 30 {
				w.Fatalf("%s has %d of 30 messages", m.name, len(entries))
			}
			for _, e := range entries {
				if e.Via == node.ViaSync {
					w.Fatalf("%s got %q by sync", m.name, e.Payload)
				}
			}
		}
	})
}

func TestSyncReachesPastTheHopCap(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("n0", "n1", "n2", "n3", "n4", "n5", "n6")
		id := line[0].say("down the line")
		if last := line[6].gets(time.Second, id); last.Via != node.ViaSync {
			w.Fatalf("the last got it by %s", last.Via)
		}
		for i, m := range line[1:6] {
			entry := m.gets(0, id)
			if entry.Via != node.ViaGossip || len(entry.Hops()) != i {
				w.Fatalf("%s got it by %s with %d hops, want gossip with %d", m.name, entry.Via, len(entry.Hops()), i)
			}
			for j, hop := range entry.Hops() {
				if !hop.Verified || hop.Relay != line[j+1].ID() || hop.Prev != line[j].ID() {
					w.Fatalf("%s: hop %d is %+v", m.name, j, hop)
				}
			}
		}

		w.check(line[0].g.Set(w.Context(), node.MaxHops, 5))
		w.converge(5*time.Second, line...)
		if last := line[6].gets(atOnce, line[0].say("further")); len(last.Hops()) != 5 {
			w.Fatalf("with max-hops 5 the last saw %d hops", len(last.Hops()))
		}
	})
}

func TestNeighboursOfTheSenderForwardNothing(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b", "c", "d")
		before := team[2].Drops()["gossip_duplicate"]
		team[2].gets(atOnce, team[0].say("once is enough"))
		w.pass(atOnce)
		if copies := team[2].Drops()["gossip_duplicate"] - before; copies != 0 {
			w.Fatalf("got %d spare copies", copies)
		}
	})
}

func TestABurstArrivesWholeOnceAndInOrder(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("a", "bridge", "b")
		seen := line[2].follow(node.Query{})
		sent := line[0].burst("m", 5000)
		sent = append(sent, "twice", "twice")
		line[0].say("twice")
		line[0].say("twice")
		w.converge(time.Minute, line...)
		same(w, "followed", textsOf(seen()), sent...)
	})
}

func TestAReplyNeverPrecedesWhatItAnswers(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b", "late")
		a, b, late := team[0], team[1], team[2]
		late.stop()
		var want []string
		for i := range 20 {
			speaker, listener := team[i%2], team[1-i%2]
			want = append(want, fmt.Sprint("turn ", i))
			listener.gets(atOnce, speaker.say(want[i]))
		}
		late.start()
		w.converge(5*time.Second, a, b, late)
		same(w, "history", late.texts(), want...)
	})
}

func TestASenderWhoseClockIsADayWrongIsHeard(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		ahead := w.add("ahead", skewed(24*time.Hour)).join(founder.ticket(1))
		behind := w.add("behind", skewed(-24*time.Hour)).join(founder.ticket(1))
		w.shape(nil, w.members...)
		behind.gets(atOnce, ahead.say("from tomorrow"))
		behind.say("from yesterday")
		w.converge(time.Second, w.members...)
		same(w, "history", founder.texts(), "from tomorrow", "from yesterday")

		// Its next note is dated before its last, and must still be believed.
		ahead.stop()
		skewed(0)(&ahead.config)
		ahead.start()
		w.shape([][2]*member{{ahead, founder}, {founder, behind}}, w.members...)
		same(w, "route", behind.pathTo(ahead).Via, founder.ID())
	})
}
