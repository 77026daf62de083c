package node_test

import (
	"bytes"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/node"
)

func (m *member) backUp(name string) string {
	m.stop()
	defer m.start()
	return m.copyHome(name)
}

func TestARestoredNodeGetsItsOwnHistoryBackBeforeItWrites(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("keeper", "restored")
		keeper, restored := team[0], team[1]
		backup := restored.backUp("backup")
		sent := restored.burst("since the backup ", 5000)
		w.converge(time.Minute, team...)
		restored.stop()

		// On this network getting it back takes longer than the 2 s for which a write is usually held.
		w.net.Degrade(100*time.Millisecond, 0)
		restored.config.Home = backup
		restored.start()
		restored.say("first after the restore")
		w.converge(time.Minute, team...)
		same(w, "history", keeper.texts(), append(sent, "first after the restore")...)
		if forks := keeper.g.Status().Forks; forks != 0 {
			w.Fatalf("%d forks", forks)
		}
	})
}

func TestARestoredNodeThatWritesAloneKeepsBothBranches(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("keeper", "restored", "away")
		keeper, restored, away := team[0], team[1], team[2]
		shared := restored.burst("shared ", 300)
		w.converge(time.Minute, team...)
		away.stop()
		backup := restored.backUp("backup")
		want := slices.Concat(shared, restored.burst("lost ", 700))
		w.converge(time.Minute, keeper, restored)
		restored.stop()

		restored.vanish()
		restored.config.Home = backup
		restored.start()
		want = append(want, restored.burst("alone ", 20)...)
		w.route(nil)
		away.start()
		w.within(time.Minute, "the fork is on record", func() bool { return len(away.read(node.Query{Kind: "member.fork"})) > 0 })
		keeper.gets(time.Minute, restored.say("not locked out"))
		w.converge(time.Minute, team...)
		for _, m := range team {
			same(w, m.name, slices.Sorted(slices.Values(m.texts())), slices.Sorted(slices.Values(append(want, "not locked out")))...)
			m.verifies()
		}
		if !restored.warns("restored from a backup") || !keeper.warns("[Group.Remove for ") || keeper.g.Status().Forks != 1 {
			w.Fatalf("%v; %v", restored.Status().Warnings, keeper.Status().Warnings)
		}
	})
}

func TestANodeWithOnlyItsKeyGetsItsGroupBack(t *testing.T) {
	for _, how := range []string{"dialled by a member", "by any ticket"} {
		t.Run(how, func(t *testing.T) {
			simulate(t, func(w *world) {
				founder := w.found("founder")
				ticket := founder.ticket(1)
				wiped := w.add("wiped", func(c *node.Config) { c.NoListen = how == "by any ticket" }).join(ticket)
				sent := wiped.burst("m", 100)
				w.converge(time.Minute, w.members...)
				w.pass(time.Second)
				wiped.stop()
				w.check(errors.Join(os.RemoveAll(filepath.Join(wiped.config.Home, "store")), os.Remove(filepath.Join(wiped.config.Home, "settings.json"))))
				wiped.config.Name = ""
				if wiped.start(); wiped.config.NoListen {
					wiped.join(ticket)
				}
				w.within(15*time.Second, "the group is back", func() bool { wiped.g, _ = wiped.Group("team"); return wiped.g != nil })
				entry := founder.gets(time.Minute, wiped.say("again"))
				same(w, "history", wiped.texts(), append(sent, "again")...)
				if entry.Seq != 101 || entry.AuthorName != "wiped" || founder.g.Status().Forks != 0 {
					w.Fatalf("%+v", entry)
				}
			})
		})
	}
}

// damage flips a bit at some distance from some bytes in a stopped node's files.
func (m *member) damage(near []byte, offset int) {
	m.w.Helper()
	m.stop()
	paths := m.holding(string(near))
	if len(paths) != 1 {
		m.w.Fatalf("the bytes are in %v", paths)
	}
	data, err := os.ReadFile(paths[0])
	m.w.check(err)
	m.w.flipBit(paths[0], bytes.Index(data, near)+offset)
	m.start()
}

