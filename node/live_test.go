package node_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/node"
)

// A viewing is what one watcher has been told.
type viewing struct {
	w       *world
	updates tally[node.Update]
	errs    tally[error]
}

func (v *viewing) take(u node.Update, err error) {
	if err != nil {
		v.errs.add(err)
	} else {
		v.updates.add(u)
	}
}

func (v *viewing) err() error { return errors.Join(v.errs.all()...) }

// watch reads no further while hold is open and not nil.
func (m *member) watch(hold chan struct{}) *viewing { return m.watchAt("", hold) }

func (m *member) watchAt(address string, hold chan struct{}) *viewing {
	v := &viewing{w: m.w}
	updates := m.g.Watch(context.Background(), address)
	go func() {
		for u, err := range updates {
			v.take(u, err)
			if hold != nil {
				<-hold
			}
		}
	}()
	synctest.Wait()
	return v
}

func (v *viewing) of(kind any) []node.Update {
	synctest.Wait()
	return slices.DeleteFunc(v.updates.all(), func(u node.Update) bool { return u.Type != kind })
}

func (v *viewing) frames() (texts []string) {
	for _, u := range v.of(node.UpdateFrame) {
		texts = append(texts, string(u.Payload))
	}
	return texts
}

func (v *viewing) verified() (n int) {
	return len(slices.DeleteFunc(v.of(node.UpdateCheckpoint), func(u node.Update) bool { return !u.Verified }))
}

func (v *viewing) ends(limit time.Duration, clean bool) {
	v.w.Helper()
	var last node.Update
	v.w.within(limit, "the session ends", func() bool {
		if all := v.updates.all(); len(all) > 0 {
			last = all[len(all)-1]
		}
		return last.Type == node.UpdateClosed
	})
	if last.Clean != clean {
		v.w.Fatalf("clean is %t", last.Clean)
	}
}

func (m *member) openSession(options node.SessionOptions) *node.Session {
	m.w.Helper()
	s, err := m.g.OpenSession(m.w.Context(), options)
	m.w.check(err)
	return s
}

func (w *world) write(s *node.Session, frames ...string) []string {
	w.Helper()
	for _, frame := range frames {
		w.check(s.Write([]byte(frame)))
	}
	return frames
}

func (w *world) close(s *node.Session) node.SessionSummary {
	w.Helper()
	summary, err := s.Close()
	w.check(err)
	return summary
}

func numbered(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprint("frame ", i))
	}
	return texts
}

func TestAnEditingSessionCrossesTwoBridges(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("writer", "first", "second", "watcher")
		writer, watcher := line[0], line[3]
		pong, err := watcher.g.Ping(w.Context(), writer.ID())
		w.check(err)
		same(w, "bridges", pong.Via, line[2].ID(), line[1].ID())

		v, before := watcher.watch(nil), writer.g.Status().Events
		s, random := writer.openSession(node.SessionOptions{}), rand.New(rand.NewPCG(1, 2))
		var typed, rebuilt buffer
		const edits = 5000
		for range edits {
			at := random.IntN(len(typed) + 1)
			frame := edit{At: at, Delete: random.IntN(min(len(typed)-at, 3) + 1), Insert: string([]rune("aé☃𝄞\n")[random.IntN(5):])}.encode()
			typed.apply(frame)
			w.check(s.Write(frame))
		}
		summary := w.close(s)
		v.ends(5*time.Second, true)
		for _, frame := range v.frames() {
			rebuilt.apply([]byte(frame))
		}
		const checkpoints = edits/256 + 1
		if string(rebuilt) != string(typed) || summary.Frames != edits || v.verified() != checkpoints || watcher.g.Status().Events != before+1+checkpoints {
			w.Fatalf("%+v; %d verified; %d new events", summary, v.verified(), watcher.g.Status().Events-before)
		}
	})
}

