package node_test

import (
	"bytes"
	"crypto/ecdh"
	"errors"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/session"
)

// warRoom is the private channel that these tests meet in.
const warRoom = "war-room"

// convene has m make warRoom, and waits until everyone that is running has heard.
func (m *member) convene(with ...*member) {
	m.w.Helper()
	m.makeChannel(warRoom, with...)
	m.w.pass(5 * time.Second)
}

func (m *member) admitToWarRoom(other *member) {
	m.w.Helper()
	_, err := m.g.AddToChannel(m.w.Context(), warRoom, other.ID())
	m.w.check(err)
}

func (m *member) expelFromWarRoom(other *member) {
	m.w.Helper()
	_, err := m.g.RemoveFromChannel(m.w.Context(), warRoom, other.ID())
	m.w.check(err)
}

func (m *member) tell(address, text string) node.ID {
	m.w.Helper()
	return m.mustPost(node.Message{Channel: address}, text)
}

func (m *member) listedSessions() []node.SessionInfo {
	m.w.Helper()
	all, err := m.g.Sessions()
	m.w.check(err)
	return all
}

// isServed reports whether a writer answers m's greeting for a session.
func (m *member) isServed(writer *member, id node.ID) bool {
	m.w.Helper()
	stream, err := m.g.Mesh().Dial(m.w.Context(), writer.ID(), "session")
	if err != nil {
		return false
	}
	defer func() { _ = stream.Close() }()
	key, err := ecdh.X25519().GenerateKey(nil)
	m.w.check(err)
	m.w.check(stream.WriteMessage(chain.Encode(session.Greeting{Session: id, Key: [32]byte(key.PublicKey().Bytes())})))
	answer, err := stream.ReadMessage(nil, 1<<20)
	return err == nil && len(answer) > 0
}

// isUntroubled fails if m's status shows anything amiss, but for its unsaved words.
func (m *member) isUntroubled() {
	m.w.Helper()
	if s := m.g.Status(); s.Unopened+s.Behind > 0 || m.warns(`group "team"`) {
		m.w.Fatalf("%s: %+v, %q", m.name, s, m.Status().Warnings)
	}
}

// exclusions are the ways for eve's phone to lose its place in bob's warRoom.
var exclusions = map[string]func(founder, bob, eve, phone *member){
	"taken off the list": func(_, bob, eve, _ *member) { bob.expelFromWarRoom(eve) },
	"leaves the channel": func(_, _, eve, _ *member) {
		_, err := eve.g.LeaveChannel(eve.w.Context(), warRoom)
		eve.w.check(err)
	},
	"removed": func(founder, _, eve, _ *member) { founder.w.check(founder.g.Remove(founder.w.Context(), eve.ID())) },
	"revoked": func(_, _, eve, phone *member) {
		eve.w.check(eve.RevokeDevice(eve.w.Context(), phone.ID(), node.RevokeOptions{}))
	},
}

// eachExclusion tells a story for each. exclude returns as soon as bob has heard, with no more time passing than that takes.
func eachExclusion(t *testing.T, story func(w *world, bob, cat, phone *member, exclude func())) {
	for name, exclusion := range exclusions {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				_, team := w.star("founder", "bob", "cat", "eve")
				w.route(nil)
				bob, cat, eve := team[1], team[2], team[3]
				phone := eve.linkDevice("phone")
				w.converge(time.Minute, bob, phone)
				bob.convene(cat, eve)
				story(w, bob, cat, phone, func() {
					exclusion(team[0], bob, eve, phone)
					for view := bob.g.Mesh().Log().View(); view.State().May(phone.ID(), group.ReadIn(bob.warCircle())); view = bob.g.Mesh().Log().View() {
						<-view.Replaced()
					}
				})
			})
		})
	}
}

func (m *member) warCircle() chain.Circle {
	state := m.g.Mesh().Log().View().State()
	return state.People().PrivateCircles(state.Device(m.ID()).Person)[0]
}

