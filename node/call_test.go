package node_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"idrelay/media"
	"idrelay/node"
	"idrelay/relay"
)

type caller struct {
	*member
	call  *node.Call
	heard tally[string]
}

func (m *member) joinCall(usual node.Tracks) *caller {
	m.w.Helper()
	return m.joinCallAt("standup", usual)
}

func (m *member) joinCallAt(address string, usual node.Tracks) *caller {
	m.w.Helper()
	call, err := m.g.JoinCall(address, usual)
	m.w.check(err)
	c := &caller{member: m, call: call}
	go func() {
		for p, err := call.Receive(context.Background()); err == nil; p, err = call.Receive(context.Background()) {
			c.heard.add(strings.TrimRight(string(p.Payload), "."))
		}
	}()
	return c
}

func (c *caller) speak(track uint8, text string, size int) {
	c.w.Helper()
	c.w.check(c.call.Send(track, []byte(text+strings.Repeat(".", max(size-len(text), 0)))))
}

// hear returns what has come since it was last called, in order of text.
func (c *caller) hear() []string {
	synctest.Wait()
	return slices.Sorted(slices.Values(c.heard.cut(0)))
}

// allHearAll has each say its name once, and reports whether each heard just the others.
func (w *world) allHearAll(callers []*caller, size int) bool {
	for _, c := range callers {
		c.hear()
		c.speak(0, c.name, size)
	}
	w.pass(atOnce)
	return !slices.ContainsFunc(callers, func(c *caller) bool {
		heard := c.hear()
		return len(heard) != len(callers)-1 || len(slices.Compact(heard)) != len(callers)-1
	})
}

func (w *world) expectPaths(callers []*caller, want media.Path) {
	w.Helper()
	for _, c := range callers {
		status := c.call.Status()
		if len(status.Legs) != len(callers)-1 || status.Forwarder != callers[0].call.Status().Forwarder ||
			slices.ContainsFunc(status.Legs, func(leg media.Leg) bool { return leg.Path != want }) {
			w.Fatalf("%s: %+v", c.name, status)
		}
	}
}

func TestACallGrowsFromAMeshToAForwarderAndOutlivesIt(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("a", "b", "c", "d", "e", "f", "g", "h")
		var callers []*caller
		for _, m := range team[:6] {
			callers = append(callers, m.joinCall(node.AllTracks))
		}
		w.pass(time.Second)
		if w.expectPaths(callers, media.Direct); !w.allHearAll(callers, 100) || !w.allHearAll(callers, 1472) {
			w.Fatal("not all hear all in the mesh")
		}
		if s := callers[0].call.Status(); s.Mode != "mesh" || s.Uploaded != 2*5 || s.Legs[0].Sent != 2 || s.Legs[0].Received != 2 || s.Legs[0].Lost != 0 {
			w.Fatalf("%+v", s)
		}

		callers = append(callers, team[6].joinCall(node.AllTracks), team[7].joinCall(node.AllTracks))
		w.pass(time.Second)
		w.expectPaths(callers, media.Forwarded)
		at := slices.IndexFunc(callers, func(c *caller) bool { return c.ID().String() == c.call.Status().Forwarder })
		forwarder, others := callers[at], slices.Delete(slices.Clone(callers), at, at+1)
		before, sentBefore := others[0].call.Status().Uploaded, w.net.Sent(others[0].ip)
		for range 10 {
			if !w.allHearAll(callers, node.MaxPacket) {
				w.Fatal("not all hear all through the forwarder")
			}
		}
		if n, bytes := others[0].call.Status().Uploaded-before, w.net.Sent(others[0].ip)-sentBefore; n != 10 || bytes > 2*10*node.MaxPacket {
			w.Fatalf("10 packets were uploaded as %d, in %d bytes", n, bytes)
		}

		forwarder.vanish()
		w.within(3*time.Second, "the call is back", func() bool { return w.allHearAll(others, 100) })
		w.pass(time.Minute)
		w.expectPaths(others, media.Forwarded)
		others[0].call.Leave()
		w.within(time.Second, "it is a mesh again", func() bool { return others[1].call.Status().Mode == "mesh" && w.allHearAll(others[1:], 100) })
	})
}

