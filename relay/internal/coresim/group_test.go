package coresim

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"idrelay/relay/internal/reach"
)

var (
	size = flag.Int("members", 100, "how many members TestAGroup has, up to 10,001")
	seed = flag.Uint64("seed", 1, "its seed")
)

const (
	formingTime = 20 * time.Second
	downTime    = 20 * time.Second
	// A phase has so many messages from random members, evenly spaced.
	phaseMessages = 60
	phaseTime     = time.Minute
)

// A tally is what all members have done in a phase.
type tally struct {
	copies, pulled int
	// hops counts the messages that came first by gossip, by their relays.
	hops                 [maxHops + 1]int
	delays               []time.Duration
	syncBytes, noteBytes int
	// ends is twice the links that there are.
	ends int
}

// noteFlooded charges a note to every link once. Where two ends send it at the same time it crosses twice.
func (t *tally) noteFlooded(note *reach.Note) { t.noteBytes += len(note.Bytes()) * t.ends / 2 }

// linkBegun charges the notes that a new link is sent, taking one as typical.
func (t *tally) linkBegun(typical *reach.Note, known int) {
	if t.ends++; typical != nil {
		t.noteBytes += len(typical.Bytes()) * known
	}
}

// A report has a phase's figures. Bytes are what each member sends in a second.
type report struct {
	links, copies, hops, pulledShare float64
	mostHops                         int
	// typical is the median of all deliveries. converged is that of each message's last, and worst the slowest of all.
	typical, converged, worst time.Duration
	syncBytes, noteBytes      int
}

func (r report) String() string {
	return fmt.Sprintf("%.1f links, %.2f copies, %.1f hops and at most %d, %.1f%% pulled; delivered in %v, to all in %v, at worst %v; sync %d B/s, notes %d B/s",
		r.links, r.copies, r.hops, r.mostHops, 100*r.pulledShare, r.typical.Round(time.Millisecond), r.converged.Round(time.Millisecond),
		r.worst.Round(time.Millisecond), r.syncBytes, r.noteBytes)
}

// form starts the members one by one, as they would join.
func (w *world) form() {
	for i, m := range w.members {
		m.start(w.members[:i])
		w.pass(formingTime / time.Duration(len(w.members)))
	}
	w.pass(30 * time.Second)
}

// pick returns a member that is online and honest.
func (w *world) pick() *member {
	for {
		if m := w.members[w.IntN(len(w.members))]; m.run != nil && len(m.links) > 0 && !m.withholds {
			return m
		}
	}
}

// phase has members publish, and some crash and return. It fails unless all then have every message.
func (w *world) phase(t *testing.T, crashes int) (r report) {
	w.tally = tally{ends: w.tally.ends}
	for range crashes {
		w.after(w.between(0, phaseTime), func() {
			m := w.pick()
			m.crash()
			w.after(downTime, func() { m.start(w.members) })
		})
	}
	first := len(w.messages)
	for range phaseMessages {
		w.pick().publish()
		w.pass(phaseTime / phaseMessages)
	}
	memberSeconds := len(w.members) * int(phaseTime/time.Second)
	r.syncBytes, r.noteBytes = w.tally.syncBytes/memberSeconds, w.tally.noteBytes/memberSeconds
	w.pass(downTime + 10*time.Second)
	for i, m := range w.members {
		if lacking := slices.IndexFunc(w.messages, func(msg *message) bool { return !m.linked.has(msg) }); lacking >= 0 {
			t.Fatalf("member %d lacks message %d", i, lacking)
		}
	}

	gossiped := 0
	for hops, n := range w.tally.hops {
		if gossiped, r.hops = gossiped+n, r.hops+float64(hops*n); n > 0 {
			r.mostHops = hops
		}
	}
	r.hops, r.links = r.hops/float64(gossiped), float64(w.tally.ends)/float64(len(w.members))
	r.copies, r.pulledShare = float64(w.tally.copies)/float64(len(w.tally.delays)), float64(w.tally.pulled)/float64(len(w.tally.delays))
	var spreads []time.Duration
	for _, msg := range w.messages[first:] {
		spreads = append(spreads, msg.spread)
	}
	r.typical, r.converged, r.worst = median(w.tally.delays), median(spreads), slices.Max(spreads)
	return r
}

func median(values []time.Duration) time.Duration {
	slices.Sort(values)
	return values[len(values)/2]
}

// story is a calm minute, one in which a tenth withhold and a fiftieth crash, and a calm one long after.
func story(t *testing.T, seed uint64, size int) (calm, troubled, after report) {
	// Salts make the events' IDs, and those decide whether a sketch is wide enough.
	cryptotest.SetGlobalRandom(t, seed)
	w := newWorld(seed, size)
	w.form()
	calm = w.phase(t, 0)
	for range size / 10 {
		w.pick().withholds = true
	}
	troubled = w.phase(t, size/50)
	for _, m := range w.members {
		m.withholds = false
	}
	w.pass(5 * time.Minute)
	return calm, troubled, w.phase(t, 0)
}

func TestAGroup(t *testing.T) {
	calm, troubled, after := story(t, *seed, *size)
	t.Logf("%d members\ncalm:     %v\ntroubled: %v\nafter:    %v", *size, calm, troubled, after)
	for _, r := range []report{calm, after} {
		if r.copies > 1.1 || r.pulledShare > 0.01 {
			t.Errorf("with no trouble: %v", r)
		}
	}
	if troubled.copies > 3 || troubled.pulledShare > 0.1 || troubled.pulledShare == 0 || troubled.worst > 5*time.Second {
		t.Errorf("with trouble: %v", troubled)
	}
}

func TestASeedFixesEverything(t *testing.T) {
	_, first, _ := story(t, 2, 50)
	if _, second, _ := story(t, 2, 50); first != second {
		t.Fatalf("%v\n%v", first, second)
	}
}
