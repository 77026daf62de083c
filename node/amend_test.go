package node_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node"
)

func (m *member) entry(id node.ID) node.Entry {
	m.w.Helper()
	e, err := m.g.Find(id.String())
	m.w.check(err)
	return e
}

// journalBytes leaves out the index, whose files have sizes of their own.
func (m *member) journalBytes() (total int64) {
	m.w.check(filepath.WalkDir(filepath.Join(m.config.Home, "store"), func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.Name() == "index" {
			return fs.SkipDir
		} else if info, err := d.Info(); err == nil && d.Type().IsRegular() {
			total += info.Size()
		}
		return nil
	}))
	return total
}

func bulk() string {
	data := make([]byte, 60_000)
	rand.Read(data)
	return string(data)
}

func TestAFollowerHearsOfEditsAndOfADeletionThatTakesThem(t *testing.T) {
	for name, found := range map[string]func(*world, string, ...func(*node.Config)) *member{"open": (*world).found, "encrypted": (*world).foundEncrypted} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				ann := found(w, "ann")
				bo := w.add("bo").join(ann.ticket(1))
				w.within(time.Minute, "bo reads", bo.g.MayRead)
				heard := ann.follow(node.Query{Follow: true})
				id := bo.say("hunter2")
				first, err := bo.g.Edit(w.Context(), id, []byte("hunter3"))
				w.check(err)
				second, err := bo.g.Edit(w.Context(), first.ID, []byte("hunter4"))
				w.check(err)
				w.converge(time.Minute, ann, bo)
				if e := ann.entry(id); string(e.Payload) != "hunter2" || !e.Edited || string(e.Latest) != "hunter4" || ann.entry(second.ID).Edits != id {
					t.Errorf("got %+v", e)
				}
				if _, err := ann.g.Edit(w.Context(), id, []byte("forged")); !errors.Is(err, node.ErrNotAllowed) {
					t.Errorf("the founder edited another's message: %v", err)
				}
				hers := ann.say("hers")
				record := bo.mustPost(node.Message{Kind: "money.paid"}, "5")
				w.converge(time.Minute, ann, bo)
				if err := bo.g.Delete(w.Context(), hers); !errors.Is(err, node.ErrNotAllowed) {
					t.Errorf("a member deleted another's message: %v", err)
				}
				if bo.g.Delete(w.Context(), record) == nil {
					t.Error("a durable kind was deleted")
				}
				w.check(bo.g.Delete(w.Context(), second.ID))
				if e := bo.entry(id); string(e.Latest) != "hunter3" {
					t.Errorf("with its last edit deleted, it says %q", e.Latest)
				}
				w.check(bo.g.Delete(w.Context(), id))
				w.within(time.Minute, "ann's follower hears of all three", func() bool {
					return len(slices.DeleteFunc(heard(), func(e node.Entry) bool { return !e.Retracted || !e.Deleted })) == 3
				})
				ann.stop()
				ann.start()
				for _, gone := range []node.ID{id, first.ID, second.ID} {
					if e := ann.entry(gone); !e.Deleted || !e.Compacted || e.Payload != nil || e.Edited || e.Retracted {
						t.Errorf("got %+v", e)
					}
				}
				ann.finds(node.Query{Grep: "hunter"})
				if _, err := bo.g.Edit(w.Context(), id, []byte("back")); err == nil {
					t.Error("a deleted message was edited")
				}
			})
		})
	}
}

func TestADevicesOwnErasureFreesEveryDiskAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, readers := w.star("ann", "bo")
		ann, bo := readers[0], readers[1]
		id := bo.say(bulk())
		sent, file, err := bo.g.PublishFile(w.Context(), node.Message{}, strings.NewReader(bulk()))
		w.check(err)
		w.converge(time.Minute, ann, bo, bridge)
		_, err = ann.g.Fetch(w.Context(), file.Blob.String(), nil)
		w.check(err)
		before := map[*member]int64{ann: ann.journalBytes() - 100_000, bo: bo.journalBytes() - 100_000, bridge: bridge.journalBytes() - 50_000}
		w.check(errors.Join(bo.g.Delete(w.Context(), id), bo.g.Delete(w.Context(), sent.ID)))
		for m, most := range before {
			w.within(time.Minute, m.name+" frees its disk", func() bool { return m.journalBytes() < most })
		}
		if _, err := ann.g.Fetch(w.Context(), file.Blob.String(), nil); err == nil || !strings.Contains(err.Error(), "deleted") {
			t.Errorf("fetching a deleted file: %v", err)
		}
	})
}

func TestErasingAFlooderFreesTheDiskAndSparesNewcomers(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge, spammer := ann.addBridge("bridge"), w.add("spammer").join(ann.ticket(1))
		w.within(time.Minute, "the spammer reads", spammer.g.MayRead)
		for range 20 {
			spammer.say(bulk())
		}
		w.converge(time.Minute, ann, bridge, spammer)
		w.check(ann.g.Remove(w.Context(), spammer.ID()))
		w.check(ann.g.RemoveAndErase(w.Context(), spammer.ID()))
		w.converge(time.Minute, ann, bridge)
		if c := bridge.compact(); c.PayloadsRemoved != 0 {
			t.Errorf("%d payloads went before their 7 days", c.PayloadsRemoved)
		}
		c, err := bridge.CompactErased(w.Context())
		if w.check(err); c.PayloadsRemoved != 20 {
			t.Errorf("removed %+v", c)
		}
		newcomer := w.add("newcomer").join(ann.ticket(1))
		bridge.stop()
		bridge.start()
		ann.say("quiet again")
		w.converge(time.Minute, ann, bridge, newcomer)
		newcomer.finds(node.Query{Last: 2}, "general: ", "general: quiet again")
		for _, m := range []*member{bridge, newcomer} {
			if size := m.journalBytes(); size > 400_000 {
				t.Errorf("%s holds %d bytes", m.name, size)
			}
		}
	})
}

