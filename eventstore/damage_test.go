package eventstore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
)

var injuries = flag.Int("injuries", 60, "how many seeded injuries to a store to try")

// A patient is a store on the real disk with a rich history, as it is after a close and after a kill, and a peer that has all of it.
type patient struct {
	*history
	options        Options
	closed, killed string
	peer           *Log
	entries        []Entry
	digest         chain.ID
}

func newPatient(t *testing.T, seed uint64) *patient {
	h := newHistory(t, seed)
	h.decorate = func(d *chain.Draft) {
		if d.Payload = append(d.Payload, make([]byte, h.IntN(900))...); h.IntN(3) == 0 {
			d.Expires = epoch.UnixMilli() + 1 + h.Int64N(2)*1000
		}
	}
	now := epoch
	p := &patient{history: h.grow(250), options: Options{Now: func() time.Time { return now }}, closed: t.TempDir(), killed: t.TempDir()}
	s := open(t, p.closed, h.people[0], p.options)
	l := logOf(t, s, h.id)
	for rest := h.events; len(rest) > 0; {
		n := min(len(rest), 1+h.IntN(8))
		check(t, l.Take(t.Context(), &Source{Via: Gossip, Trail: []byte("a trail"), Complete: true}, rest[:n]...))
		check(t, l.Put(Pair{[]byte("note"), fmt.Append(nil, len(rest))}))
		if rest = rest[n:]; len(rest) < len(h.events)/2 && now.Equal(epoch) {
			now = epoch.Add(time.Millisecond)
			_, _, err := s.Compact(t.Context())
			check(t, err)
		}
	}
	var last *Pending
	for i := range 100 {
		last, _ = l.Write(t.Context(), message(fmt.Sprint("in a burst ", i)))
	}
	check(t, errors.Join(last.Wait(t.Context()), l.Put(Pair{[]byte("note"), []byte("the last")})))
	p.entries, p.digest = readAll(t, l, l.Read(0)), l.View().Digest()
	p.peer = logOf(t, open(t, t.TempDir(), chain.GenerateSigner(), p.options), h.id)
	everything, _ := l.View().Everything()
	check(t, p.peer.Take(t.Context(), &Source{Complete: true}, eventsIn(t, l, everything)...))
	copyDir(t, p.closed, p.killed)
	check(t, s.Close())
	return p
}

// copyDir keeps the times, as rot does, and the holes.
func copyDir(t *testing.T, from, to string) {
	for _, path := range filesUnder(t, from) {
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		data, err := os.ReadFile(path)
		info, _ := os.Stat(path)
		check(t, errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, bytes.TrimRight(data, "\x00"), 0o600),
			os.Truncate(target, int64(len(data))), os.Chtimes(target, info.ModTime(), info.ModTime())))
	}
}

func eventsIn(t *testing.T, l *Log, ranges []Range) (events []*chain.Event) {
	check(t, l.View().PackedRanges(ranges, func(packed []byte, _ int) error {
		some, err := chain.Unpack(l.id, bytes.Clone(packed))
		events = append(events, some...)
		return err
	}))
	check(t, chain.Verify(events...))
	return events
}

func injure(t *testing.T, r *rand.Rand, path string) (how string) {
	data, err := os.ReadFile(path)
	check(t, err)
	info, _ := os.Stat(path)
	at := r.IntN(max(len(data), 1))
	switch kind := r.IntN(4); {
	case kind == 0 || len(data) == 0:
		check(t, os.Remove(path))
		return "deleted"
	case kind == 1:
		data, how = data[:at], "cut"
	case kind == 2:
		size := 512 << (3 * r.IntN(2))
		at -= at % size
		clear(data[at:min(at+size, len(data))])
		how = fmt.Sprint(size, " zeros")
	default:
		data[at] ^= 1 << r.IntN(8)
		how = "a flip"
	}
	if check(t, os.WriteFile(path, data, 0o600)); r.IntN(2) == 0 {
		check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	}
	return fmt.Sprint(how, " at ", at)
}

// healFrom does what a node does once it has a link.
func healFrom(t *testing.T, l, peer *Log) {
	copies, tips := map[chain.ID]*chain.Event{}, []chain.Ref(nil)
	for _, r := range l.Damaged() {
		tips = append(tips, r.Tip)
	}
	for _, e := range eventsIn(t, peer, l.Damaged()) {
		copies[e.ID] = e
	}
	check(t, errors.Join(l.Mend(t.Context(), tips, copies), l.FinishMending(t.Context())))
	everything, _ := peer.View().Everything()
	missing, _, err := l.MissingPayloads(0, math.MaxInt)
	wanted := slices.DeleteFunc(eventsIn(t, peer, everything), func(e *chain.Event) bool { return l.View().Has(e.Ref()) && !slices.Contains(missing, e.Ref()) })
	check(t, errors.Join(err, l.Take(t.Context(), &Source{Via: Sync, Complete: true}, wanted...), l.FinishMending(t.Context()), l.Resume(t.Context())))
}

