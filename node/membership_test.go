package node_test

import (
	"errors"
	"testing"
	"time"

	"idrelay/node"
)

func TestTicketsAreRefusedWithTheReason(t *testing.T) {
	simulate(t, func(w *world) {
		founder, late := w.found("founder"), w.add("late")
		try := func(ticket string, words ...string) {
			w.Helper()
			_, err := late.Join(w.Context(), ticket, nil)
			w.refused(err, words...)
			if len(late.Groups()) != 0 {
				w.Fatal("a refused ticket left a group behind")
			}
		}
		used := founder.ticket(1)
		w.add("first").join(used)
		w.pass(time.Second)
		try(used, "refused", "used up")

		closed, err := founder.g.Invite(w.Context(), node.InviteOptions{})
		w.check(err)
		_, err = founder.g.CloseInvite(w.Context(), closed.ID.Short())
		w.check(err)
		w.pass(time.Second)
		try(closed.Ticket, "refused", "closed by an admin")

		shared := founder.ticket(5)
		expelled := w.add("expelled").join(shared)
		w.check(founder.g.Remove(w.Context(), expelled.ID()))
		w.pass(time.Second)
		try(shared, "refused", "removed or demoted")

		expiring := founder.ticket(1)
		if open := founder.g.Invites(); len(open) != 1 {
			w.Fatalf("open invites: %v", open)
		}
		try(expiring[:len(expiring)-9], "damaged")
		for _, m := range w.members[2:] {
			m.stop()
		}
		founder.stop()
		try(expiring, "did not answer")
		skewed(25 * time.Hour)(&founder.config)
		founder.start()
		try(expiring, "refused", "expired")
	})
}

func TestTheLastUseOfAnInviteGoesToOneJoiner(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		ticket, results := founder.ticket(1), make(chan error)
		for _, m := range []*member{w.add("a"), w.add("b"), w.add("c")} {
			go func() {
				_, err := m.Join(w.Context(), ticket, nil)
				results <- err
			}()
		}
		for range 3 {
			if err := <-results; err != nil && !errors.Is(err, node.ErrRefused) {
				w.Error(err)
			}
		}
		if members := founder.g.Members(); len(members) != 2 {
			w.Fatalf("members: %v", members)
		}
	})
}

func TestOveruseAcrossAPartitionIsShownAndVoidsNobody(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		ticket, c, d := team[0].ticket(1), w.add("c"), w.add("d")
		w.route([][2]*member{{team[0], c}, {team[1], d}})
		c.join(ticket)
		d.join(ticket)
		w.route(nil)
		w.converge(time.Minute, w.members...)
		if len(c.g.Members()) != 4 || !c.warns(`"c" by "a"`) || !c.warns(`"d" by "b"`) {
			w.Fatalf("members %v, warnings %v", c.g.Members(), c.Status().Warnings)
		}
	})
}

func TestARemovedMemberIsToldWhyAndGetsNothing(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "stays", "online", "offline")
		founder, stays, online, offline := team[0], team[1], team[2], team[3]
		offlineID := offline.ID()
		offline.stop()
		w.check(founder.g.Remove(w.Context(), online.ID()))
		w.check(founder.g.Remove(w.Context(), offlineID))
		secret := founder.say("after the removals")
		stays.gets(atOnce, secret)
		offline.start()
		w.pass(15 * time.Minute)
		for _, m := range []*member{online, offline} {
			m.stop()
			w.route([][2]*member{})
			m.start() // the notice outlasts a restart
			_, err := m.g.Publish(w.Context(), node.Message{})
			w.refused(err, `removed by "founder"`)
			if m.has(secret) || !m.warns("removed") || !errors.Is(err, node.ErrNotMember) {
				w.Fatalf("%s has the secret: %t; warnings: %v", m.name, m.has(secret), m.Status().Warnings)
			}
		}
		w.route(nil)
		offline.join(founder.ticket(1)).gets(0, secret)
		stays.gets(2*time.Second, offline.say("back in a new tenure"))
	})
}

