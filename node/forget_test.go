package node_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"idrelay/node"
)

func (m *member) forget(name string) node.Forgotten {
	m.w.Helper()
	forgotten, err := m.Forget(m.w.Context(), name)
	m.w.check(err)
	m.g = nil
	m.knowsNothingOf(forgotten.ID)
	return forgotten
}

func (m *member) knowsNothingOf(id node.ID) {
	m.w.Helper()
	if _, err := m.Forget(m.w.Context(), id.String()); !errors.Is(err, node.ErrNotFound) {
		m.w.Fatalf("%s still holds the group: %v", m.name, err)
	}
	if _, err := os.Stat(filepath.Join(m.config.Home, "store", "blobs", id.String())); err == nil {
		m.w.Fatalf("%s still holds the group's files", m.name)
	}
}

// keepsBusy starts all that can run in a group, and returns the errors with which each has ended.
func (m *member) keepsBusy(other *member) *tally[error] {
	w, g, ended := m.w, m.g, new(tally[error])
	_, _, err := g.PublishFile(w.Context(), node.Message{}, strings.NewReader(strings.Repeat("file", 100_000)))
	w.check(err)
	session, err := g.OpenSession(w.Context(), node.SessionOptions{})
	w.check(errors.Join(err, session.Write([]byte("frame"))))
	call, err := g.JoinCall("standup", node.AllTracks)
	w.check(err)
	_, err = other.g.JoinCall("standup", node.AllTracks)
	w.check(err)
	other.g.Handle("silent", func(s node.Stream) { _, _ = s.Receive(1) })
	stream, err := g.Dial(w.Context(), other.ID(), "silent")
	w.check(err)
	for _, wait := range []func() error{
		func() (err error) {
			for _, err = range g.Read(w.Context(), node.Query{Follow: true}) {
				continue
			}
			return err
		},
		func() (err error) {
			for _, err = range g.Watch(w.Context(), "") {
				continue
			}
			return err
		},
		func() error { _, err := call.Receive(w.Context()); return err },
		func() error { _, err := stream.Receive(1); return errors.Join(err, stream.Close()) },
	} {
		go func() { ended.add(wait()) }()
	}
	w.pass(time.Second)
	return ended
}

func TestForgettingStopsOneGroupAndLeavesNothingOfIt(t *testing.T) {
	for name, end := range map[string]func(ann, bob *member) error{
		"left":    func(_, bob *member) error { return bob.g.Leave(bob.w.Context()) },
		"removed": func(ann, bob *member) error { return ann.g.Remove(ann.w.Context(), bob.ID()) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("ann", "bob")
				ann, bob, id := team[0], team[1], team[0].g.ID()
				theirs, err := ann.Create(w.Context(), "other")
				w.check(err)
				invite, err := theirs.Invite(w.Context(), node.InviteOptions{})
				w.check(err)
				kept, err := bob.Join(w.Context(), invite.Ticket, nil)
				w.check(err)
				bob.say("before")
				ended, group, mesh := bob.keepsBusy(ann), weak.Make(bob.g), weak.Make(bob.g.Mesh())
				_, err = bob.Forget(w.Context(), "team")
				w.refused(err, "is a member", "[Group.Leave for ")

				w.check(end(ann, bob))
				w.within(time.Minute, "bob is out", func() bool { return !bob.g.IsMember() })
				began := time.Now()
				if got := bob.forget("team"); got.ID != id || got.Name != "team" || got.BytesFreed == 0 || got.Warning != "" || time.Since(began) > 3*time.Second {
					w.Fatalf("got %+v after %v", got, time.Since(began))
				}
				w.pass(time.Minute)
				if errs := ended.all(); len(errs) != 4 || !errors.Is(errors.Join(errs...), node.ErrLeft) || errors.Is(errors.Join(errs...), node.ErrClosed) {
					w.Fatalf("what ran in the group ended with %v", errs)
				}
				// Any goroutine, timer or table that was left would hold on to one of these.
				w.within(time.Minute, "the group is garbage", func() bool {
					runtime.GC()
					return group.Value() == nil && mesh.Value() == nil
				})
				receipt, err := theirs.Publish(w.Context(), node.Message{Payload: []byte("undisturbed")})
				w.check(err)
				w.within(time.Second, "the other group goes on", func() bool { _, err := kept.Find(receipt.ID.String()); return err == nil })

				bob.join(ann.ticket(1))
				ann.gets(time.Second, bob.say("back"))
				w.converge(time.Minute, ann, bob)
				same(w, "bob's history", bob.texts(), "before", "", "back")
				bob.verifies()
			})
		})
	}
}

