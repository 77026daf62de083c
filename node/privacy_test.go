package node_test

import (
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/media"
	"idrelay/node"
)

func servesPrivacy(c *node.Config) { c.ServePrivacyRelay = true }

func behind(relay *member) func(*node.Config) {
	return func(c *node.Config) { c.PrivacyRelay = relay.Status().Addrs[0] }
}

func TestAPrivateMemberTalksOnlyToItsRelay(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		ticket := founder.ticket(2)
		relay := w.add("relay", servesPrivacy).join(ticket)
		private := w.add("private", behind(relay))
		var strays atomic.Int64
		ip, relayIP := private.ip, relay.ip
		w.net.Route(func(from, to netip.Addr) bool {
			if from == ip && to != relayIP || to == ip && from != relayIP {
				strays.Add(1)
			}
			return true
		})
		private.join(ticket)
		founder.gets(time.Second, private.say("hello"))
		w.pass(time.Second)

		v, s := private.watch(nil), founder.openSession(node.SessionOptions{})
		sent := w.write(s, numbered(0, 10)...)
		w.close(s)
		v.ends(time.Second, true)
		same(w, "frames", v.frames(), sent...)
		id := founder.sendFile(noise(1<<20), node.Message{})
		w.converge(time.Second, w.members...)
		private.fetches(id, noise(1<<20))
		callers := []*caller{founder.joinCall(node.AllTracks), private.joinCall(node.AllTracks)}
		w.pass(time.Second)
		if w.expectPaths(callers, media.Hairpin); !w.allHearAll(callers, 1472) {
			w.Fatal("nothing is heard through the hairpin")
		}

		// Its tickets name only the relay.
		w.check(founder.g.Promote(w.Context(), private.ID()))
		w.converge(time.Second, w.members...)
		w.add("guest").join(private.ticket(1))

		// The mode is remembered, and fails closed.
		relay.stop()
		private.stop()
		private.config.PrivacyRelay = ""
		private.start()
		w.pass(10 * time.Minute)
		if status := private.Status(); private.links() > 0 || len(status.Addrs) > 0 || !private.warns("offline") || private.Doctor()[4].OK {
			w.Fatalf("%+v", status)
		}
		relay.start()
		founder.gets(time.Minute, private.say("back"))

		for _, m := range []*member{founder, relay} {
			if files := m.holding("\x04" + string(ip.AsSlice()) + "\x91\x02"); len(files) > 0 || strings.Contains(fmt.Sprint(m.Status()), ip.String()) {
				w.Fatalf("%s holds the address: %v", m.name, files)
			}
		}
		if n := strays.Load(); n > 0 || !founder.pathTo(private).Private {
			w.Fatalf("%d packets passed the relay by", n)
		}
		private.stop()
		private.config.PrivacyRelay = node.PrivacyOff
		private.start()
		w.within(time.Minute, "it is public again", func() bool { return private.pathTo(founder).Path == node.Direct })
	})
}

func TestAPrivacyRelayMustAgreeAndBeInTheGroup(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		ticket := founder.ticket(5)
		for words, relay := range map[string]*member{
			"[Config.ServePrivacyRelay]": w.add("unwilling").join(ticket),
			"not in that group":          w.add("outside", servesPrivacy),
		} {
			private := w.add("behind "+relay.name, behind(relay))
			_, err := private.Join(w.Context(), ticket, nil)
			w.refused(err, words)
		}
		if members := founder.g.Members(); len(members) != 2 {
			w.Fatalf("members: %v", members)
		}
	})
}

func TestDoctorFindsAWrongClock(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		wrong := w.add("wrong", skewed(time.Hour)).join(team[0].ticket(1))
		w.shape(nil, w.members...)
		for _, m := range w.members {
			for _, c := range m.Doctor() {
				if fails := m == wrong && c.Name == "clock"; c.OK == fails || fails && (!strings.Contains(c.Detail, "1h0m0s ahead") || c.Remedy == "") {
					w.Errorf("%s: %+v", m.name, c)
				}
			}
		}
	})
}