func TestOnlyItsCircleWatchesAPrivateSession(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("founder", "bob", "cat")
		founder, bob, cat := team[0], team[1], team[2]
		bob.convene(cat)
		inside, beside, outside := cat.watchAt(warRoom, nil), cat.watchAt(warRoom+"~public", nil), founder.watchAt(warRoom, nil)
		w.refused(founder.watchAt(warRoom+"~private", nil).err(), "no private channel")
		_, err := founder.g.OpenSession(w.Context(), node.SessionOptions{Channel: warRoom + "~private"})
		w.refused(err, "no private channel")

		s := bob.openSession(node.SessionOptions{Channel: warRoom, Audit: true})
		frames := w.write(s, "secret frame 1", "secret frame 2")
		w.check(s.SetState([]byte("secret state")))
		w.pass(5 * time.Second)
		if !cat.isServed(bob, s.ID()) || founder.isServed(bob, s.ID()) || bridge.isServed(bob, s.ID()) {
			w.Fatal("the session is not served to just its circle")
		}
		if all := cat.listedSessions(); len(all) != 1 || all[0].Channel != warRoom || !all[0].Private || !all[0].Open {
			w.Fatalf("%+v", all)
		}
		w.close(s)
		inside.ends(time.Minute, true)
		same(w, "cat's frames", inside.frames(), frames...)
		w.converge(time.Minute, founder, bob, cat, bridge)
		w.pass(5 * time.Second)
		if n := len(beside.updates.all()) + len(outside.updates.all()) + len(founder.listedSessions()) + len(bridge.listedSessions()); n > 0 {
			w.Fatalf("%d things show outside the room", n)
		}
		for _, m := range []*member{founder, bridge} {
			if _, err := m.g.LastState(w.Context(), s.ID().String()); !errors.Is(err, node.ErrNotFound) {
				w.Fatalf("%s asks for the state: %v", m.name, err)
			}
			m.isUntroubled()
			m.stop()
			m.holdsNone("secret ", warRoom)
			m.start()
		}

		// The other way round, a public session of that name is not taken for the room's.
		public := founder.openSession(node.SessionOptions{Channel: warRoom})
		w.write(public, "in the open")
		w.close(public)
		beside.ends(time.Minute, true)
		same(w, "cat's frames in the room", inside.frames(), frames...)
		if all := cat.listedSessions(); all[0].Channel != warRoom+"~public" || all[0].Private {
			w.Fatalf("%+v", all)
		}

		bob.admitToWarRoom(founder)
		w.within(time.Minute, "a newcomer has the last state", func() bool {
			state, _ := founder.g.LastState(w.Context(), s.ID().String())
			return bytes.Equal(state.Payload, []byte("secret state"))
		})
		replayed := &viewing{w: w}
		for u, err := range founder.g.Replay(w.Context(), s.ID().String()) {
			replayed.take(u, err)
		}
		replayed.ends(0, true)
		same(w, "the newcomer's replay", replayed.frames(), frames...)
	})
}

func TestAnExclusionEndsAWatchBeforeTheNextFrame(t *testing.T) {
	eachExclusion(t, func(w *world, bob, cat, phone *member, exclude func()) {
		stays, goes := cat.watchAt(warRoom, nil), phone.watchAt(warRoom, nil)
		s := bob.openSession(node.SessionOptions{Channel: warRoom, Audit: true})
		before := w.write(s, "before")
		w.pass(5 * time.Second)
		exclude()
		all := slices.Concat(before, w.write(s, "afterwards"))
		w.check(s.SetState([]byte("afterwards")))
		w.within(time.Minute, "the watch ends", func() bool { return goes.err() != nil })
		if phone.isServed(bob, s.ID()) {
			w.Fatal("it is served again")
		}
		w.close(s)
		stays.ends(time.Minute, true)
		same(w, "cat's frames", stays.frames(), all...)
		same(w, "the excluded's frames", goes.frames(), before...)
		for u, err := range phone.g.Replay(w.Context(), s.ID().String()) {
			if w.check(err); bytes.Equal(u.Payload, []byte("afterwards")) {
				w.Fatal("the excluded replays what came later")
			}
		}
	})
}

func TestAnExclusionEndsAWritersSession(t *testing.T) {
	eachExclusion(t, func(w *world, bob, _, phone *member, exclude func()) {
		seen := bob.watchAt(warRoom, nil)
		s := phone.openSession(node.SessionOptions{Channel: warRoom, Audit: true})
		before := w.write(s, "before")
		w.pass(5 * time.Second)
		exclude()
		seen.ends(time.Minute, false)
		w.within(time.Minute, "the writer is told", func() bool { return s.Write([]byte("afterwards")) != nil })
		if _, err := s.Close(); err == nil {
			w.Fatal("it was closed")
		}
		same(w, "bob's frames", seen.frames(), before...)
		if all := bob.listedSessions(); len(all) != 1 || all[0].Open {
			w.Fatalf("%+v", all)
		}
	})
}