func sameEvent(a, b Entry) bool {
	return a.ID == b.ID && bytes.Equal(a.Body, b.Body) && a.Order() == b.Order()
}
func sameEntry(a, b Entry) bool { return sameEvent(a, b) && a.Cursor == b.Cursor }

func TestDamageIsNeverSilentAndAPeerMakesAllWhole(t *testing.T) {
	const perPatient = 50
	for seed := range uint64(*injuries / perPatient) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p, costly := newPatient(t, seed), 0
			for n := range perPatient {
				// One injury never costs a cursor. Two can, if they take both copies of an outline.
				if p.survives(t, 1+n%5/4) {
					costly++
				}
			}
			if costly == 0 {
				t.Fatal("no injury cost an event")
			}
		})
	}
}

func (p *patient) survives(t *testing.T, blows int) (costly bool) {
	dir, from := t.TempDir(), pick(p.history, []string{p.closed, p.killed})
	defer func() { check(t, os.RemoveAll(dir)) }()
	copyDir(t, from, dir)
	story := fmt.Sprint("killed: ", from == p.killed)
	for range blows {
		files := filesUnder(t, pick(p.history, []string{dir, filepath.Join(dir, groupsDir)}))
		if p.IntN(2) == 0 {
			files = slices.DeleteFunc(filesUnder(t, dir), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), "events.") })
		}
		path := pick(p.history, files)
		story += fmt.Sprintf("; %s: %s", filepath.Base(path), injure(t, p.Rand, path))
	}
	s, err := Open(dir, p.people[0], p.options)
	if err != nil {
		t.Fatalf("%s: %v", story, err)
	}
	defer func() { check(t, s.Close()) }()
	l := logOf(t, s, p.id)
	entries, found := readAll(t, l, l.Read(0)), l.Damage()
	// With no index to trust and both files cut back, nothing is left to say that there was more.
	traceless := blows > 1 && from == p.killed && strings.Count(story, "events.") == 2
	if costly = !slices.EqualFunc(entries, p.entries, sameEntry); costly && !l.SawDamage() && !traceless {
		t.Fatalf("%s: %d of %d entries, and no word of it", story, len(entries), len(p.entries))
	}
	if memo, err := l.Get([]byte("note")); err != nil || string(memo) != "the last" && blows == 1 {
		t.Fatalf("%s: the note is %q: %v", story, memo, err)
	}
	_, _, err = l.View().Verify(t.Context(), func(uint64) {})
	check(t, err)

	healFrom(t, l, p.peer)
	for range 2 {
		entries = readAll(t, l, l.Read(0))
		want, same := p.entries, sameEntry
		if found.Unplaced && blows > 1 || traceless {
			byOrder := func(a, b Entry) int { return strings.Compare(a.Order(), b.Order()) }
			entries, want, same = slices.SortedFunc(slices.Values(entries), byOrder), slices.SortedFunc(slices.Values(want), byOrder), sameEvent
		}
		if !slices.EqualFunc(entries, want, same) || l.View().Digest() != p.digest || l.SawDamage() || l.Damage().Held {
			t.Fatalf("%s: after %+v and healing, %d of %d entries and %+v", story, found, len(entries), len(want), l.Damage())
		}
		if _, faults, err := l.View().Verify(t.Context(), func(uint64) {}); len(faults) > 0 || err != nil {
			t.Fatalf("%s: after healing, verify finds %v: %v", story, faults, err)
		}
		// The healing is in the journal, and not only in the index.
		check(t, errors.Join(s.Close(), os.RemoveAll(filepath.Join(dir, indexDir))))
		s = open(t, dir, p.people[0], p.options)
		l = logOf(t, s, p.id)
	}
	return costly
}

// spoil zeroes the start of a text, in the one file that holds it.
func spoil(t *testing.T, dir, text string) {
	t.Helper()
	for _, path := range filesUnder(t, filepath.Join(dir, groupsDir)) {
		data, _ := os.ReadFile(path)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			clear(data[at:][:4])
			check(t, os.WriteFile(path, data, 0o600))
			return
		}
	}
	t.Fatalf("no file holds %q", text)
}