func TestAnErasureThatCeasesToCountBringsTheBodyBack(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(2)
		admin, cy := w.add("admin").join(ticket), w.add("cy").join(ticket)
		w.converge(time.Minute, ann, admin, cy)
		w.check(ann.g.Promote(w.Context(), admin.ID()))
		id := ann.say("keep me")
		w.converge(time.Minute, ann, admin, cy)
		w.shape([][2]*member{{admin, cy}}, ann, admin, cy)
		heard := cy.follow(node.Query{Follow: true})
		w.check(admin.g.Delete(w.Context(), id))
		cy.finds(node.Query{}, "general: ")
		if c, err := cy.CompactErased(w.Context()); err != nil || c.PayloadsRemoved != 1 {
			t.Fatalf("removed %+v: %v", c, err)
		}
		w.check(ann.g.Demote(w.Context(), admin.ID()))
		w.shape([][2]*member{{ann, cy}}, ann, admin, cy)
		cy.finds(node.Query{}, "general: keep me")
		w.within(time.Minute, "the follower hears of it", func() bool {
			return slices.ContainsFunc(heard(), func(e node.Entry) bool { return e.Restored && e.ID == id })
		})
	})
}

func TestThePersonQuotaRefusesAtTheSenderUntilThereIsRoom(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		phone := ann.linkDevice("phone")
		w.check(ann.g.Set(w.Context(), node.PersonQuota, 150_000))
		first := ann.say(bulk())
		phone.say(bulk())
		w.converge(time.Minute, ann, phone)
		_, refusal := ann.post(node.Message{}, bulk())
		_, _, ofFile := phone.g.PublishFile(w.Context(), node.Message{}, bytes.NewReader(make([]byte, 1<<20)))
		if !errors.Is(refusal, node.ErrQuota) || !errors.Is(ofFile, node.ErrQuota) {
			t.Fatalf("over the quota: %v, and %v", refusal, ofFile)
		}
		ann.say("a short one fits")
		w.check(ann.g.Delete(w.Context(), first))
		ann.say(bulk())
		w.check(ann.g.Set(w.Context(), node.PersonQuota, 0))
		ann.say(bulk())
	})
}

func TestABridgeNeitherLacksNorFetchesADeletedFile(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge", func(c *node.Config) { c.KeepFiles = 1 << 20 })
		sent, _, err := ann.g.PublishFile(w.Context(), node.Message{}, strings.NewReader(bulk()))
		w.check(err)
		bridge.tallies(1, 0, 0)
		w.check(ann.g.Delete(w.Context(), sent.ID))
		bridge.tallies(0, 0, 0)
		bridge.stop()
		bridge.start()
		w.pass(time.Minute)
		bridge.tallies(0, 0, 0)
	})
}

func TestADeletionWithNoEffectIsAnError(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bo := w.add("bo").join(ann.ticket(1))
		w.converge(time.Minute, ann, bo)
		head := bo.head()
		branches := []*chain.Event{bo.craft(head, "one"), bo.craft(head, "other")}
		w.check(bo.g.Mesh().Log().Take(w.Context(), &eventstore.Source{Via: eventstore.Sync}, branches...))
		for _, e := range branches {
			bo.gets(time.Minute, e.ID)
			if err := bo.g.Delete(w.Context(), e.ID); (err == nil) != bo.entry(e.ID).Deleted {
				t.Errorf("Delete says %v of %+v", err, bo.entry(e.ID))
			}
		}
	})
}

func TestABotIsNotOfferedWhatWasDeletedWhileItWasAway(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.found("ann")
		bot := w.add("bot").join(ann.ticket(1))
		w.converge(time.Minute, ann, bot)
		w.check(ann.g.Delete(w.Context(), ann.say("slip")))
		ann.say("meant")
		w.converge(time.Minute, ann, bot)
		heard, stop := bot.listen("app")
		defer stop()
		w.within(time.Minute, "the bot hears", func() bool { return len(heard()) > 0 })
		if got := heard(); !strings.Contains(got[0], "meant") {
			t.Errorf("it heard %q", got)
		}
	})
}

func TestAnErasureOfAllTakesEffectWithTheRemovalWhoeverWroteIt(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bo")
		ann, bo := team[0], team[1]
		w.check(ann.g.Promote(w.Context(), bo.ID()))
		id := bo.say("mine")
		w.converge(time.Minute, ann, bo)
		state := bo.view().State()
		early, _ := state.EraseAll(bo.ID(), state.Member(bo.ID())) // the refusal comes with the draft
		_, err := bo.g.Mesh().Log().Commit(w.Context(), early)
		w.check(err)
		w.converge(time.Minute, ann, bo)
		before := ann.entry(id).Deleted
		w.check(ann.g.Remove(w.Context(), bo.ID()))
		if before || !ann.entry(id).Deleted {
			t.Errorf("deleted before the removal: %t; after it: %+v", before, ann.entry(id))
		}
	})
}
