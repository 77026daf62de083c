package node_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/media"
	"idrelay/node"
)

func (m *member) listedCalls() []string { return slices.Sorted(maps.Keys(m.g.Calls())) }

// askForKeys opens a stream for the keys of a circle's call. next returns the next secret that comes on it, or nil once it has ended.
func (m *member) askForKeys(sender *caller, c chain.Circle) (next func() []byte) {
	s, err := m.g.Mesh().Dial(m.w.Context(), sender.ID(), "call-keys")
	if err != nil {
		return func() []byte { return nil }
	}
	m.w.check(s.Send(map[int]any{1: "@", 3: c}))
	return func() []byte {
		var key struct {
			Secret []byte `cbor:"3,keyasint"`
		}
		if s.Receive(&key, 1<<10) != nil {
			_ = s.Close()
		}
		return key.Secret
	}
}

func TestAPrivateCallIsKnownOnlyToItsCircle(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("founder", "bob", "cat")
		founder, bob, cat := team[0], team[1], team[2]
		bob.convene(cat)
		private := []*caller{bob.joinCallAt(warRoom, node.AllTracks), cat.joinCallAt(warRoom+"~private", node.AllTracks)}
		w.within(10*time.Second, "both hear", func() bool { return w.allHearAll(private, 100) })
		w.expectPaths(private, media.Forwarded)
		same(w, "cat's calls", cat.listedCalls(), warRoom)
		_, err := bob.g.JoinCall(warRoom, 0)
		w.refused(err, "already in the call", warRoom)
		for _, m := range []*member{founder, bridge} {
			same(w, m.name+"'s calls", m.listedCalls())
			m.g.Mesh().EachOffer("call/", func(by node.MemberID, name string, value []byte) {
				if _, err := m.g.Mesh().Log().OpenNotice(bob.warCircle(), by, value); err == nil || strings.Contains(name+string(value), warRoom) {
					w.Errorf("%s reads the offer %s", m.name, name)
				}
			})
			if m.askForKeys(private[0], bob.warCircle())() != nil {
				w.Fatalf("%s was given a key", m.name)
			}
		}

		// To the founder the name is a public call's, which is another one.
		public := []*caller{founder.joinCallAt(warRoom, node.AllTracks), cat.joinCallAt(warRoom+"~public", node.AllTracks)}
		w.within(10*time.Second, "both hear in public", func() bool { return w.allHearAll(public, 100) })
		if !w.allHearAll(private, 100) || len(public[0].hear())+len(public[1].hear()) > 0 {
			w.Fatal("the two calls are not apart")
		}
		same(w, "bob's calls", bob.listedCalls(), warRoom, warRoom+"~public")
		if call, err := cat.g.Call(warRoom); err != nil || call != private[1].call {
			w.Fatalf("the bare name gives another call: %v", err)
		}

		bob.admitToWarRoom(founder)
		w.within(time.Minute, "a newcomer lists the call", func() bool { return len(founder.g.Calls()) == 2 && len(founder.g.Calls()[warRoom]) == 2 })
		private = append(private, founder.joinCallAt(warRoom+"~private", node.AllTracks))
		w.within(10*time.Second, "all three hear", func() bool { return w.allHearAll(private, 100) })
	})
}

func TestBothSidesOfADirectCallMeet(t *testing.T) {
	simulate(t, func(w *world) {
		_, team := w.star("founder", "al", "bo")
		founder, al, bo := team[0], team[1], team[2]
		// At once, and before they have a key, so that each makes one and begins the call.
		both := []*caller{al.joinCallAt("@bo", node.AllTracks), bo.joinCallAt("@al", node.AllTracks)}
		third := founder.joinCallAt("@bo", node.AllTracks)
		w.within(time.Minute, "both hear", func() bool { return w.allHearAll(both, 100) })
		same(w, "what the founder hears", third.hear())
		address, err := al.g.Direct("bo")
		w.check(err)
		if same(w, "al's calls", al.listedCalls(), address); len(al.g.Calls()[address]) != 2 || len(bo.g.Calls()) != 2 || len(founder.g.Calls()) != 1 {
			w.Fatalf("al lists %v, bo %v and the founder %v", al.g.Calls(), bo.g.Calls(), founder.g.Calls())
		}
		_, err = al.g.JoinCall("@nobody", 0)
		w.refused(err, "nobody")
		_, err = al.g.JoinCall("", 0)
		w.refused(err, "1 to 64 bytes")
	})
}

func TestAnExclusionChangesAPrivateCallsKeys(t *testing.T) {
	eachExclusion(t, func(w *world, bob, cat, phone *member, exclude func()) {
		all := []*caller{bob.joinCallAt(warRoom, node.AllTracks), cat.joinCallAt(warRoom, node.AllTracks), phone.joinCallAt(warRoom, node.AllTracks)}
		w.within(10*time.Second, "all hear all", func() bool { return w.allHearAll(all, 100) })
		stays := cat.askForKeys(all[0], bob.warCircle())
		stays()
		goes := phone.askForKeys(all[0], bob.warCircle())
		shared := goes()
		if shared == nil || !slices.Equal(shared, stays()) {
			w.Fatal("the two do not hold one key")
		}
		exclude()
		all[0].speak(0, "afterwards", 100)
		if next := stays(); next == nil || slices.Equal(next, shared) || goes() != nil {
			w.Fatal("the key has not changed for just those who stay")
		}
		w.within(time.Minute, "the excluded is out of the call", func() bool { return errors.Is(all[2].call.Send(0, nil), node.ErrLeft) })
		w.within(10*time.Second, "the rest hear each other", func() bool { return w.allHearAll(all[:2], 100) })
		same(w, "what the excluded hears", all[2].hear())
		if _, err := phone.g.JoinCall(warRoom, 0); err == nil || len(phone.g.Calls()) > 0 || len(bob.g.Calls()[warRoom]) != 2 {
			w.Fatalf("joining again gives %v; it lists %v, and bob %v", err, phone.g.Calls(), bob.g.Calls())
		}
	})
}
