package eventstore

import (
	"errors"
	"strings"
	"testing"

	"idrelay/chain"
	"idrelay/eventstore/internal/faultfs"
)

// inOneRun gives the founder's log some further events of its own, in one commit.
func inOneRun(t *testing.T, l *Log, texts ...string) (events []*chain.Event) {
	own := &stranger{t: t, signer: l.store.signer, last: say(t, l, message("sound"))}
	for _, text := range texts {
		events = append(events, own.write(message(text)))
	}
	check(t, l.Take(t.Context(), &Source{Via: Local}, events...))
	return events
}

func findDamage(t *testing.T, l *Log) {
	_, _, err := l.View().Verify(t.Context(), func(uint64) {})
	check(t, err)
}

func TestNoWriteOvertakesTheEventsThatResumeKeeps(t *testing.T) {
	dir := t.TempDir()
	var during func()
	_, l := found(t, dir, Options{FreeSpace: func() (uint64, error) {
		if during != nil {
			during()
		}
		return 1 << 40, nil
	}})
	events := inOneRun(t, l, "readable", "damaged")
	spoil(t, dir, "damaged")
	findDamage(t, l)
	during = func() {
		if view := l.View(); view.Length(l.id) == events[0].Seq && !l.damage.holds(view) {
			t.Error("a write would take the place of the readable event")
		}
	}
	check(t, l.Resume(t.Context()))
	if next := say(t, l, message("next")); next.Prev != events[0].ID || l.Damage() != (Damage{Disowned: 1}) {
		t.Fatalf("it goes on at seq %d, with %+v", next.Seq, l.Damage())
	}
}

func TestANodeGivesUpOnlyWhatItHasAskedFor(t *testing.T) {
	dir := t.TempDir()
	_, l := found(t, dir)
	say(t, l, message("a peer has this"))
	say(t, l, message("nobody has this"))
	spoil(t, dir, "nobody has this")
	findDamage(t, l)
	spoil(t, dir, "a peer has this")
	check(t, l.ResumeAfter(t.Context(), l.Damaged(), func() error { return nil }))
	if l.Damage() != (Damage{Events: 2, Held: true}) {
		t.Fatalf("%+v", l.Damage())
	}
}

func TestANodeThatHasGivenUpEventsIsHeldUntilItHasCaughtUp(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir)
	events := inOneRun(t, l, "a peer has this", "nobody has this")
	spoil(t, dir, "a peer has this")
	spoil(t, dir, "nobody has this")
	findDamage(t, l)
	if err := l.ResumeAfter(t.Context(), l.Damaged(), func() error { return errInjected }); !errors.Is(err, errInjected) {
		t.Fatal(err)
	}
	check(t, s.Close())
	if _, l = found(t, dir); !l.Damage().Held {
		t.Fatal("a restart let it write")
	}
	check(t, l.ResumeAfter(t.Context(), nil, func() error { return l.Take(t.Context(), &Source{Via: Sync}, events[0]) }))
	if next := say(t, l, message("next")); next.Prev != events[0].ID {
		t.Fatalf("it goes on at seq %d", next.Seq)
	}
}

func TestAForgettingThatFailedTakesNothingFromALaterStay(t *testing.T) {
	for _, op := range []string{"rename", "remove"} {
		dir := t.TempDir()
		disk := faultfs.New(dir)
		s, l := found(t, dir, Options{disk: disk})
		disk.Inject(func(tried, _ string) (bool, error) {
			if tried == op {
				return false, errInjected
			}
			return true, nil
		})
		if _, err := s.Forget(l.id); !errors.Is(err, errInjected) {
			t.Fatal(err)
		}
		if disk.Inject(nil); op == "rename" {
			_, err := s.Forget(l.id)
			check(t, err)
		}
		l = logOf(t, s, l.id)
		_, release, err := l.Blobs.Add(strings.NewReader("a later file"))
		check(t, err)
		release()
		check(t, s.Close())
		s, l = found(t, dir, Options{disk: disk})
		if l.View().Cursor() != 0 || measure(s.blobsOf(l.id)) == 0 {
			t.Fatalf("%s: %d old events are left, or the file has gone", op, l.View().Cursor())
		}
	}
}