func TestCheckpointsFollowTheLimits(t *testing.T) {
	simulate(t, func(w *world) {
		m := w.found("a")
		v, s := m.watch(nil), m.openSession(node.SessionOptions{})
		sealed := func(after time.Duration, want int) {
			w.Helper()
			if w.pass(after); v.verified() != want || len(m.read(node.Query{Kind: "session.checkpoint"})) != want {
				w.Fatalf("%d checkpoints, want %d", v.verified(), want)
			}
		}
		sealed(time.Minute, 0)
		w.write(s, "alone")
		same(w, "provisional", v.frames(), "alone")
		sealed(2*time.Second-time.Millisecond, 0)
		sealed(time.Millisecond, 1)
		sealed(time.Hour, 1)

		// Tighter limits bind an open session too. Looser ones wait for the next.
		w.check(m.g.Set(w.Context(), node.CheckpointFrames, 3))
		w.check(m.g.Set(w.Context(), node.CheckpointInterval, 5000))
		w.write(s, "a")
		sealed(0, 1)
		w.write(s, "b", "c", "d")
		sealed(0, 2)
		sealed(2*time.Second, 3)
		w.write(m.openSession(node.SessionOptions{}), "e")
		sealed(4*time.Second, 3)
		sealed(time.Second, 4)

		if err := s.Write(make([]byte, node.MaxFrame+1)); !errors.Is(err, node.ErrTooLarge) {
			w.Fatal(err)
		}
		w.check(s.Write(make([]byte, node.MaxFrame)))
		w.close(s)
		v.ends(0, true)
		w.refused(s.Write(nil), "closed")
	})
}

func TestAWatcherCarriesOnWhenABridgeDies(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "one", "two", "watcher")
		writer, watcher := team[0], team[3]
		diamond := [][2]*member{{writer, team[1]}, {writer, team[2]}, {team[1], watcher}, {team[2], watcher}}
		w.shape(diamond, team...)
		v, s := watcher.watch(nil), writer.openSession(node.SessionOptions{})
		var sent []string
		for i := range 100 {
			if sent = append(sent, w.write(s, numbered(10*i, 10*i+10)...)...); i == 30 {
				inUse := watcher.pathTo(writer).Via[0]
				w.route(slices.DeleteFunc(diamond, func(l [2]*member) bool { return l[0].ID() == inUse || l[1].ID() == inUse }))
			}
			w.pass(20 * time.Millisecond)
		}
		summary := w.close(s)
		v.ends(5*time.Second, true)
		same(w, "frames", v.frames(), sent...)
		if v.verified() != int(summary.Checkpoints) || watcher.Drops()["session_stream_broken"] == 0 || len(v.of(node.UpdateClosed)) != 1 {
			w.Fatalf("%d verified; drops %v", v.verified(), watcher.Drops())
		}
	})
}

func TestAWatcherThatStopsReadingSlowsNobody(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("writer", "bridge", "far")
		hold := make(chan struct{})
		stalled := []*viewing{line[2].watch(hold), line[2].watch(hold), line[1].watch(hold)}
		healthy, s := line[2].watch(nil), line[0].openSession(node.SessionOptions{Window: 1 << 20})
		const frames = 400
		for i := range frames {
			w.check(s.Write(make([]byte, 10_000)))
			if i%20 == 19 {
				w.within(time.Second, "the healthy watcher keeps up", func() bool { return len(healthy.of(node.UpdateFrame)) == i+1 })
			}
		}
		line[2].gets(atOnce, line[0].say("gossip still flows"))
		w.close(s)
		close(hold)
		for _, v := range stalled {
			v.ends(10*time.Second, true)
			if gaps := v.of(node.UpdateGap); len(gaps) != 1 || len(v.frames())+int(gaps[0].Count) != frames {
				w.Fatalf("%d frames, and gaps %v", len(v.frames()), gaps)
			}
		}
	})
}

