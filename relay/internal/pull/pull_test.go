package pull

import (
	"testing"
	"time"
)

const ms = time.Millisecond

func at(d time.Duration) time.Time { return time.Unix(1e9, 0).Add(d) }

func turn(t *testing.T, s *Schedule, p *Pull, lacking uint64, now, want time.Duration) {
	t.Helper()
	if wait := s.Turn(p, lacking, at(now)); wait != want {
		t.Fatalf("lacking %d at %v, it waits %v, want %v", lacking, now, wait, want)
	}
}

func TestAPullWaitsWhileGossipBringsItsEventsFastEnough(t *testing.T) {
	var s Schedule
	p := s.Begin(nil, 1000)
	s.HeardGossip(at(0))
	turn(t, &s, p, 1000, 10*ms, gossipGrace)
	s.HeardGossip(at(200 * ms))
	turn(t, &s, p, 1000-leastPace, 210*ms, gossipGrace)
	if !s.Waiting(p, 1) || s.Waiting(p, 0) {
		t.Fatal("it should wait for just as long as it lacks something")
	}
	s.HeardGossip(at(400 * ms))
	turn(t, &s, p, 1000-2*leastPace+1, 410*ms, 0)
}

func TestOldGossipHoldsNothingBack(t *testing.T) {
	var s Schedule
	s.HeardGossip(at(0))
	turn(t, &s, s.Begin(nil, 5), 5, gossipGrace, 0)
}

func TestOnePeerIsFetchedFromAtATime(t *testing.T) {
	var s Schedule
	idle, first, second, third := s.Begin(nil, 0), s.Begin(nil, 900), s.Begin(nil, 900), s.Begin(nil, 900)
	turn(t, &s, idle, 0, 0, 0)
	turn(t, &s, first, 900, 0, 0)
	turn(t, &s, second, 900, 0, pullGrace)
	turn(t, &s, third, 900, 0, pullGrace)
	if !s.Waiting(second, 500) {
		t.Fatal("it does not wait for the first")
	}
	if s.End(first); s.Waiting(second, 500) || len(s.Pulls()) != 3 {
		t.Fatal("it waits for a pull that has ended")
	}
	turn(t, &s, second, 500, time.Second, 0)
	turn(t, &s, third, 500, time.Second, pullGrace)
}

func TestAPeerThatTricklesOrWhoseTipsRecedeIsGotRound(t *testing.T) {
	for _, lacking := range []uint64{899, 900, 2000} {
		var s Schedule
		slow, other := s.Begin(nil, 900), s.Begin(nil, 900)
		turn(t, &s, slow, 900, 0, 0)
		turn(t, &s, other, 900, 0, pullGrace)
		turn(t, &s, other, lacking, pullGrace, 0)
	}
}

func TestRestAfterAPull(t *testing.T) {
	for outcome, want := range map[Outcome]struct {
		rest  time.Duration
		again bool
	}{Done: {50 * ms, false}, Failed: {2 * time.Second, true}, Wasteful: {30 * time.Second, true}, Newer: {30 * time.Second, false}} {
		if rest, again := outcome.Rest(); rest != want.rest || again != want.again {
			t.Errorf("outcome %d: %v, %v", outcome, rest, again)
		}
	}
}

func TestPullsFromAGuestAreSpaced(t *testing.T) {
	for _, c := range []struct {
		last   Outcome
		member bool
		after  time.Duration
		want   bool
	}{
		{Done, false, time.Second, false}, {Done, false, guestSpacing, true}, {Failed, true, 0, true},
		{Newer, true, guestSpacing, false}, {Newer, false, longRest, true},
	} {
		var g Guest
		if !g.Begin(c.member, at(0)) || g.Begin(true, at(0)) || !g.Pulling() {
			t.Fatal("one pull may begin, and only one")
		}
		if g.End(c.last, at(0)); g.Newer() != (c.last == Newer) || g.Begin(c.member, at(c.after)) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestTheFirstWriteIsHeldUntilOwnEventsAreBack(t *testing.T) {
	type step struct {
		Recovery
		now, wait time.Duration
	}
	const s = time.Second
	behind, coming := Recovery{Synced: true, Behind: true}, Recovery{Synced: true, Behind: true, Advanced: true}
	for name, steps := range map[string][]step{
		"alone":                  {{Recovery{Alone: true}, 0, 0}},
		"synced":                 {{Recovery{}, 0, 2 * s}, {Recovery{Synced: true}, s, 0}},
		"nobody answers":         {{Recovery{Advanced: true}, s, s}, {Recovery{}, 3 * s, 0}},
		"own events keep coming": {{coming, s, 4 * s}, {coming, 4 * s, 4 * s}, {Recovery{Synced: true}, 5 * s, 0}},
		"own events stop coming": {{coming, s, 4 * s}, {behind, 4 * s, s}, {behind, 5 * s, 0}},
	} {
		hold := HoldFirstWrite(at(0))
		for i, step := range steps {
			if wait := hold.Wait(step.Recovery, at(step.now)); wait != step.wait {
				t.Errorf("%s, step %d: %v, want %v", name, i, wait, step.wait)
			}
		}
	}
}
