package link

import (
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	// MaxBranches is how many branches of one tenure are taken for their own sake.
	MaxBranches = 16
	// MaxActs bounds the acts in one chain but the founder's, since acts stay in memory.
	MaxActs = 4096
)

// Room says why only membership may be stored, and why nothing may, if that is so.
type Room struct{ Cramped, Full error }

// A Batch is the next tree in the making. It works on its own copy, so the one before it stays as it was.
type Batch struct {
	Tree
	// Linked holds the new events in causal order, and Size the bytes of their records.
	Linked []Link
	Size   int
	// Bodies holds expiring events that were linked before the batch, and have come again with their bodies.
	Bodies []Link
	// Refused holds the sources that lost events to a lack of room.
	Refused map[Source]bool

	linker *Linker
	base   *Tree
	past   Archive
	room   Room
	// lastNeed remembers where the key of a run of sealed events is.
	lastNeed struct {
		ref chain.Ref
		whereabouts
	}
}

// A Link is an event, and where it went in the tree and in the shared order.
type Link struct {
	*chain.Event
	Source Source
	At     Spot
	Order  Order
	// Act is the event, if it is one, and Cut the branches of the tips that it names.
	Act *group.Act
	Cut []int
	// Cites holds the branches whose tips an own event cites.
	Cites []int
}

// Begin starts the batch that follows a tree, and will have about so many drafts.
func (l *Linker) Begin(base *Tree, past Archive, room Room, drafts int) *Batch {
	b := &Batch{Tree: base.successor(), Refused: map[Source]bool{}, linker: l, base: base, past: past, room: room}
	b.Linked = make([]Link, 0, min(len(l.pool.ready)+drafts, 4096))
	l.recent.age()
	return b
}

// Finish returns the batch's tree.
func (b *Batch) Finish() *Tree {
	b.refresh()
	for _, l := range b.Linked {
		if l.Act != nil {
			p := b.places.Get(l.ID)
			p.applied = b.State.Counts(l.ID)
			b.places.Set(l.ID, p)
		}
	}
	return new(b.Tree)
}

func (b *Batch) refresh() {
	if len(b.unjudged.acts)+len(b.unjudged.branches) > 0 {
		b.Evaluate()
		b.linker.pool.unsettled = true
		b.renewInsistence()
	}
}

// needs is where an event's dependencies are, and the order of the latest.
type needs struct {
	prev   Spot
	cut    []int
	latest Order
}

