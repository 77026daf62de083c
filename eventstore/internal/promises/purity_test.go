package promises

import (
	"fmt"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
)

// summary is a line for each thing on which nodes with one digest must agree.
func (r *replica) summary() (lines []string) {
	add := func(parts ...any) { lines = append(lines, fmt.Sprintln(parts...)) }
	circles := []chain.Circle{everyone}
	for _, e := range r.linked {
		if r.Counts(e.Ref()) {
			add("counts", e.Kind, e.Ref())
			if e.Kind == people.KindList {
				circles = append(circles, chain.Circle{e.ID})
			}
		}
	}
	s := r.people()
	for _, p := range s.People() {
		if !p.Admitted {
			continue
		}
		add("person", p.ID, p.Name, p.Role, p.Welcomed, p.Removed(), p.Left())
		for _, d := range slices.DeleteFunc(slices.Clone(p.Devices()), func(d *people.Device) bool { return !d.Enrolled() }) {
			add("device", d.ID, d.Name, d.Revoked(), d.Limits())
			if parent := d.Parent(); parent != nil {
				add("parent", d.ID, parent.ID)
			}
		}
		for _, c := range circles {
			add("in", c, p.ID, s.In(c, p))
		}
	}
	for _, c := range circles {
		add("exclusions", c, s.Exclusions(c))
	}
	for _, i := range s.Invites() {
		add("invite", i.Ref, i.Closed, i.Outdated, len(i.Admissions))
	}
	for _, c := range s.Contests() {
		add("contest", c.Handover)
	}
	add("digest", r.digest(), r.tree.Counted(), r.state().Value(group.MaxHops))
	slices.Sort(lines)
	return lines
}

func (w *world) agree(what string, a, b *replica) {
	w.Helper()
	first, second := a.summary(), b.summary()
	only := func(these, others []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) }), "")
	}
	if !slices.Equal(first, second) {
		w.Fatalf("%s. One has:\n%sThe other has:\n%s", what, only(first, second), only(second, first))
	}
}

// checkPurity is the first promise. The order of arrival makes no difference, and sync carries all that does.
func (w *world) checkPurity(events []*chain.Event) {
	w.Helper()
	one, other, synced := w.replica(), w.replica(), w.replica()
	one.swallow(events...)
	other.swallow(events...)
	w.agree("two orders give two states", one, other)
	if a, b := fmt.Sprint(one.people().Ban(everyone)), fmt.Sprint(other.people().Ban(everyone)); a != b {
		w.Fatalf("two orders give two bans: %s and %s", a, b)
	}
	w.checkAgainstTheDefinition(one)
	synced.pull(one)
	w.agree("sync leaves out something that matters", one, synced)
	w.checkProofs(one)
}

// checkAgainstTheDefinition holds a state that was built step by step to one that is evaluated at once.
func (w *world) checkAgainstTheDefinition(r *replica) {
	w.Helper()
	var acts []*group.Act
	for _, e := range r.linked {
		if act := r.byID[e.ID].Act; act != nil {
			acts = append(acts, act)
		}
	}
	whole := group.Evaluate(w.group, acts, func(a, b chain.Ref) bool { return r.tree.Precedes(r.byID[a.ID].At, r.byID[b.ID].At) })
	describe := func(s *group.State) string {
		text := new(strings.Builder)
		for _, t := range s.Tenures() {
			fmt.Fprintln(text, t.ID, t.Name, t.Role, t.Admitted, t.Limits(), s.Member(t.Author) == t)
		}
		for _, act := range acts {
			fmt.Fprintln(text, act.Event.ID, s.Counts(act.Event.ID))
		}
		return fmt.Sprint(text, len(s.Invites()), s.Value(group.MaxHops))
	}
	if got, want := describe(r.state()), describe(whole); got != want {
		w.Fatalf("step by step the state is\n%s\nand at once\n%s", got, want)
	}
}

func (w *world) proof(events []*chain.Event) []*group.Act {
	var records []byte
	for _, e := range events {
		records = chain.Append(records, e)
	}
	return must(group.ParseProof(records))
}

// checkProofs has a member's standing convince a stranger, and a verdict convince the device that it is about.
func (w *world) checkProofs(judge *replica) {
	w.Helper()
	for _, d := range w.devices {
		key, known := d.signer.Key(), judge.deviceOf(d)
		if known == nil {
			continue
		}
		if shown := group.EverAdmitted(w.group, w.proof(judge.state().Standing(key)), key); shown != known.Enrolled() {
			w.Fatalf("it is %v that %s's standing shows an admission", shown, d.name)
		}
		reason, events := judge.state().Verdict(key)
		if (reason == "") != known.Current() {
			w.Fatalf("%s is current: %v, and the verdict is %q", d.name, known.Current(), reason)
		}
		// The device may know of something that undoes the verdict.
		behind := !slices.ContainsFunc(d.linked, func(e *chain.Event) bool { return !judge.has(e) })
		if reason != "" && behind && d.state().Suppose(w.proof(events)).Member(key) != nil {
			w.Fatalf("%s %s, and the verdict does not convince it", d.name, reason)
		}
	}
}
