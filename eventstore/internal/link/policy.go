package link

import (
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
)

// wouldCount reports whether an event is worth linking for its own sake. All
// that a cut covers is linked before the cut is, so nothing new can be within one.
func (b *Batch) wouldCount(w *waiter, prev Spot) bool {
	e := w.event
	if e.Seq == 0 {
		return e.ID == b.Group || b.State.Heeds(e)
	}
	t := b.State.Tenure(e.Tenure)
	if t == nil || t.Author != e.Author || !t.Admitted || len(t.Limits()) > 0 && !b.heeds(w, t) {
		return false
	}
	if prev.Branch == NoBranch {
		return true
	}
	if b.forks(prev) && len(b.BranchesOf(e.Tenure)) >= MaxBranches {
		return false
	}
	return !slices.ContainsFunc(t.Leaves, func(left chain.Ref) bool { return b.Precedes(b.spotOf(left), prev) })
}

// heeds reports whether an event of an encrypted group would count where ordinary ones do not, as an act of someone who waits does.
func (b *Batch) heeds(w *waiter, t *group.Tenure) bool {
	switch people := b.State.People(); {
	case people == nil || w.act == nil:
		return false
	case w.act.Personal() != nil:
		return people.Heeds(w.act.Personal())
	}
	return t.Current()
}

// insists reports whether an event that is to be linked may rest on events of its own tenure that would not be.
func (b *Batch) insists(w *waiter) bool {
	t := b.State.Tenure(w.event.Tenure)
	return b.State.People() != nil && t != nil && (len(t.Limits()) > 0 || b.linker.pool.wants(w.event))
}

// renewInsistence is for acts that began to wait before their tenure was cut. What they wait for would now be parked.
func (b *Batch) renewInsistence() {
	if b.State.People() == nil {
		return
	}
	for _, w := range b.linker.pool.all {
		if w.act == nil || w.parked || w.insistent {
			continue
		}
		if t := b.State.Tenure(w.event.Tenure); t != nil && len(t.Limits()) > 0 && b.heeds(w, t) {
			w.insistent = true
			b.linker.pool.want(w)
		}
	}
}

// admissible applies the rules that need only an event's own chain. Every
// node reaches the same verdict, so none ever links an event that fails.
func (b *Batch) admissible(w *waiter, prev Spot) error {
	e := w.event
	if e.Seq == 0 {
		return nil
	}
	switch opener := b.places.Get(e.Tenure).act; {
	case opener.Event.Author != e.Author:
		return errors.New("the tenure is another author's")
	case w.act != nil && e.Tenure != b.Group && e.Kind != group.KindLeave && b.actsUpTo(prev) >= MaxActs:
		return fmt.Errorf("a member may write at most %d membership events; leave and join again", MaxActs)
	case opener.Personal() == nil:
	case opener.Personal().IsStatement():
		return errors.New("a statement is never continued")
	case keyring.ForReaders(e.Kind) && b.roleOf(e.Tenure) == group.Bridge:
		return ErrBridge
	}
	return nil
}

// roleOf is for a tenure that is linked, if only just now.
func (b *Batch) roleOf(tenure chain.ID) group.Role {
	if b.State.Tenure(tenure) == nil {
		b.refresh()
	}
	return b.State.Tenure(tenure).Role
}
