package node_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

// sized shrinks a number under the race detector, which slows signatures tenfold.
func sized(n int) int {
	if raceDetector || testing.Short() {
		return n / 10
	}
	return n
}

func TestALongAbsenceIsMadeUpFromAnyMemberAndResumes(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("author", "holder", "away")
		author, holder, away := team[0], team[1], team[2]
		away.stop()
		missed := sized(100_000)
		sent := author.burst("m", missed)
		w.converge(5*time.Minute, author, holder)
		author.stop()

		away.start()
		w.within(time.Minute, "progress is shown halfway", func() bool {
			s := away.g.Status()
			return s.Behind > 0 && s.Events > uint64(missed/4)
		})
		w.route([][2]*member{})
		away.stop()
		w.route(nil)
		away.start()
		kept, before := int(away.g.Status().Events), w.net.Sent(holder.ip)
		if kept >= missed {
			w.Fatal("the sync was not cut off")
		}
		w.converge(time.Minute, holder, away)
		same(w, "history", away.texts(), sent...)
		if perEvent := (w.net.Sent(holder.ip) - before) / (missed - kept); perEvent > 400 {
			w.Fatalf("resuming cost %d bytes for each missing event", perEvent)
		}
	})
}

func TestJoiningReportsProgress(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		sent := founder.burst("m", 4000)
		w.net.Degrade(50*time.Millisecond, 0)
		joiner := w.add("joiner")
		var reports []uint64
		g, err := joiner.Join(w.Context(), founder.ticket(1), func(done, total uint64) {
			if total < 4000 || done > total {
				w.Errorf("progress %d of %d", done, total)
			}
			reports = append(reports, done)
		})
		w.check(err)
		if joiner.g = g; len(reports) < 2 || !slices.IsSorted(reports) {
			w.Fatalf("progress went %v", reports)
		}
		same(w, "history on return", joiner.texts(), sent...)
	})
}

func TestMessagesSentRightAfterJoiningOrAloneArrive(t *testing.T) {
	simulate(t, func(w *world) {
		founder := w.found("founder")
		joiner := w.add("joiner").join(founder.ticket(1))
		founder.gets(atOnce, joiner.say("right after joining"))

		founder.stop()
		id := joiner.say("with nobody online")
		w.pass(time.Hour)
		founder.start()
		founder.gets(2*time.Second, id)
	})
}

func TestARestartFindsGroupsAndPeersAgain(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b", "c")
		second, err := team[1].Create(w.Context(), "second")
		w.check(err)
		invite, err := second.Invite(w.Context(), node.InviteOptions{})
		w.check(err)
		_, err = team[2].Join(w.Context(), invite.Ticket, nil)
		w.check(err)
		team[0].say("before")
		for _, m := range team {
			m.stop()
		}

		// The founder stays off: the others have only what they remember of each other.
		team[1].config.Name = "renamed"
		team[1].start()
		team[2].start()
		w.within(2*time.Second, "the new name arrives", func() bool { _, err := team[2].g.Member("renamed"); return err == nil })
		team[2].gets(atOnce, team[1].say("after"))
		same(w, "history", team[2].texts(), "before", "after")
		if second, err = team[2].Group("second"); err != nil || second.Peers()[0].Path != node.Direct {
			w.Fatalf("the second group: %v", err)
		}
		_, err = team[2].Group("")
		w.refused(err, "several groups", "team", "second")
		if peers := team[2].Status().Peers; len(peers) != 2 {
			w.Fatalf("peers: %v", peers)
		}
	})
}

func TestMembersWhoMissedEachOthersJoiningEndUpTalking(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		a, b := team[0], team[1]
		w.check(a.g.Promote(w.Context(), b.ID()))
		w.converge(time.Second, a, b)
		c, d := w.add("c"), w.add("d")
		w.route([][2]*member{{a, c}, {b, d}})
		c.join(a.ticket(1))
		d.join(b.ticket(1))
		w.check(a.g.Promote(w.Context(), c.ID()))
		w.converge(time.Second, a, c)
		fromC, fromD := c.say("from c"), d.say("from d")
		a.stop()
		b.stop()

		// Neither counts the other, and d cannot even know the invite. A ticket only tells it where c is.
		w.route(nil)
		d.join(c.ticket(1))
		d.gets(time.Second, fromC)
		c.gets(time.Minute, fromD)
		w.converge(time.Minute, c, d)
		if len(c.g.Members()) != 4 {
			w.Fatalf("members: %v", c.g.Members())
		}
	})
}

func TestAFollowerResumesFromItsCursor(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		sent := m.burst("m", 700)
		for _, n := range []int{0, 1, 255, 256, 699} {
			cursor := m.read(node.Query{})[n].Cursor
			same(w, fmt.Sprint("after ", n), textsOf(m.read(node.Query{After: cursor})), sent[n+1:]...)
		}
		cursor := m.g.Cursor()
		m.stop()
		m.start()
		seen := m.follow(node.Query{After: cursor, Channel: "other"})
		m.say("general")
		_, err := m.g.Publish(w.Context(), node.Message{Channel: "other", Payload: []byte("other")})
		w.check(err)
		same(w, "followed", textsOf(seen()), "other")
		for _, err = range m.g.Read(w.Context(), node.Query{After: cursor + 100}) {
		}
		w.refused(err, "past the end")
	})
}

func TestAnExportCarriesHistoryByHand(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b")
		w.isolate(team...)
		sent := team[0].burst("m", 1500)
		var file bytes.Buffer
		events, err := team[0].g.Export(w.Context(), &file)
		w.check(err)
		if report := node.VerifyFile(bytes.NewReader(file.Bytes())); !report.OK || report.Events != events || events != team[0].g.Status().Events {
			w.Fatalf("exported %d events, and verifying says %+v", events, report)
		}

		damaged := bytes.Clone(file.Bytes())
		damaged[len(damaged)-100] ^= 1
		_, _, err = team[1].Import(w.Context(), bytes.NewReader(damaged))
		w.refused(err, "damaged")
		same(w, "after a damaged import", team[1].texts())

		outsider := w.add("outsider")
		for _, m := range []*member{team[1], outsider} {
			m.g, _, err = m.Import(w.Context(), bytes.NewReader(file.Bytes()))
			w.check(err)
			same(w, "imported", m.texts(), sent...)
			m.verifies()
		}
		if _, err := outsider.g.Publish(w.Context(), node.Message{}); !errors.Is(err, node.ErrNotMember) {
			w.Fatalf("an outsider's publish: %v", err)
		}
	})
}
