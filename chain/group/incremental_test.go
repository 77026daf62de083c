package group

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
)

var brawls = flag.Uint64("brawls", 24, "how many random histories to hold With to Evaluate on")

// describe lists all that can be learnt from a state.
func describe(s *State, acts []*Act) (lines []string) {
	say := func(facts ...any) { lines = append(lines, fmt.Sprintln(facts...)) }
	say(s.Name, s.Size(), s.Channels())
	for _, act := range acts {
		say("counts", act.Event.Kind, act.ref.ID.Short(), s.Counts(act.ref.ID))
	}
	for at, name := range s.Names() {
		say("name", at.ID.Short(), name)
	}
	for _, t := range s.Members() {
		say("member", describeTenure(t), t == s.Tenure(t.ID))
	}
	for _, i := range s.Invites() {
		say("invite", i.Ref.ID.Short(), i.Issuer[:4], i.Uses, i.Expires.Unix(), i.Refusal(time.Time{}))
		for _, a := range i.Admissions {
			say("admission", describeTenure(a.Joiner), describeTenure(a.By))
		}
	}
	keys := map[chain.Key]bool{}
	for _, t := range s.Tenures() {
		say("tenure", describeTenure(t))
		if key := t.Author; !keys[key] {
			keys[key] = true
			reason, shown := s.Verdict(key)
			say("key", len(s.TenuresOf(key)), s.May(key, Administer), shortIDs(s.Standing(key)), reason, shortIDs(shown))
		}
		for _, by := range s.Members()[:min(s.Size(), 2)] {
			d, err := s.Remove(by.Author, t, []chain.Ref{opening(t.ID)})
			say("removal", string(d.Payload), err)
		}
	}
	for _, key := range brawlSettings {
		d, _ := s.Set(chain.Key{}, key, 1)
		say("setting", key, s.Value(key), string(d.Payload))
	}
	return lines
}

func describeTenure(t *Tenure) string {
	return fmt.Sprintln(t.ID.Short(), t.Author, t.Name, t.Role, t.Admitted, t.Cuts, t.Leaves, t.Forked)
}

func shortIDs(events []*chain.Event) (ids []string) {
	for _, e := range events {
		ids = append(ids, e.ID.Short())
	}
	return ids
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want))-1 && got[i] == want[i] {
			i++
		}
		t.Fatalf("%s:\n got %q\nwant %q", what, got[i], want[i])
	}
}

// added reports whether a state came from an earlier one without Evaluate.
func added(earlier, s *State) bool {
	c := s.changes
	for c != nil && c != earlier.changes {
		c = c.before
	}
	return c != nil
}

func TestWithGivesWhatEvaluateDoes(t *testing.T) {
	quick := map[string]bool{}
	for seed := range *brawls {
		b := newBrawl(t, seed, 60)
		order, s := b.shuffled(seed%4 > 0), Evaluate(b.id, nil, b.lineage)
		before := describe(s, order)
		for done := 0; done < len(order); {
			more := order[done:min(done+max(b.IntN(8)-4, 1), len(order))]
			done += len(more)
			what := fmt.Sprintf("seed %d, after %d acts, the last a %s", seed, done, more[len(more)-1].Event.Kind)
			next := s.With(more, b.lineage)
			after := describe(next, order)
			sameLines(t, what, after, describe(Evaluate(b.id, order[:done], b.lineage), order))
			checkChanges(t, what, s, next)
			if b.IntN(4) == 0 {
				shown := slices.DeleteFunc(slices.Clone(order[done-len(more):min(done+2, len(order))]), func(a *Act) bool { return s.act(a.ref.ID) != nil })
				sameLines(t, what+", supposed", describe(s.Suppose(shown), order), describe(s.evaluateWith(shown, s.doubting(shown)), order))
				sameLines(t, what+", once a sibling is made", describe(next, order), after)
			}
			sameLines(t, what+", the earlier state", describe(s, order), before)
			if added(s, next) && len(more) == 1 && next.Counts(more[0].ref.ID) {
				quick[more[0].Event.Kind] = true
			}
			s, before = next, after
		}
	}
	want := []string{kindSetting, kindClose, kindInvite, kindAdmit, kindFork, KindLeave, kindName, KindRemove}
	if got := slices.Sorted(maps.Keys(quick)); !slices.Equal(got, want) {
		t.Fatalf("the acts that came to count without Evaluate were only %s", strings.Join(got, ", "))
	}
}

func checkChanges(t *testing.T, what string, earlier, s *State) {
	t.Helper()
	changed := s.ChangedSince(earlier)
	for _, now := range s.Tenures() {
		if then := earlier.Tenure(now.ID); (then == nil || describeTenure(then) != describeTenure(now)) && !slices.Contains(changed, now) {
			t.Fatalf("%s: ChangedSince misses %s", what, describeTenure(now))
		}
	}
	recounted := slices.DeleteFunc(slices.Collect(earlier.acts.Values()), func(a *Act) bool { return earlier.Counts(a.ref.ID) == s.Counts(a.ref.ID) })
	if got := s.RecountedSince(earlier); !slices.EqualFunc(got, recounted, func(a, b *Act) bool { return a.ref == b.ref }) {
		t.Fatalf("%s: %d acts recounted, want %d", what, len(got), len(recounted))
	}
}

func TestEverydayActsTouchOnlyWhomTheyAreAbout(t *testing.T) {
	s := newStory(t)
	admin, on := s.admin()
	leaver, removed := s.member(), s.member()
	leaver.admits(s.joiner(s.invite))
	removed.admits(s.joiner(s.invite))
	state := s.state()
	expect := func(tenures int, write func()) {
		t.Helper()
		from := len(s.acts)
		write()
		next := state.With(s.acts[from:], s.lineage)
		if got := len(next.ChangedSince(state)); got != tenures || !next.Counts(s.acts[from].ref.ID) {
			t.Fatalf("a %s touched %d tenures, want %d", s.acts[from].Event.Kind, got, tenures)
		}
		state = next
	}
	expect(1, func() { s.member() })
	expect(0, func() { admin.does(kindInvite, &invite{Basis: on, Uses: 1}) })
	expect(0, func() { admin.does(kindClose, &closure{Basis: on, Invite: s.invite}) })
	expect(0, func() { admin.does(kindSetting, &setting{Basis: on, Name: MaxHops.name, Value: 2}) })
	expect(1, func() { s.founder.does(kindName, &rename{Name: "other"}) })
	expect(1, func() { leaver.does(KindLeave, &leave{}) })
	expect(1, func() { admin.does(KindRemove, &removal{Basis: on, Cut: removed.cut()}) })
}