func TestAFlippedBitIsNamedNeverServedAndRepaired(t *testing.T) {
	const text = "the message to damage"
	for name, c := range map[string]struct {
		lifetime time.Duration
		offset   int
	}{"payload": {0, 3}, "signature": {0, -20}, "expiring payload": {time.Hour, 3}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("author", "damaged")
				author, damaged := team[0], team[1]
				damaged.stop()
				want := author.burst("before ", 10)
				var id node.ID
				if c.lifetime == 0 {
					id = author.say(text)
				} else {
					id = author.sayFor(text, c.lifetime)
				}
				want = slices.Concat(want, []string{text}, author.burst("after ", 10))
				damaged.start()
				ticket := author.ticket(1)
				w.converge(time.Minute, team...)
				author.stop()
				cursor := damaged.gets(0, id).Cursor
				damaged.damage([]byte(text), c.offset)

				report, err := damaged.g.Verify(w.Context(), node.VerifyOptions{Repair: true})
				if w.check(err); report.OK || len(report.Faults) != 1 || !strings.Contains(report.Faults[0], id.String()) || !damaged.warns("1 stored events are damaged") {
					w.Fatalf("with nobody to repair from: %+v", report)
				}
				sound := slices.DeleteFunc(damaged.texts(), func(text string) bool { return text == "" })
				same(w, "what is still sound", sound, slices.Delete(slices.Clone(want), 10, 11)...)
				newcomer := w.add("newcomer")
				if _, _ = newcomer.Join(w.Context(), ticket, nil); newcomer.Drops()["invalid_data"] > 0 {
					w.Fatal("damaged bytes were served")
				}

				author.start()
				w.within(time.Minute, "it heals by itself", func() bool { return !damaged.warns("damaged, and") })
				damaged.verifies()
				if same(w, "repaired", damaged.texts(), want...); damaged.gets(0, id).Cursor != cursor {
					w.Fatal("it is at another cursor")
				}
			})
		})
	}
}

func TestAFlippedBitInAFileIsNamedNeverServedAndRepaired(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "damaged", "third")
		sender, damaged, third, content := team[0], team[1], team[2], noise(1<<20)
		id := sender.sendFile(content, node.Message{})
		w.converge(time.Second, team...)
		damaged.fetches(id, content)
		sender.stop()
		w.flipBit(damaged.blobPath(id), 700_000)
		_, err := third.g.Fetch(w.Context(), id.String(), nil)
		w.refused(err, "sound copy")
		report, err := damaged.g.Verify(w.Context(), node.VerifyOptions{Repair: true})
		if w.check(err); report.OK || !strings.Contains(report.Faults[0], id.String()) || third.Drops()["blob_corrupt_source"] > 0 {
			w.Fatalf("%+v, %v", report, third.Drops())
		}
		sender.start()
		if report, err = damaged.g.Verify(w.Context(), node.VerifyOptions{Repair: true}); err != nil || !report.OK {
			w.Fatalf("%+v, %v", report, err)
		}
		damaged.fetches(id, content)
	})
}

func TestALaptopIsBackInTouchWithinSeconds(t *testing.T) {
	for name, disrupt := range map[string]func(w *world, laptop *member){
		"after sleeping": func(w *world, laptop *member) {
			laptop.vanish()
			w.pass(10 * time.Minute)
			w.route(nil)
		},
		"on another network": func(w *world, laptop *member) {
			w.net.Renumber(laptop.ip, netip.MustParseAddr("10.9.9.9"))
		},
		"restarted while its old connection looks alive": func(w *world, laptop *member) {
			laptop.vanish()
			laptop.stop()
			w.route(nil)
			laptop.start()
		},
		"restarted at another address": func(_ *world, laptop *member) {
			laptop.vanish()
			laptop.stop()
			laptop.moveTo(netip.MustParseAddr("10.9.9.9"))
			laptop.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("bridge", "laptop")
				bridge, laptop := team[0], team[1]
				w.pass(time.Minute)
				disrupt(w, laptop)
				laptop.gets(12*time.Second, bridge.say("are you there?"))
				bridge.gets(2*time.Second, laptop.say("yes"))
			})
		})
	}
}