func TestAWriterWhoIsLetBackInAbortsWhatItLeftOpen(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("bob", "eve")
		bob, eve := team[0], team[1]
		bob.convene(eve)
		private := eve.openSession(node.SessionOptions{Channel: warRoom, Audit: true})
		w.check(private.SetState([]byte("kept")))
		w.pass(5 * time.Second)
		bob.expelFromWarRoom(eve)
		w.pass(5 * time.Second)
		w.refused(private.Write(nil), "no longer in")
		w.refused(eve.watchAt(warRoom, nil).err(), "no longer in")
		_, err := eve.g.OpenSession(w.Context(), node.SessionOptions{Channel: warRoom})
		w.refused(err, "no longer in")
		same(w, "eve's sessions", eve.listedSessions())

		bob.admitToWarRoom(eve)
		w.within(time.Minute, "it is aborted, with its state", func() bool {
			state, _ := bob.g.LastState(w.Context(), private.ID().String())
			return string(state.Payload) == "kept"
		})
		if all := bob.listedSessions(); len(all) != 1 || all[0].Open {
			w.Fatalf("%+v", all)
		}
	})
}

func TestAPrivateSessionIsAbortedInPrivateAfterACrash(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("founder", "bob", "cat")
		founder, bob, cat := team[0], team[1], team[2]
		s := bob.openSession(node.SessionOptions{Channel: "@cat", Audit: true})
		w.check(s.SetState([]byte("secret state")))
		w.pass(5 * time.Second)
		crashed := bob.copyHome("crashed")
		bob.vanish()
		bob.stop()
		bob.config.Home = crashed
		bob.start()
		w.route(nil)
		w.within(time.Minute, "cat has the last state", func() bool {
			state, _ := cat.g.LastState(w.Context(), s.ID().String())
			return string(state.Payload) == "secret state"
		})
		w.converge(time.Minute, founder, cat)
		same(w, "the founder's checkpoints", textsOf(founder.read(node.Query{Kind: "session."})))
	})
}

func TestPrivateLiveMessagesAreFramesThatAnOutsiderCarries(t *testing.T) {
	t.Run("channel", func(t *testing.T) { carryLiveMessages(t, warRoom, warRoom) })
	t.Run("direct", func(t *testing.T) { carryLiveMessages(t, "@cat", "@bob") })
}

// carryLiveMessages takes a room's address for bob, and for cat.
func carryLiveMessages(t *testing.T, bobs, cats string) {
	simulate(t, func(w *world) {
		founder := w.foundEncrypted("founder")
		ticket := founder.ticket(2)
		bob, cat := w.add("bob").join(ticket), w.add("cat").join(ticket)
		w.converge(time.Minute, founder, bob, cat)
		bob.convene(cat)
		w.check(bob.g.SetChannel(w.Context(), node.Channel{Name: bobs, Mode: node.Live, KeepMs: time.Hour.Milliseconds()}))
		w.converge(time.Minute, founder, bob, cat)
		seen := cat.watchAt(cats, nil)
		bob.tell(bobs, "secret 1")
		w.pass(time.Second)
		same(w, "cat's frames", seen.frames(), "secret 1")
		cat.stop()
		bob.tell(bobs, "secret 2")
		bob.tell(node.DefaultChannel, "public")
		w.pass(5 * time.Second)
		bob.stop()

		cat.start()
		w.within(time.Minute, "cat has all", func() bool { return len(cat.texts()) == 3 })
		got := cat.read(node.Query{Channel: cats})
		if same(w, "the room", textsOf(got), "secret 1", "secret 2"); !got[1].Private || got[1].Expires.Sub(got[1].Time) > 2*time.Hour {
			w.Fatalf("%+v", got[1])
		}
		same(w, "the unread", textsOf(cat.read(node.Query{Channel: cats, Unread: true})), "secret 1", "secret 2")
		same(w, "the founder's messages", founder.texts(), "public")
		founder.isUntroubled()
		founder.verifies()
		founder.stop()
		founder.holdsNone("secret ", warRoom)
		founder.start()
		w.pass(2*time.Hour + 5*time.Minute)
		same(w, "the founder's blobs once they have expired", w.filesIn(founder.blobDir()))
	})
}

func TestWhoeverIsAddedReadsTheLiveMessagesThatItCarried(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("founder", "bob")
		founder, bob := team[0], team[1]
		bob.convene()
		w.check(bob.g.SetChannel(w.Context(), node.Channel{Name: warRoom, Mode: node.Live}))
		bob.tell(warRoom, "before")
		w.pass(5 * time.Second)
		bob.admitToWarRoom(founder)
		bob.tell(warRoom, "meanwhile")
		founder.reads("before", "meanwhile")
		bob.expelFromWarRoom(founder)
		bob.tell(warRoom, "afterwards") // in the same session
		w.converge(time.Minute, founder, bob)
		w.pass(5 * time.Second)
		founder.reads("before", "meanwhile")
		founder.isUntroubled()
	})
}
