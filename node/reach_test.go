package node_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

var sharedGroups = flag.Int("groups", 150, "how many groups two nodes share")

func TestManySharedGroupsAllLinkAfterARestart(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.add("a"), w.add("b")
		for i := range *sharedGroups {
			var err error
			a.g, err = a.Create(w.Context(), fmt.Sprint("group ", i))
			w.check(err)
			b.join(a.ticket(1))
		}
		for _, restarted := range []*member{b, a} {
			other := map[*member]*member{a: b, b: a}[restarted]
			restarted.stop()
			for _, g := range other.Groups() {
				_, err := g.Publish(w.Context(), node.Message{Payload: []byte("while you were out")})
				w.check(err)
			}
			restarted.start()
			w.within(30*time.Second, "every group links and catches up", func() bool {
				return slices.EqualFunc(a.Groups(), b.Groups(), func(x, y *node.Group) bool {
					return x.Peers()[0].Path == node.Direct && x.Status().Digest == y.Status().Digest
				})
			})
		}
	})
}

func TestAFounderWithOnlyItsKeyConnectsAndIsBack(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		bridge := w.add("bridge").join(founder.ticket(1))
		founder.say("before the loss")
		team := founder.g
		var err error
		founder.g, err = founder.Create(w.Context(), "work")
		w.check(err)
		bridge.join(founder.ticket(1))
		founder.stop()

		key, err := os.ReadFile(filepath.Join(founder.config.Home, "key"))
		w.check(err)
		w.check(os.Mkdir(filepath.Join(w.dir, "restored"), 0o700))
		w.check(os.WriteFile(filepath.Join(w.dir, "restored", "key"), key, 0o600))
		restored := w.add("restored", noListen)
		_, _, err = restored.Connect(w.Context(), w.add("stranger").Status().Addrs[0], nil)
		w.refused(err, "has no group that this node is a member of")
		id, groups, err := restored.Connect(w.Context(), bridge.Status().Addrs[0], nil)
		w.check(err)
		if id != bridge.ID() || len(groups) != 2 || groups[0].ID() != team.ID() || groups[0].Status().Role != "founder" {
			w.Fatalf("connected to %v in %d groups", id, len(groups))
		}

		restored.stop()
		restored.start()
		same(w, "history", restored.texts(), "before the loss")
		bridge.g, _ = bridge.Group("team")
		if bridge.gets(time.Minute, restored.say("back")); restored.g.Status().Forks > 0 {
			w.Fatal("it forked")
		}
	})
}

func TestAnInviterWithNoAddressDialsTheJoiner(t *testing.T) {
	simulate(t, func(w *world) {
		founder, bridge := w.found("founder", noListen), w.add("bridge")
		_, err := founder.g.Invite(w.Context(), node.InviteOptions{})
		w.refused(err, "no member has an address", "[InviteOptions.Dial]")
		invite, err := founder.g.Invite(w.Context(), node.InviteOptions{Dial: bridge.Status().Addrs[0]})
		w.check(err)
		w.pass(5 * time.Minute)
		bridge.join(invite.Ticket).gets(time.Second, founder.say("welcome"))
	})
}

func TestADialledJoinerWaitsForTheInviterToDialAgain(t *testing.T) {
	simulate(t, func(w *world) {
		founder, bridge := w.found("founder", noListen), w.add("bridge")
		invite, err := founder.g.Invite(w.Context(), node.InviteOptions{Dial: bridge.Status().Addrs[0]})
		w.check(err)
		bridge.stop()
		bridge.start()
		bridge.join(invite.Ticket).gets(time.Second, founder.say("welcome"))
	})
}

func TestAPathInAnotherGroupIsNoPathInThisOne(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ana", "bridge", "bo")
		ana, bo := team[0], team[2]
		pair, err := ana.Create(w.Context(), "pair")
		w.check(err)
		invite, err := pair.Invite(w.Context(), node.InviteOptions{})
		w.check(err)
		_, err = bo.Join(w.Context(), invite.Ticket, nil)
		w.check(err)
		cut := time.Now()
		w.shape([][2]*member{{ana, team[1]}, {team[1], bo}}, team...)
		w.within(time.Minute, "a warning", func() bool { return ana.warns(`group "pair": nothing reaches "bo" here`) })
		if checks := ana.Doctor(); checks[len(checks)-1].OK || !strings.Contains(checks[len(checks)-1].Remedy, "invite it to this one too") {
			w.Fatalf("the doctor finds %+v", checks)
		}

		w.pass(time.Hour)
		ana.stop()
		ana.start()
		w.pass(20 * time.Second)
		pair, _ = ana.Group("pair")
		p := pair.Peers()[0]
		if seen := time.UnixMilli(p.LastSeenMs); p.Path != node.Offline || seen.Sub(cut).Abs() > time.Minute || !strings.Contains(p.Tried, "no answer at "+bo.config.Listen[0]) {
			w.Fatalf("bo is %+v", p)
		}
	})
}

func TestANodeInAMembersPlaceIsNamed(t *testing.T) {
	simulate(t, func(w *world) {
		old := w.foundEncrypted("old", servesPrivacy)
		address, ticket := old.Status().Addrs[0], old.ticket(3)
		link, err := old.LinkDevice(w.Context(), node.LinkOptions{})
		w.check(err)
		ana := w.add("ana", noListen).join(ticket)
		private := w.add("private", func(c *node.Config) { c.PrivacyRelay = address })
		old.stop()
		old.config.Home += "-again"
		old.start()
		w.within(time.Minute, "the cause", func() bool {
			return strings.Contains(ana.g.Peers()[0].Tried, "a node with another ID answers at "+old.config.Listen[0])
		})
		_, _, err = ana.Connect(w.Context(), address, nil)
		w.refused(err, "a node with another ID answers")
		for _, joiner := range []*member{w.add("late"), private} {
			for _, text := range []string{ticket, link.Ticket} {
				_, err = joiner.Join(w.Context(), text, nil)
				w.refused(err, "a node with another ID answers")
			}
		}
	})
}

func TestAFounderWhoLeavesIsToldWhatIsLeft(t *testing.T) {
	for admin, want := range map[bool]string{false: "no admin is left", true: "never again as the founder"} {
		t.Run(want, func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("founder", "other")
				if admin {
					w.check(team[0].g.Promote(w.Context(), team[1].ID()))
				}
				w.check(team[0].g.Leave(w.Context()))
				_, err := team[0].g.Publish(w.Context(), node.Message{})
				w.refused(err, "has left", want)
			})
		})
	}
}
