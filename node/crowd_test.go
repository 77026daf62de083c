package node_test

import (
	"flag"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

var crowd = flag.Int("members", 24, "how many members TestALargeGroup has")

// gather returns the founder of a group that has settled.
func (w *world) gather(size int) *member {
	founder := w.found("m0")
	ticket := founder.ticket(size)
	for i := 1; i < size; i++ {
		w.add(fmt.Sprint("m", i)).join(ticket)
	}
	w.converge(time.Minute, w.members...)
	w.pass(30 * time.Second)
	return founder
}

func TestALargeGroup(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.gather(*crowd)
		founder.vanish()
		rest, most := w.members[1:], 0
		for _, m := range rest {
			most = max(most, m.links())
		}
		if most > 16 || founder.links() > 16 {
			w.Fatalf("one has %d links, and the founder %d", most, founder.links())
		}
		for _, m := range rest[:20] {
			m.say("from " + m.name)
		}
		w.converge(5*time.Second, rest...)
		if n := len(rest[len(rest)-1].texts()); n != 20 {
			w.Fatalf("%d messages", n)
		}
	})
}

func TestNotEveryoneDialsAMemberThatJoinsOrReturns(t *testing.T) {
	simulate(t, func(w *world) {
		ticket, logged := w.gather(24).ticket(1), new(logLines)
		expectFewLinks := func(when string) {
			w.pass(30 * time.Second)
			if made := strings.Count(strings.Join(logged.cut(0), ""), "msg=linked"); made < 6 || made > 12 {
				w.Fatalf("%d links were made to a member that had %s", made, when)
			}
		}
		late := w.add("late", func(c *node.Config) { c.Logger = slog.New(slog.NewTextHandler(logged, nil)) }).join(ticket)
		expectFewLinks("joined")
		late.stop()
		w.pass(time.Minute)
		late.moveTo(netip.MustParseAddr("10.9.9.9"))
		late.start()
		expectFewLinks("returned")
	})
}

func TestMembersThatAreOffDoNotKeepAPartitionFromHealing(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bob", "cat")
		ann, bob, cat := team[0], team[1], team[2]
		ticket := ann.ticket(30)
		for i := range 30 {
			m := w.add(fmt.Sprint("m", i)).join(ticket)
			w.pass(time.Second)
			m.stop()
		}
		w.shape([][2]*member{{ann, bob}, {bob, cat}}, team...)
		w.pass(10 * time.Minute)
		w.route([][2]*member{{ann, cat}})
		w.within(45*time.Second, "a new link", func() bool { return ann.pathTo(cat).Path == node.Direct })
	})
}