func TestALeaveReachesAMemberBeforeItIsForgotten(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bob")
		ann, bob := team[0], team[1]
		w.isolate(ann, bob)
		last := bob.say("goodbye")
		w.check(bob.g.Leave(w.Context()))
		bob.stop()
		bob.start()
		w.pass(time.Minute)
		w.route(nil)
		if got := bob.forget("team"); got.Warning != "" || len(ann.g.Members()) != 1 || !ann.has(last) {
			w.Fatalf("got %+v, and ann has %v", got, ann.g.Members())
		}
	})
}

func TestAConfirmedLeaveIsRememberedAcrossARestart(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bob")
		ann, bob := team[0], team[1]
		w.check(bob.g.Leave(w.Context()))
		w.pass(time.Second)
		ann.stop()
		bob.stop()
		bob.start()
		if got := bob.forget("team"); got.Warning != "" {
			w.Fatal(got.Warning)
		}
	})
}

func TestAMemberWhoHasNotHeardDoesNotBringTheGroupBack(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("ann", "bob")
		ann, bob, id := team[0], team[1], team[0].g.ID()
		w.isolate(ann, bob)
		w.check(bob.g.Leave(w.Context()))
		old := bob.g
		if got := bob.forget("team"); !strings.Contains(got.Warning, "[Group.Remove for "+bob.ID().String()+"]") {
			w.Fatalf("got %+v", got)
		}
		w.route(nil)
		for range 2 {
			w.pass(time.Minute)
			bob.knowsNothingOf(id)
			bob.stop()
			bob.start()
		}

		bob.join(ann.ticket(1))
		ann.gets(time.Second, bob.say("back"))
		if _, err := old.Publish(w.Context(), node.Message{}); !errors.Is(err, node.ErrNotMember) {
			w.Fatalf("the old group gives %v", err)
		}

		// Having joined, it is once more given the group if it loses its store.
		bob.stop()
		w.check(os.RemoveAll(filepath.Join(bob.config.Home, "store")))
		bob.start()
		w.within(time.Minute, "the group comes back", func() bool { return len(bob.Groups()) == 1 })
	})
}

func TestForgettingAGroupThatWasImportedOrNeverJoined(t *testing.T) {
	simulate(t, func(w *world) {
		ann, bob := w.found("ann"), w.found("bob")
		ann.say("exported")
		var file bytes.Buffer
		_, err := ann.g.Export(w.Context(), &file)
		w.check(err)
		own, id := bob.g, ann.g.ID()
		for range 2 {
			bob.g, _, err = bob.Import(w.Context(), bytes.NewReader(file.Bytes()))
			w.check(err)
			same(w, "the import", bob.texts(), "exported")
			_, err = bob.Forget(w.Context(), "team")
			w.refused(err, "several groups match", id.String()+` "team": this node was never a member`, own.ID().String())
			if got := bob.forget(id.Short()); got.Warning != "" {
				w.Fatal(got.Warning)
			}
		}
		_, err = bob.Forget(w.Context(), " ")
		w.refused(err, "name the group")

		// The join is on bob's disk, and ann has no room to admit it.
		ticket := ann.ticket(1)
		ann.stop()
		var full atomic.Bool
		ann.config.SetFreeSpace(func() (uint64, error) {
			if full.Load() {
				return 0, nil
			}
			return 1 << 40, nil
		})
		ann.start()
		full.Store(true)
		w.pass(time.Minute)
		_, err = bob.Join(w.Context(), ticket, nil)
		w.refused(err, "could not record")
		_, err = bob.Forget(w.Context(), "which")
		w.refused(err, id.String()+` "": this node never finished joining`)
		if got := bob.forget(id.String()); got.Name != "" || got.Warning == "" {
			w.Fatalf("got %+v", got)
		}
		full.Store(false)
		w.pass(time.Minute)
		same(w, "after joining", bob.join(ticket).texts(), "exported")
	})
}
