package eventstore

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A history is a random group's events. Each was written by someone who had
// seen only part of the others, so it is full of races, back-dating and forks.
type history struct {
	*rand.Rand
	t       *testing.T
	id      chain.ID
	events  []*chain.Event // in causal order
	byID    map[chain.ID]*chain.Event
	acts    map[chain.ID]*group.Act
	people  []*chain.Signer
	secrets map[chain.ID]*chain.Signer
	// decorate, if set, adds to each message.
	decorate func(*chain.Draft)
}

var epoch = time.UnixMilli(1_700_000_000_000)

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{
		Rand: rand.New(rand.NewPCG(seed, 1)), t: t,
		byID: map[chain.ID]*chain.Event{}, acts: map[chain.ID]*group.Act{}, secrets: map[chain.ID]*chain.Signer{},
	}
	for i := range 6 {
		h.people = append(h.people, chain.NewSigner([32]byte{byte(i)}))
	}
	h.id = h.record(group.NewGenesis(h.people[0], "random", "founder", epoch)).ID
	return h
}

func (h *history) record(e *chain.Event, err error) *chain.Event {
	if err == nil {
		h.acts[e.ID], err = group.Parse(e)
	}
	if err != nil {
		h.t.Fatal(err)
	}
	if h.byID[e.ID] == nil {
		h.events, h.byID[e.ID] = append(h.events, e), e
	}
	return e
}

func pick[T any](h *history, from []T) T { return from[h.IntN(len(from))] }

func (h *history) needs(e *chain.Event) []chain.Ref {
	if act := h.acts[e.ID]; act != nil {
		return append(e.Cites(), act.Names()...)
	}
	return e.Cites()
}

// past returns some events and all that they depend on.
func (h *history) past(from ...*chain.Event) []*chain.Event {
	seen := map[chain.ID]bool{h.id: true}
	for ; len(from) > 0; from = from[1:] {
		if !seen[from[0].ID] {
			seen[from[0].ID] = true
			for _, ref := range h.needs(from[0]) {
				from = append(from, h.byID[ref.ID])
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(h.events), func(e *chain.Event) bool { return !seen[e.ID] })
}

func (h *history) lineage(a, b chain.Ref) bool {
	for b.Seq > a.Seq {
		b = h.byID[b.ID].PrevRef()
	}
	return a == b
}

func (h *history) state(events []*chain.Event) *group.State {
	var acts []*group.Act
	for _, e := range events {
		if act := h.acts[e.ID]; act != nil {
			acts = append(acts, act)
		}
	}
	return group.Evaluate(h.id, acts, h.lineage)
}

// counted applies the rules one event at a time, with none of the store's shortcuts.
func (h *history) counted(events []*chain.Event) []*chain.Event {
	state := h.state(events)
	return slices.DeleteFunc(slices.Clone(events), func(e *chain.Event) bool {
		if h.acts[e.ID] != nil {
			return !state.Counts(e.ID)
		}
		t := state.Tenure(e.Tenure)
		within := len(t.Cuts) == 0 || slices.ContainsFunc(t.Cuts, func(tip chain.Ref) bool { return h.lineage(e.Ref(), tip) })
		return !t.Admitted || !within || slices.ContainsFunc(t.Leaves, func(left chain.Ref) bool { return h.lineage(left, e.Ref()) })
	})
}

func (h *history) tips(events []*chain.Event, tenure chain.ID) (tips []chain.Ref) {
	for _, e := range events {
		if ref := e.Ref(); ref.Tenure == tenure {
			tips = append(slices.DeleteFunc(tips, func(tip chain.Ref) bool { return h.lineage(tip, ref) }), ref)
		}
	}
	return tips
}

func (h *history) grow(steps int) *history {
	for range steps {
		h.step()
	}
	return h
}

func (h *history) step() {
	tenure := h.id
	if h.IntN(4) > 0 {
		tenure = pick(h, h.events).Ref().Tenure
	}
	tips := h.tips(h.events, tenure)
	prev := h.byID[pick(h, tips).ID]
	if h.IntN(25) == 0 && prev.Seq > 0 && len(tips) < MaxBranches { // past that, nodes may differ
		prev = h.byID[prev.Prev]
	}
	// Usually recent events are known, and sometimes only old ones.
	heard := []*chain.Event{prev}
	for range h.IntN(4) {
		heard = append(heard, h.events[len(h.events)-1-h.IntN(min(len(h.events), 12))])
	}
	known := h.past(heard...)
	author := h.people[slices.IndexFunc(h.people, func(s *chain.Signer) bool { return s.Key() == prev.Author })]
	draft, secret, err := h.choose(author.Key(), known)
	if err != nil {
		return
	}
	header := chain.Header{Group: h.id, Author: author.Key(), Tenure: tenure, Seq: prev.Seq + 1, Prev: prev.ID, Time: h.Int64N(1 << 42)}
	for _, e := range heard {
		if e.Ref().Tenure != tenure {
			header.After = append(header.After, e.Ref())
		}
	}
	e := h.record(chain.Compose(header, draft))
	author.SignEvents(e)
	if secret != nil {
		h.secrets[e.ID] = secret
	}
}

func (h *history) choose(self chain.Key, known []*chain.Event) (draft chain.Draft, secret *chain.Signer, err error) {
	state := h.state(known)
	target := pick(h, state.Tenures())
	cut := h.tips(known, target.ID)
	switch n := h.IntN(100); {
	case n < 8 || len(h.secrets) == 0:
		secret = chain.NewSigner([32]byte{1, byte(len(h.secrets))})
		draft, err = state.OpenInvite(self, secret.Key(), 1, epoch)
	case n < 22:
		ids := slices.SortedFunc(maps.Keys(h.secrets), func(a, b chain.ID) int {
			return slices.Index(h.events, h.byID[a]) - slices.Index(h.events, h.byID[b])
		})
		invite := h.byID[pick(h, ids)]
		join := h.record(group.NewJoin(pick(h, h.people[1:]), h.secrets[invite.ID], h.id, invite.Ref(), fmt.Sprint("m", len(h.events)), epoch))
		draft = group.Admit(join.ID)
	case n < 32:
		draft, err = state.Promote(self, target)
	case n < 42:
		draft, err = state.Demote(self, target, cut)
	case n < 52:
		draft, err = state.Remove(self, target, cut)
	case n < 60:
		draft, err = state.Set(self, group.MaxHops, 1+h.Uint64N(16))
	case n < 62 && self != h.people[0].Key():
		draft = group.Leave()
	default:
		draft = chain.Draft{Kind: "chat.message", Payload: fmt.Appendf(nil, "message number %d.", len(h.events))}
		if h.decorate != nil {
			h.decorate(&draft)
		}
	}
	return draft, secret, err
}

func open(t testing.TB, dir string, signer *chain.Signer, options Options) *Store {
	t.Helper()
	s, err := Open(dir, signer, options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func logOf(t testing.TB, s *Store, id chain.ID) *Log {
	t.Helper()
	l, err := s.Log(id)
	check(t, err)
	return l
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, l *Log, r *Reader) (all []Entry) {
	t.Helper()
	for {
		entries, err := r.Next(l.View())
		check(t, err)
		if len(entries) == 0 {
			return all
		}
		all = append(all, entries...)
	}
}

func verifies(t *testing.T, l *Log) {
	t.Helper()
	if _, faults, err := l.View().Verify(t.Context(), func(uint64) {}); err != nil || len(faults) > 0 {
		t.Fatalf("verify: %v, %v", faults, err)
	}
}