func TestAMemberWhoWasOfflineGetsCheckpointsAndNoFrames(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "away")
		v := team[1].watch(nil)
		w.isolate(team...)
		s := team[0].openSession(node.SessionOptions{})
		w.write(s, numbered(0, 300)...)
		w.close(s)
		w.pass(time.Minute)
		w.route(nil)
		v.ends(time.Minute, true)
		var file bytes.Buffer
		_, err := team[1].g.Export(w.Context(), &file)
		w.check(err)
		if len(v.frames())+v.verified() > 0 || len(v.of(node.UpdateCheckpoint)) != 2 || bytes.Contains(file.Bytes(), []byte("frame ")) {
			w.Fatalf("told: %v", v.updates.all())
		}
	})
}

func TestRemovalEndsWatchingAndWriting(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("founder", "bridge", "removed")
		founder, removed := line[0], line[2]
		theirs, ours := removed.watch(nil), founder.watch(nil)
		own, other := founder.openSession(node.SessionOptions{}), removed.openSession(node.SessionOptions{})
		w.write(own, "before")
		w.pass(time.Second)
		w.check(founder.g.Remove(w.Context(), removed.ID()))
		w.write(own, "secret")
		w.write(other, "unheard")
		w.pass(time.Second)
		if ends := ours.of(node.UpdateClosed); len(ends) != 1 || ends[0].Session != other.ID() || ends[0].Clean {
			w.Fatalf("ends: %v", ends)
		}
		if slices.Contains(theirs.frames(), "secret") || slices.Contains(ours.frames(), "unheard") || !errors.Is(theirs.err(), node.ErrNotMember) {
			w.Fatalf("the removed got %v and %v; the founder got %v", theirs.frames(), theirs.err(), ours.frames())
		}
	})
}

func TestAWriterThatIsKilledLeavesNoCleanSession(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "watcher")
		writer, watcher := team[0], team[1]
		v, s := watcher.watch(nil), writer.openSession(node.SessionOptions{})
		w.write(s, numbered(0, 260)...)
		w.pass(time.Second)
		w.route([][2]*member{})
		asKilled := writer.copyHome("killed")
		writer.stop()
		v.ends(20*time.Second, false)

		// Someone who starts watching now is told nothing of a session that it never saw.
		later := watcher.watch(nil)
		writer.config.Home = asKilled
		w.route(nil)
		writer.start()
		w.within(time.Minute, "the session is aborted", func() bool { return len(watcher.read(node.Query{Kind: "session.checkpoint"})) == 2 })
		w.pass(time.Minute)
		if len(v.frames()) != 260 || v.verified() != 1 || len(v.of(node.UpdateClosed)) != 1 || len(later.updates.all()) > 0 {
			w.Fatalf("%d frames, %d verified, %d ends; later: %v", len(v.frames()), v.verified(), len(v.of(node.UpdateClosed)), later.updates.all())
		}
	})
}

func TestSeveralWriteOnOneChannelAndALargeStateArrives(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("a", "b", "late")
		first, second := line[0].openSession(node.SessionOptions{}), line[1].openSession(node.SessionOptions{})
		state := bytes.Repeat([]byte("state"), 600_000)
		w.write(first, numbered(0, 10)...)
		w.check(first.SetState(state))
		w.write(first, numbered(10, 600)...)
		w.write(second, numbered(0, 300)...)
		w.refused(first.SetState(make([]byte, node.MaxState+1)), "limit")
		w.converge(time.Second, line...)

		v := line[2].watch(nil)
		w.pass(5 * time.Second)
		got := map[node.ID][]string{}
		for _, u := range v.of(node.UpdateFrame) {
			got[u.Session] = append(got[u.Session], string(u.Payload))
		}
		same(w, "since the state", got[first.ID()], numbered(10, 600)...)
		same(w, "since the checkpoint", got[second.ID()], numbered(256, 300)...)
		if states := v.of(node.UpdateState); len(states) != 1 || !bytes.Equal(states[0].Payload, state) || v.verified() != 5 {
			w.Fatalf("%d states, %d verified", len(states), v.verified())
		}
	})
}