func TestCitingVeryOldEventsRollsNothingBack(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("founder", "citer", "removed")
		founder, citer := team[0], team[1]
		w.check(founder.g.Set(w.Context(), node.MaxHops, 2))
		w.converge(time.Second, team...)
		old := citer.read(node.Query{All: true})
		w.check(errors.Join(founder.g.Remove(w.Context(), team[2].ID()), founder.g.Set(w.Context(), node.MaxHops, 7)))
		w.converge(time.Second, founder, citer)

		var after []chain.Ref
		for _, entry := range old {
			if entry.Author != citer.ID() {
				after = append(after, entry.Position)
			}
		}
		e := citer.craft(citer.head(), "as things once were", after...)
		citer.g.Mesh().Broadcast([]*chain.Event{e})
		founder.gets(atOnce, e.ID)
		if len(founder.g.Members()) != 2 || founder.g.Settings()[node.MaxHops] != 7 {
			w.Fatalf("%v, %v", founder.g.Members(), founder.g.Settings())
		}
	})
}

func (m *member) head() chain.Ref { return m.g.Cut(m.ID())[0] }

// craft signs an event that the node's own software would not have written.
func (m *member) craft(prev chain.Ref, text string, after ...chain.Ref) *chain.Event {
	m.w.Helper()
	header := chain.Header{Group: m.g.ID(), Author: m.ID(), Tenure: prev.Tenure, Seq: prev.Seq + 1, Prev: prev.ID, After: after}
	d := chain.Draft{Kind: node.DefaultKind, Payload: []byte(text)}
	if m.g.Encrypted() {
		d = m.key().Seal(&header, d)
	}
	e, err := chain.Compose(header, d)
	m.w.check(err)
	m.Signer().SignEvents(e)
	return e
}

func TestAFullDiskRefusesWritesButNotTheRemovalOfWhoeverFilledIt(t *testing.T) {
	simulate(t, func(w *world) {
		var free atomic.Uint64
		free.Store(1 << 30)
		founder := w.found("founder", func(c *node.Config) { c.SetFreeSpace(func() (uint64, error) { return free.Load(), nil }) })
		flooder, honest := w.add("flooder").join(founder.ticket(1)), w.add("honest").join(founder.ticket(1))
		founder.say("before")
		w.converge(time.Second, w.members...)

		free.Store(30 << 20)
		flooder.burst("flood ", 500)
		missed := honest.say("while it was full")
		w.pass(5 * time.Second)
		_, err := founder.g.Publish(w.Context(), node.Message{})
		_, _, fileErr := founder.g.PublishFile(w.Context(), node.Message{}, strings.NewReader("file"))
		if w.refused(err, "disk is full", "make room"); !errors.Is(fileErr, node.ErrDiskFull) || !founder.warns("disk is full") || founder.Doctor()[1].OK {
			w.Fatalf("a file: %v; warnings: %v", fileErr, founder.Status().Warnings)
		}
		same(w, "still readable", founder.texts(), "before")
		w.check(founder.g.Remove(w.Context(), flooder.ID()))

		free.Store(1 << 20)
		if _, err := founder.g.Invite(w.Context(), node.InviteOptions{}); !errors.Is(err, node.ErrDiskFull) {
			w.Fatalf("with no room at all: %v", err)
		}
		free.Store(1 << 30)
		founder.gets(5*time.Second, missed)
		founder.say("after")
		w.converge(time.Minute, founder, honest)
		same(w, "history", honest.texts(), "before", "while it was full", "after")
	})
}