func TestADamagedPayloadCostsOnlyItsOwnEvent(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir)
	writer := admitStranger(t, l)
	var burst []*chain.Event
	for i := range 200 {
		burst = append(burst, writer.write(message(fmt.Sprintf("message %03d", i))))
	}
	check(t, errors.Join(l.Take(t.Context(), writer.source(), burst...), s.Close()))
	spoil(t, dir, "message 037")
	_, l = found(t, dir)
	_, faults, err := l.View().Verify(t.Context(), func(uint64) {})
	if entries := readAll(t, l, l.Read(0)); err != nil || len(entries) != 4+199 || len(faults) != 1 || faults[0].Ref != burst[37].Ref() {
		t.Fatalf("%d entries are left, with the faults %v: %v", len(entries), faults, err)
	}
	say(t, l, message("another member's loss holds no write"))
}

func TestLostOwnEventsHoldWritesUntilTheyAreBackOrGivenUp(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir)
	before, lost := say(t, l, message("before")), say(t, l, message("the latest"))
	check(t, s.Close())
	spoil(t, dir, "the latest")
	s, l = found(t, dir)
	if _, err := l.Commit(t.Context(), message("nobody could link this")); !errors.Is(err, ErrHeld) || l.Damage() != (Damage{Events: 1, Held: true}) {
		t.Fatalf("got %v, with %+v", err, l.Damage())
	}
	check(t, l.Resume(t.Context()))
	next := say(t, l, message("instead"))
	if next.Prev != before.ID || l.Damage() != (Damage{Disowned: 1}) {
		t.Fatalf("it goes on at seq %d, with %+v", next.Seq, l.Damage())
	}
	check(t, errors.Join(s.Close(), os.RemoveAll(filepath.Join(dir, indexDir))))
	_, l = found(t, dir)
	check(t, l.Take(t.Context(), &Source{Via: Sync}, lost)) // someone had it after all
	if verifies(t, l); len(readAll(t, l, l.Read(1))) != 3 || l.View().Branches(l.id) != 2 {
		t.Fatalf("%d branches", l.View().Branches(l.id))
	}
}

func TestAJournalThatHasShrunkIsNoTornWrite(t *testing.T) {
	for _, files := range []string{"events.*.000001", "events.*", "*"} {
		dir := t.TempDir()
		s, l := found(t, dir)
		say(t, l, message("acknowledged"))
		check(t, s.Close())
		paths, _ := filepath.Glob(filepath.Join(dir, groupsDir, "*", files))
		for _, path := range paths {
			info, _ := os.Stat(path)
			check(t, os.Truncate(path, info.Size()-5))
			if files == "*" {
				check(t, os.Remove(path))
			}
		}
		for range 2 {
			s, l = found(t, dir)
			if _, err := l.Commit(t.Context(), message("a fork")); !errors.Is(err, ErrHeld) || !l.SawDamage() {
				t.Fatalf("%s: got %v, with %+v", files, err, l.Damage())
			}
			check(t, s.Close())
		}
	}
}

// A segment's table leaves out the bytes at some offsets, so it would swallow whatever was written there again.
func TestACompactedSegmentThatIsCutTakesNoMoreWrites(t *testing.T) {
	dir, now := t.TempDir(), epoch
	options := Options{Now: func() time.Time { return now }}
	s, l := found(t, dir, options)
	say(t, l, message("before"))
	passing := message(strings.Repeat("passing ", 500))
	passing.Expires = epoch.UnixMilli() + 1
	say(t, l, passing)
	now = now.Add(time.Second)
	_, _, err := s.Compact(t.Context())
	check(t, errors.Join(err, s.Close(), os.RemoveAll(filepath.Join(dir, indexDir))))

	paths, _ := filepath.Glob(filepath.Join(dir, groupsDir, "*", "events.*"))
	data, err := os.ReadFile(paths[1])
	check(t, errors.Join(err, os.Remove(paths[0]), os.Truncate(paths[1], int64(bytes.Index(data, []byte("before"))))))
	s, l = found(t, dir, options)
	if !l.SawDamage() {
		t.Errorf("no word of the loss: %+v", l.Damage())
	}
	check(t, l.Resume(t.Context()))
	after := say(t, l, message(strings.Repeat("after ", 1000)))
	check(t, s.Close())
	_, l = found(t, dir, options)
	if entries := readAll(t, l, l.Read(0)); entries[len(entries)-1].ID != after.ID {
		t.Fatalf("an acknowledged message is gone: %+v", l.Damage())
	}
}

func TestRotIsFoundWithoutAReader(t *testing.T) {
	dir, now := t.TempDir(), epoch
	s, l := found(t, dir, Options{Now: func() time.Time { return now }})
	say(t, l, message("nobody reads this"))
	spoil(t, dir, "nobody reads this")
	now = now.Add(scrubSpacing)
	if _, _, err := s.Compact(t.Context()); err != nil || l.Damage().Events != 1 {
		t.Fatalf("%+v: %v", l.Damage(), err)
	}
}