func TestWritingPastARemovalIsRetractedEverywhere(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "witness", "removed")
		founder, witness, removed := team[0], team[1], team[2]
		seen := witness.follow(node.Query{})
		founder.gets(atOnce, removed.say("in time"))
		w.shape([][2]*member{{witness, removed}}, team...)
		w.check(founder.g.Remove(w.Context(), removed.ID()))
		late := removed.burst("late", sized(20_000))
		w.converge(time.Minute, witness, removed)
		witness.say("cites the late ones")

		w.route(nil)
		w.converge(time.Minute, founder, witness)
		want := append(append([]string{"in time"}, late...), "cites the late ones")
		for _, text := range late {
			want = append(want, "-"+text)
		}
		same(w, "followed", textsOf(seen()), want...)

		// More is cited than the waiting pool holds, and a newcomer must fetch it all the same.
		newcomer := w.add("newcomer").join(founder.ticket(1))
		for _, m := range []*member{founder, witness, newcomer} {
			same(w, m.name, m.texts(), "in time", "cites the late ones")
			m.verifies()
		}
	})
}

func TestARemovalByADemotedAdminIsUndone(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "admin", "victim")
		founder, admin, victim := team[0], team[1], team[2]
		w.refused(admin.g.Remove(w.Context(), victim.ID()), "only the founder and admins")
		w.check(founder.g.Promote(w.Context(), admin.ID()))
		w.converge(time.Second, team...)
		w.refused(admin.g.Remove(w.Context(), founder.ID()), "cannot be removed")
		w.refused(admin.g.Promote(w.Context(), victim.ID()), "only the founder")

		w.shape([][2]*member{{admin, victim}}, team...)
		w.check(founder.g.Demote(w.Context(), admin.ID()))
		w.check(admin.g.Remove(w.Context(), victim.ID()))
		w.within(5*time.Second, "the victim is told", func() bool { return victim.warns("removed") })

		w.route(nil)
		w.converge(time.Minute, team...)
		admin.gets(time.Minute, victim.say("still here"))
		if !admin.warns(`"victim" is a member again`) || victim.warns("was removed") {
			w.Fatalf("admin: %v; victim: %v", admin.Status().Warnings, victim.Status().Warnings)
		}
	})
}

func TestALeaveWrittenOfflineIsDelivered(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "leaver")
		founder, leaver := team[0], team[1]
		w.isolate(team...)
		leaver.say("goodbye")
		w.check(leaver.g.Leave(w.Context()))
		if len(leaver.Groups()) != 0 {
			w.Fatal("the group is still listed")
		}
		w.route(nil)
		w.within(time.Minute, "the founder hears", func() bool { return len(founder.g.Members()) == 1 })
		same(w, "history", founder.texts(), "goodbye")

		w.pass(time.Minute)
		before := w.net.Sent(leaver.ip)
		w.pass(time.Hour)
		if sent := w.net.Sent(leaver.ip) - before; sent > 0 {
			w.Fatalf("it still sent %d bytes", sent)
		}
		leaver.join(founder.ticket(1))
		founder.gets(atOnce, leaver.say("hello again"))
	})
}

func TestMembersAreFoundByNameOrPrefix(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("ann")
		named := func(c *node.Config) { c.Name = "bob" }
		one, two := w.add("one", named).join(founder.ticket(1)), w.add("two", named).join(founder.ticket(1))
		_, err := founder.g.Member("bob")
		w.refused(err, "ambiguous", one.ID().String(), two.ID().String())
		for who, want := range map[string]*member{"ann": founder, "ANN": founder, two.ID().String(): two, one.ID().String()[:20]: one} {
			if got, err := founder.g.Member(who); err != nil || got.ID != want.ID() {
				w.Errorf("%q: got %v, %v", who, got, err)
			}
		}
		if _, err := founder.g.Member("carol"); !errors.Is(err, node.ErrNotFound) {
			w.Error(err)
		}
	})
}

func TestBadMessagesChangeNothing(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		for words, message := range map[string]node.Message{
			"[Group.PublishFile]": {Payload: make([]byte, node.MaxPayload+1)},
			"reserved":            {Kind: "member.remove"},
			"cannot expire":       {Kind: "money.transfer", Expires: time.Now().Add(time.Hour)},
			"printable":           {Kind: "two words"},
		} {
			_, err := m.g.Publish(w.Context(), message)
			w.refused(err, words)
		}
		w.refused(m.g.Set(w.Context(), node.MaxHops, 17), "from 1 to 16")
		if events := m.g.Status().Events; events != 1 {
			w.Fatalf("%d events", events)
		}
		m.say(string(make([]byte, node.MaxPayload)))
	})
}
