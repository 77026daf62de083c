package main

import (
	"fmt"
	"strings"
	"testing"

	"idrelay/node"
)

// shareEverything tries each kind of traffic between the builds: with a bridge of one,
// through it, and through it between two nodes of the other.
func shareEverything(t *testing.T, one, other func(*testing.T, string) *site) {
	t.Parallel()
	bridge, ana := one(t, "bridge").start(), one(t, "ana").start("--no-listen")
	ben, cy := other(t, "ben").start("--no-listen"), other(t, "cy").start("--no-listen")
	bridge.founds(ana, ben)
	bridge.do("member", "promote", "ben")
	ben.poll("ben is an admin", func() bool { return ben.status().Groups[0].Role == "admin" })
	cy.do("join", ben.ticket())
	bridge.do("group", "set", "checkpoint-interval", "50ms")
	bridge.do("channel", "set", "chatter", "--mode", "live")

	for _, pair := range [][2]*site{{bridge, ben}, {ana, ben}, {ben, cy}} {
		for _, ends := range [][2]*site{pair, {pair[1], pair[0]}} {
			from, to := ends[0], ends[1]
			if pair[0] == bridge {
				from.reaches(to, node.Direct)
			} else {
				from.reaches(to, node.Bridged)
			}
			from.tells(to)
			from.streamsTo(to)
			from.sendsFileTo(to)
			from.poll("the channel is live", func() bool { return strings.Contains(from.do("channel", "list"), "chatter") })
			text := fmt.Sprintf("live from %s to %s", from.name, to.name)
			from.do("send", "--channel", "chatter", text)
			to.hears(text)
		}
	}
	bridge.calls(ben, "direct")
	ana.calls(ben, "forwarder")
	ben.calls(cy, "forwarder")

	// What was written on either side of an absence arrives by sync.
	ben.stop()
	ana.do("send", "while ben was away")
	bridge.hears("while ben was away")
	bridge.stop()
	ben.start("--no-listen").do("send", "while the bridge was away")
	bridge.start()
	ben.hears("while ben was away")
	ana.hears("while the bridge was away")
	for _, s := range []*site{ana, ben, cy} {
		s.poll("it has the bridge's digest", func() bool { return s.status().Groups[0].Digest == bridge.status().Groups[0].Digest })
		s.do("verify")
	}
}