// Drain links what it can of the queued events, until the batch has so many bytes.
func (b *Batch) Drain(size int) error {
	p := &b.linker.pool
	for b.Size < size {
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
func (b *Batch) try(w *waiter) error {
	p := &b.linker.pool
	if p.merge(w) {
		return nil
	}
	switch there, err := b.locate(w.event.Ref()); {
	case errors.Is(err, ErrNotLinked):
	case errors.Is(err, ErrDamaged): // it is the lost event or a rival of it, and can be told apart once that is back
		b.drop(w, "store_damaged")
		return nil
	default:
		p.remove(w)
		if at := there.at; err == nil && w.event.Expires != 0 && w.event.Body != nil && b.room.Cramped == nil &&
			at.Branch < b.base.BranchCount() && at.Seq < b.base.Branch(at.Branch).End {
			b.Bodies, b.Size = append(b.Bodies, Link{Event: w.event, At: at}), b.Size+w.event.Size()
		}
		return err
	}
	if b.reread(w) != nil {
		b.drop(w, "invalid_event")
		return nil //nolint:nilerr // it is the event's fault, and no failure of the batch
	}
	if !b.hasRoomFor(w) {
		b.Refused[w.source] = true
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
		w.urgent = w.event.Kind == group.KindRemove && b.byAdmin(w) || b.State.Heeds(w.event)
		w.insistent = b.insists(w)
		p.block(w)
	case b.admissible(w, needs.prev) != nil:
		b.drop(w, "invalid_event")
	default:
		b.link(w, needs)
	}
	return nil
}

func (b *Batch) reread(w *waiter) error {
	if !w.provisional {
		return nil
	}
	rules, founded := b.Rules()
	if w.provisional = !founded; founded {
		return w.read(rules)
	}
	return nil
}

func (b *Batch) drop(w *waiter, reason string) {
	b.linker.pool.remove(w)
	b.linker.dropped(reason)
}

// hasRoomFor keeps the last of the disk for those who can remove a member and erase, and
// for what their removals depend on.
func (b *Batch) hasRoomFor(w *waiter) bool {
	if b.room.Cramped == nil || b.room.Full != nil {
		return b.room.Full == nil
	}
	return (w.act != nil || w.event.Kind == group.KindErase) && b.byAdmin(w) || b.State.Heeds(w.event) || b.linker.pool.removalWaits
}

func (b *Batch) byAdmin(w *waiter) bool { return b.State.May(w.event.Author, group.Administer) }

// locate is Tree.Locate with this batch's links, which the archive does not know yet.
func (b *Batch) locate(ref chain.Ref) (whereabouts, error) {
	possible := false
	for _, n := range b.BranchesOf(ref.Tenure) {
		br := b.Branch(n)
		if br.Ref() == ref {
			return whereabouts{Spot{n, ref.Seq}, br.Order}, nil
		}
		possible = possible || ref.Seq < br.End
	}
	if !possible {
		return whereabouts{}, ErrNotLinked
	}
	if p, ok := b.linker.recent.find(ref.ID); ok && p.at.Seq == ref.Seq && b.Branch(p.at.Branch).Tenure == ref.Tenure {
		return p, nil
	}
	at, order, err := b.base.Locate(ref, b.past)
	return whereabouts{at, order}, err
}

// resolve finds an event's dependencies, and notes in w those that are missing.
func (b *Batch) resolve(w *waiter) (n needs, err error) {
	w.missing, n.latest = nil, Beginning
	find := func(ref chain.Ref) Spot {
		there, failure := b.locate(ref)
		if errors.Is(failure, ErrNotLinked) || errors.Is(failure, ErrDamaged) {
			w.missing = append(w.missing, ref)
			return Spot{Branch: NoBranch}
		}
		err, n.latest = errors.Join(err, failure), n.latest.Later(there.order)
		return there.at
	}
	n.prev = Spot{Branch: NoBranch}
	if w.event.Seq > 0 {
		n.prev = find(w.event.PrevRef())
	}
	for _, ref := range w.event.After {
		find(ref)
	}
	for _, ref := range w.needs {
		if ref == b.lastNeed.ref && !ref.ID.IsZero() {
			n.latest = n.latest.Later(b.lastNeed.order)
		} else if find(ref).Branch != NoBranch && len(w.needs) == 1 && err == nil {
			b.lastNeed.whereabouts, err = b.locate(ref)
			b.lastNeed.ref = ref
		}
	}
	if w.act != nil {
		cut := w.act.Cut()
		for _, ref := range w.act.Names() {
			if !slices.Contains(cut, ref) {
				find(ref)
			}
		}
		for _, tip := range cut {
			n.cut = append(n.cut, find(tip).Branch)
		}
	}
	return n, err
}

// link puts an event in the tree and in the batch.
func (b *Batch) link(w *waiter, needs needs) {
	e, n, acts := w.event, needs.prev.Branch, 0
	if n == NoBranch || b.forks(needs.prev) {
		n = b.Open(e.Ref().Tenure, n, e.Seq)
	}
	if w.act != nil {
		b.AddAct(w.act, n, needs.cut, false)
		acts = 1
	}
	at, order := Spot{n, e.Seq}, needs.latest.Next(e.Time)
	b.Extend(n, 1, acts, e.ID, order)
	b.Linked = append(b.Linked, Link{Event: e, Source: w.source, At: at, Order: order, Act: w.act, Cut: needs.cut})
	b.Size += e.Size()
	b.linker.recent.young[e.ID] = whereabouts{at, order}
	b.linker.pool.linked(w)
}
