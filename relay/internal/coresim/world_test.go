package coresim

import (
	"container/heap"
	"maps"
	"math/rand/v2"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

const (
	maxHops = 4
	// snapshotSpacing is how finely the members' knowledge of notes is modelled.
	snapshotSpacing = 200 * time.Millisecond
)

// A world is a group, its network and its clock.
type world struct {
	*rand.Rand
	elapsed time.Duration
	agenda  agenda

	id      chain.ID
	state   *group.State
	scale   scale.Others
	members []*member
	byKey   map[chain.Key]*member

	// A table for each of 10,000 members would not fit in memory. So they share snapshots of one, each with a lag of its own.
	notes     reach.Table
	noted     bool
	snapshots []*snapshot

	messages []*message
	byID     map[chain.ID]*message
	tally    tally
}

type snapshot struct {
	taken time.Duration
	notes reach.Table
	drawn *fanout.Graph
}

func (s *snapshot) graph() *fanout.Graph {
	if s.drawn == nil {
		s.drawn = fanout.Draw(s.notes)
	}
	return s.drawn
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newWorld admits all the members. None is online yet.
func newWorld(seed uint64, size int) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), scale: scale.Others(size - 1), byKey: map[chain.Key]*member{},
		notes: reach.Table{}, snapshots: []*snapshot{{}}, byID: map[chain.ID]*message{},
	}
	founder, secret := w.newMember(), w.newSigner()
	var acts []*group.Act
	record := func(m *member, act *chain.Event) {
		m.tip, acts = act.Ref(), append(acts, must(group.Parse(act)))
	}
	evaluate := func() *group.State {
		return group.Evaluate(w.id, acts, func(a, b chain.Ref) bool { return a.Seq <= b.Seq })
	}
	record(founder, must(group.NewGenesis(founder.signer, "simulated", "founder", w.now())))
	w.id = founder.tip.ID
	record(founder, founder.compose(must(evaluate().OpenInvite(founder.key, secret.Key(), size-1, w.now().Add(time.Hour)))))
	for invite := founder.tip; len(w.members) < size; {
		m := w.newMember()
		record(m, must(group.NewJoin(m.signer, secret, w.id, invite, "member", w.now())))
		record(founder, founder.compose(group.Admit(m.tip.ID), m.tip))
	}
	w.state = evaluate()
	w.every(snapshotSpacing, w.takeSnapshot)
	return w
}

func (w *world) newSigner() *chain.Signer {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(w.Uint32())
	}
	return chain.NewSigner(seed)
}

// longestLag is the most by which a member's graph is behind.
func (w *world) longestLag() time.Duration { return 4*w.scale.Rest() + fanout.RedrawWait(int(w.scale)) }

func (w *world) takeSnapshot() {
	if w.noted {
		w.noted, w.snapshots = false, append(w.snapshots, &snapshot{taken: w.elapsed, notes: maps.Clone(w.notes)})
	}
	for len(w.snapshots) > 1 && w.snapshots[1].taken <= w.elapsed-w.longestLag() {
		w.snapshots[0], w.snapshots = nil, w.snapshots[1:]
	}
}

func (w *world) now() time.Time { return time.Unix(1<<30, int64(w.elapsed)) }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Int64N(int64(most-least)+1))
}

func (w *world) after(wait time.Duration, do func()) {
	w.agenda.added++
	heap.Push(&w.agenda, task{w.elapsed + wait, w.agenda.added, do})
}

func (w *world) every(spacing time.Duration, do func()) {
	w.after(spacing, func() {
		do()
		w.every(spacing, do)
	})
}

func (w *world) pass(d time.Duration) {
	end := w.elapsed + d
	for w.agenda.tasks[0].due <= end {
		next := w.agenda.tasks[0]
		heap.Pop(&w.agenda)
		w.elapsed = next.due
		next.do()
	}
	w.elapsed = end
}

type task struct {
	due   time.Duration
	order int
	do    func()
}

// An agenda is a heap of tasks. Those that are due together run in the order of their adding.
type agenda struct {
	tasks []task
	added int
}

func (a *agenda) Len() int      { return len(a.tasks) }
func (a *agenda) Swap(i, j int) { a.tasks[i], a.tasks[j] = a.tasks[j], a.tasks[i] }
func (a *agenda) Push(t any)    { a.tasks = append(a.tasks, t.(task)) }

func (a *agenda) Less(i, j int) bool {
	s, t := &a.tasks[i], &a.tasks[j]
	return s.due < t.due || s.due == t.due && s.order < t.order
}

func (a *agenda) Pop() any {
	a.tasks = a.tasks[:len(a.tasks)-1]
	return nil
}