func TestAReceiverGetsOnlyTheTracksThatItAskedFor(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("sender", "bridge", "picky", "greedy")
		bridge := team[1]
		w.shape([][2]*member{{team[0], bridge}, {team[2], bridge}, {team[3], bridge}}, team...)
		sender, picky, greedy := team[0].joinCall(0), team[2].joinCall(1<<0), team[3].joinCall(node.AllTracks)
		w.pass(time.Second)
		w.expectPaths([]*caller{sender, picky, greedy}, media.Forwarded)
		events, before := bridge.g.Status().Events, w.net.Sent(bridge.ip)
		sender.speak(0, "secret audio", 100)
		for range 20 {
			sender.speak(1, "secret video", 1000)
		}
		w.pass(atOnce)
		same(w, "picky", picky.hear(), "secret audio")
		if heard, bytes := len(greedy.hear()), w.net.Sent(bridge.ip)-before; heard != 21 || bytes > 30_000 || sender.call.Status().Uploaded != 21 {
			w.Fatalf("greedy heard %d; the bridge sent %d bytes; %+v", heard, bytes, sender.call.Status())
		}

		picky.call.Want(sender.ID(), 1<<1)
		greedy.call.Leave()
		w.pass(atOnce)
		sender.speak(0, "audio", 100)
		sender.speak(1, "video", 100)
		w.pass(time.Second)
		same(w, "picky", picky.hear(), "video")
		if n := sender.call.Status().Uploaded; n != 22 || bridge.g.Status().Events != events || len(bridge.holding("secret")) > 0 {
			w.Fatalf("%d uploads; %d new events", n, bridge.g.Status().Events-events)
		}
	})
}

// keyOf asks a participant for its current key, as a member's altered software could.
func (m *member) keyOf(sender *caller) (s *relay.Stream, key map[int]any, err error) {
	if s, err = m.g.Mesh().Dial(m.w.Context(), sender.ID(), "call-keys"); err == nil {
		m.w.check(s.Send(map[int]any{1: "standup"}))
		err = s.Receive(&key, 1<<10)
	}
	return s, key, err
}

func TestOnlyThoseInACallHoldItsCurrentKeys(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("sender", "forwarder", "leaver")
		sender, forwarder, leaver := line[0].joinCall(node.AllTracks), line[1], line[2].joinCall(node.AllTracks)
		w.pass(time.Second)
		if _, _, err := forwarder.keyOf(sender); err == nil {
			w.Fatal("a forwarder outside the call was given a key")
		}
		// It can get the packets, which are of no use without.
		tap, err := forwarder.g.Mesh().Dial(w.Context(), sender.ID(), "call-leg")
		w.check(err)
		w.check(tap.Send(map[int]any{1: "standup", 3: [][]any{{sender.ID(), []int{}, 1}}}))
		epoch := func() string {
			w.pass(atOnce)
			sender.speak(0, "secret", 0)
			var p []byte
			for len(p) == 0 {
				p, err = tap.ReadMessage(nil, 1<<10)
				w.check(err)
			}
			if strings.Contains(string(p), "secret") {
				w.Fatal("the packet is in the clear")
			}
			return fmt.Sprint(uint32(p[9])<<24 | uint32(p[10])<<16 | uint32(p[11])<<8 | uint32(p[12]))
		}

		first := epoch()
		kept, key, err := leaver.keyOf(sender)
		if w.check(err); fmt.Sprint(key[2]) == first || fmt.Sprint(key[2]) != epoch() {
			w.Fatal("a new listener did not get a new key, or not the one in use")
		}
		leaver.call.Leave() // but it keeps that stream open
		w.pass(time.Second)
		later := epoch()
		for ; err == nil; err = kept.Receive(&key, 1<<10) {
			if fmt.Sprint(key[2]) == later {
				w.Fatal("someone who left holds the key in use")
			}
		}
	})
}

func TestAPairSwitchesToADirectLegWhenItCan(t *testing.T) {
	simulate(t, func(w *world) {
		line := w.line("a", "first", "second", "b")
		callers := []*caller{line[0].joinCall(node.AllTracks), line[3].joinCall(node.AllTracks)}
		w.pass(2 * time.Second)
		if w.expectPaths(callers, media.Forwarded); !w.allHearAll(callers, 1472) {
			w.Fatal("nothing is heard across two bridges")
		}
		w.shape(nil, line...)
		if w.expectPaths(callers, media.Direct); !w.allHearAll(callers, 100) {
			w.Fatal("nothing is heard directly")
		}

		// Datagrams are not sent again.
		w.net.Degrade(5*time.Millisecond, 0.2)
		for range 200 {
			callers[0].speak(0, "lossy", 1000)
			w.pass(20 * time.Millisecond)
		}
		w.net.Degrade(5*time.Millisecond, 0)
		w.pass(time.Second)
		callers[0].speak(0, "last", 0)
		w.pass(time.Second)
		if out, in := callers[0].call.Status().Legs[0], callers[1].call.Status().Legs[0]; in.Lost == 0 || in.Received+in.Lost != out.Sent {
			w.Fatalf("sent %+v; received %+v", out, in)
		}
	})
}
