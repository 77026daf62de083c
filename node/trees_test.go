package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

// spareCopies returns how many copies beyond their first some members are sent during something.
func (w *world) spareCopies(members []*member, during func()) (copies int) {
	count := func() (n int) {
		for _, m := range members {
			n += int(m.Drops()["gossip_duplicate"])
		}
		return n
	}
	before := count()
	during()
	w.pass(atOnce)
	return count() - before
}

func TestEachMemberIsSentOneCopyOfAMessageAndActsFlood(t *testing.T) {
	simulate(t, func(w *world) {
		ring := w.team("m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7")
		var links [][2]*member
		for i, m := range ring {
			links = append(links, [2]*member{m, ring[(i+1)%len(ring)]}, [2]*member{m, ring[(i+2)%len(ring)]})
		}
		w.shape(links, ring...)
		if copies := w.spareCopies(ring, func() {
			var ids []node.ID
			for _, m := range ring {
				ids = append(ids, m.say("from "+m.name))
				w.pass(atOnce)
			}
			for _, m := range ring {
				if i := slices.IndexFunc(ids, func(id node.ID) bool { return m.gets(0, id).Via == node.ViaSync }); i >= 0 {
					w.Fatalf("%s got the message of m%d by sync", m.name, i)
				}
			}
		}); copies != 0 {
			w.Fatalf("%d spare copies", copies)
		}
		if copies := w.spareCopies(ring, func() { ring[0].ticket(1) }); copies < len(ring) {
			w.Fatalf("only %d spare copies of an act", copies)
		}
	})
}

func TestARelayThatHasDiedDelaysOneMessageAndTheExtraCopiesDecay(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("author", "left", "right", "far", "farther")
		author, far, farther := team[0], team[3], team[4]
		links := [][2]*member{{author, team[1]}, {author, team[2]}, {team[1], far}, {team[2], far}, {far, farther}}
		w.shape(links, team...)
		relay := team[1]
		if far.gets(atOnce, author.say("before")).Hops()[0].Relay != relay.ID() {
			relay = team[2]
		}
		w.pass(time.Second)

		// For a few seconds of silence, its links stay in everybody's notes.
		w.route(slices.DeleteFunc(slices.Clone(links), func(l [2]*member) bool { return l[0] == relay || l[1] == relay }))
		const digestWait = 300 * time.Millisecond
		if entry := farther.gets(digestWait+atOnce, author.say("delayed")); entry.Via != node.ViaSync {
			w.Fatalf("it came by %s", entry.Via)
		}
		for i := range 5 {
			if entry := farther.gets(atOnce, author.say(fmt.Sprint("round it ", i))); entry.Via != node.ViaGossip {
				w.Fatalf("message %d came by %s", i, entry.Via)
			}
		}

		w.shape(links, team...)
		w.pass(10 * time.Second)
		spare := func() int { return w.spareCopies([]*member{far}, func() { author.say("after") }) }
		if copies := spare(); copies != 1 || far.Drops()["gossip_missed"] != 1 {
			w.Fatalf("%d spare copies; drops %v", copies, far.Drops())
		}
		if w.pass(time.Minute); spare() != 0 {
			w.Fatal("the extra copy is still sent")
		}
	})
}
