package node_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

func (m *member) hasLastState(s *node.Session, index uint64, want string) {
	m.w.Helper()
	u, err := m.g.LastState(m.w.Context(), s.ID().Short())
	if err != nil || u.Type != node.UpdateState || u.AuthorName != "writer" || u.Index != index || string(u.Payload) != want {
		m.w.Fatalf("%s has %q's state %.40q before frame %d, and error %v", m.name, u.AuthorName, u.Payload, u.Index, err)
	}
}

func (m *member) lacksLastState(s *node.Session, why string) {
	m.w.Helper()
	_, err := m.g.LastState(m.w.Context(), s.ID().String())
	if m.w.refused(err, why); !errors.Is(err, node.ErrNotFound) {
		m.w.Fatalf("%v is not ErrNotFound", err)
	}
}

func (m *member) blobBytesAfterCompacting() uint64 {
	m.w.Helper()
	_, err := m.Compact(m.w.Context())
	m.w.check(err)
	m.w.pass(time.Minute) // for the status to count again
	return m.Status().Storage.Blobs
}

func TestAMemberWhoWasOfflineHasTheLastState(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "present", "away")
		writer, present, away := team[0], team[1], team[2]
		away.stop()
		watching, s := present.watch(nil), writer.openSession(node.SessionOptions{Audit: true})
		const size = 300 << 10
		var state string
		for i := range 10 {
			state = strings.Repeat(fmt.Sprint(i), size)
			w.write(s, "an edit")
			w.check(s.SetState([]byte(state)))
			w.pass(time.Second)
		}
		if used := writer.Status().Storage.Blobs; used > 2*size {
			w.Fatalf("the states that were replaced still take %d bytes", used)
		}
		present.lacksLastState(s, "has not ended")
		w.write(s, "after the state")
		w.close(s)
		watching.ends(time.Minute, true)
		w.pass(5 * time.Second)
		writer.hasLastState(s, 10, state)
		writer.stop()

		away.start()
		w.converge(time.Minute, present, away)
		away.hasLastState(s, 10, state)
		replayed := &viewing{w: w}
		for u, err := range away.g.Replay(w.Context(), s.ID().String()) {
			replayed.take(u, err)
		}
		if replayed.ends(0, true); len(replayed.frames()) != 11 || replayed.verified() != len(replayed.of(node.UpdateCheckpoint)) {
			w.Fatalf("the replay has %d frames and %d verified checkpoints", len(replayed.frames()), replayed.verified())
		}
		writer.start()
		for _, m := range team {
			if used := m.blobBytesAfterCompacting(); used < size || used > 2*size {
				w.Fatalf("%s keeps %d bytes, which is not one state", m.name, used)
			}
			m.verifies()
		}

		away.stop()
		skewed(91 * 24 * time.Hour)(&away.config)
		away.start()
		away.lacksLastState(s, "expired")
	})
}

func TestTheLastStateOutlivesItsWritersCrash(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("writer", "other")
		writer := team[0]
		s := writer.openSession(node.SessionOptions{Audit: true})
		w.check(s.SetState([]byte("an early draft")))
		w.write(s, "one", "two")
		w.check(s.SetState([]byte("the secret plan")))
		w.write(s, "three")
		w.pass(5 * time.Second)
		writer.blobBytesAfterCompacting()
		writer.hasLastState(s, 2, "the secret plan")

		crashed := writer.copyHome("crashed")
		writer.vanish()
		writer.stop()
		writer.config.Home = crashed
		writer.start()
		writer.hasLastState(s, 2, "the secret plan")
		w.shape(nil, team...)
		w.converge(time.Minute, team...)
		for _, m := range team {
			m.hasLastState(s, 2, "the secret plan")
			m.verifies()
		}
		if w.encrypts() {
			writer.holdsNone("the secret plan")
		}
	})
}

func TestWhichSessionsHaveALastState(t *testing.T) {
	simulate(t, func(w *world) {
		writer := w.found("writer")
		open := func(audit bool, states ...string) *node.Session {
			s := writer.openSession(node.SessionOptions{Audit: audit})
			for _, state := range states {
				w.check(s.SetState([]byte(state)))
			}
			return s
		}
		largest := strings.Repeat("x", node.MaxState)
		plain, stateless, emptied, full, stopped := open(false, "a"), open(true), open(true, "a", ""), open(true, largest), open(true, "b")
		for _, s := range []*node.Session{plain, stateless, emptied, full} {
			w.close(s)
		}
		writer.stop()
		writer.start()
		writer.lacksLastState(plain, "kept no state")
		writer.lacksLastState(stateless, "ended with no state")
		writer.hasLastState(emptied, 0, "")
		writer.hasLastState(full, 0, largest)
		writer.hasLastState(stopped, 0, "b")
	})
}

func TestABridgeKeepsALastStateThatItCannotRead(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, readers := w.star("writer", "away")
		writer, away := readers[0], readers[1]
		away.stop()
		s := writer.openSession(node.SessionOptions{Audit: true})
		w.check(s.SetState([]byte("the secret plan")))
		w.close(s)
		w.pass(5 * time.Second)
		writer.stop()
		away.start()
		w.converge(time.Minute, bridge, away)
		away.hasLastState(s, 0, "the secret plan")
		bridge.holdsNone("the secret plan")
	})
}
