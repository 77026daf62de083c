package eventstore

import (
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	// MaxBranches is how many branches of one tenure are taken for their own sake.
	MaxBranches = 16
	// maxActs bounds the acts in one chain but the founder's, since acts stay in memory.
	maxActs = 4096
)

// Rough shares of a Badger transaction, beyond the events' own bytes.
const (
	branchCost = 128
	runCost    = 256 + branchCost
	eventCost  = 128
	markCost   = 48
)

// needs is where an event's dependencies are.
type needs struct {
	prev spot
	cut  []int
}

// drain links what it can of the pool's ready queue, until the batch is full.
func (b *batch) drain() error {
	p := &b.log.pool
	for b.size < commitBytes {
		if len(p.ready) == 0 {
			b.refresh()
			if !p.unpark() {
				p.ready = nil
				return nil
			}
		}
		w := p.ready[0]
		p.ready = p.ready[1:]
		if err := b.try(w); err != nil {
			return err
		}
	}
	if b.refresh(); len(p.ready) == 0 {
		p.unpark()
	}
	return nil
}

// try links an event, or leaves it in the pool, or drops it.
func (b *batch) try(w *waiter) error {
	p := &b.log.pool
	if p.merge(w) {
		return nil
	}
	if at, err := b.locate(w.event.Ref()); !errors.Is(err, ErrNotFound) {
		p.remove(w)
		if err == nil {
			err = b.fillPayload(w.event, at)
		}
		return err
	}
	if !b.hasRoomFor(w) {
		b.refused[w.source] = true
		b.drop(w, "disk_full")
		return nil
	}
	needs, err := b.resolve(w)
	if err != nil {
		return err
	}
	switch {
	case !w.source.Complete && !p.wants(w.event) && !b.wouldCount(w, needs.prev):
		p.park(w)
	case len(w.missing) > 0:
		w.urgent = w.event.Kind == group.KindRemove && b.byAdmin(w)
		p.block(w)
	case b.admissible(w, needs.prev) != nil:
		b.drop(w, "invalid_event")
	default:
		b.link(w, needs)
	}
	return nil
}

func (b *batch) drop(w *waiter, reason string) {
	b.log.pool.remove(w)
	b.log.store.options.Dropped(reason)
}

// hasRoomFor keeps the last of the disk for those who can remove a member, and
// for what their removals depend on.
func (b *batch) hasRoomFor(w *waiter) bool {
	if b.cramped == nil || b.full != nil {
		return b.full == nil
	}
	return w.act != nil && b.byAdmin(w) || b.log.pool.removalWaits
}

func (b *batch) byAdmin(w *waiter) bool {
	t := b.state.Member(w.event.Author)
	return t != nil && t.Role != group.Member
}

// locate is View.locate with this batch's links.
func (b *batch) locate(ref chain.Ref) (spot, error) {
	possible := false
	for _, n := range b.byTenure[ref.Tenure] {
		br := &b.branches[n]
		if br.tip() == ref {
			return spot{n, ref.Seq}, nil
		}
		possible = possible || ref.Seq < br.End
	}
	if !possible {
		return spot{}, ErrNotFound
	}
	if at, ok := b.log.recent.find(ref.ID); ok && at.seq == ref.Seq && b.branches[at.branch].Tenure == ref.Tenure {
		return at, nil
	}
	return b.base.locate(ref)
}

// resolve finds an event's dependencies, and notes in w those that are missing.
func (b *batch) resolve(w *waiter) (n needs, err error) {
	w.missing = nil
	find := func(ref chain.Ref) spot {
		at, failure := b.locate(ref)
		if errors.Is(failure, ErrNotFound) {
			w.missing = append(w.missing, ref)
			return spot{branch: noBranch}
		}
		err = errors.Join(err, failure)
		return at
	}
	n.prev = spot{branch: noBranch}
	if w.event.Seq > 0 {
		n.prev = find(w.event.PrevRef())
	}
	for _, ref := range w.event.After {
		find(ref)
	}
	if w.act != nil {
		cut := w.act.Cut()
		for _, ref := range w.act.Names() {
			if !slices.Contains(cut, ref) {
				find(ref)
			}
		}
		for _, tip := range cut {
			n.cut = append(n.cut, find(tip).branch)
		}
	}
	return n, err
}

// wouldCount reports whether an event is worth linking for its own sake. All
// that a cut covers is linked before the cut is, so nothing new can be within one.
func (b *batch) wouldCount(w *waiter, prev spot) bool {
	e := w.event
	if e.Seq == 0 {
		return e.ID == b.group
	}
	t := b.state.Tenure(e.Tenure)
	if t == nil || t.Author != e.Author || !t.Admitted || len(t.Cuts) > 0 {
		return false
	}
	if prev.branch == noBranch {
		return true
	}
	if b.forks(prev) && len(b.byTenure[e.Tenure]) >= MaxBranches {
		return false
	}
	return !slices.ContainsFunc(t.Leaves, func(left chain.Ref) bool { return b.precedes(b.spotOf(left), prev) })
}

func (b *batch) forks(prev spot) bool { return prev.seq+1 < b.branches[prev.branch].End }

// admissible applies the rules that need only an event's own chain. Every
// node reaches the same verdict, so none ever links an event that fails.
func (b *batch) admissible(w *waiter, prev spot) error {
	e := w.event
	switch {
	case e.Seq == 0:
		return nil
	case b.places[e.Tenure].act.Event.Author != e.Author:
		return errors.New("the tenure is another author's")
	case w.act != nil && e.Tenure != b.group && e.Kind != group.KindLeave && b.actsUpTo(prev) >= maxActs:
		return fmt.Errorf("a member may write at most %d membership events; leave and join again", maxActs)
	}
	return nil
}

func (b *batch) actsUpTo(at spot) (n int) {
	if !b.forks(at) {
		return b.branches[at.branch].Acts
	}
	for _, act := range b.acts {
		if b.precedes(b.spotOf(act.Event.Ref()), at) {
			n++
		}
	}
	return n
}

// link puts an event in the tree and in the batch.
func (b *batch) link(w *waiter, needs needs) {
	e, n := w.event, needs.prev.branch
	if n == noBranch || b.forks(needs.prev) {
		started := branch{Tenure: e.Ref().Tenure, Parent: n, Start: e.Seq}
		if n != noBranch {
			started.Acts = b.actsUpTo(needs.prev)
		}
		b.unshareOnce()
		n, b.stale = b.addBranch(started), true
	}
	br := &b.branches[n]
	br.End, br.Tip, br.Cited, b.dirty[n] = e.Seq+1, e.ID, false, true
	if w.act != nil {
		b.unshareOnce()
		b.addAct(w.act, n, needs.cut)
		br.Acts++
		b.stale = true
	}
	b.appendToRun(w, n, needs.cut)
	b.log.recent.add(e.ID, spot{n, e.Seq})
	b.log.pool.linked(w)
}

// recent remembers where the last few thousand events went, this batch's
// included. Nearly every dependency is among them.
type recent struct {
	young, old map[chain.ID]spot
}

func (r *recent) age() {
	if r.young == nil || len(r.young) > 2048 {
		r.young, r.old = map[chain.ID]spot{}, r.young
	}
}

func (r *recent) add(id chain.ID, at spot) { r.young[id] = at }

func (r *recent) find(id chain.ID) (spot, bool) {
	at, ok := r.young[id]
	if !ok {
		at, ok = r.old[id]
	}
	return at, ok
}
