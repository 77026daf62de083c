package node

import (
	"fmt"
	"iter"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
)

// A Position is an event's place in its author's chain. Unlike a cursor, it is the same on every node.
//
//	Tenure ID      the join or the genesis that began the author's stay
//	Seq    uint64  how many of that stay's events came before
//	ID     ID      the event
type Position = chain.Ref

// Appended returns a channel that is closed when Cursor next moves on.
func (g *Group) Appended() <-chan struct{} { return g.log.View().Replaced() }

// At returns the entries at some cursors, which should ascend. One that no
// longer counts comes as Retracted.
func (g *Group) At(cursors ...uint64) (entries []Entry, err error) {
	view := g.log.View()
	maker, err := newEntryMaker(g, view)
	if err != nil {
		return nil, err
	}
	stored, err := view.At(cursors...)
	for _, s := range stored {
		if e, err := maker.make(s); err != nil {
			return nil, err
		} else if !audit.Unfolded(s) {
			entries = append(entries, e)
		} else {
			g.audits.NewReader().Each(view, s, func(first audit.Message) bool {
				entries = append(entries, e.asMessage(first))
				return false
			})
		}
	}
	return entries, err
}

// Records iterates, in no order, over the counted events whose kind begins with
// prefix, without reading the rest of the history. It serves the kinds under
// identity. and member., group.handover, and the edge's accounts.
func (g *Group) Records(prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		view := g.log.View()
		maker, err := newEntryMaker(g, view)
		if !marks.Indexed(prefix) {
			err = fmt.Errorf("the kind %s is not indexed; use Read", prefix)
		} else if err == nil {
			err = view.Marked(append(marks.Kind.Key(), prefix...), nil, func(stored eventstore.Entry) bool {
				return stored.Retracted || yield(maker.make(stored))
			})
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// Cut returns the latest positions of a member's that this node counts. An app
// that takes a right away from the member can record it, and then honour only
// what is Within it, however later events are dated.
func (g *Group) Cut(member MemberID) (cut []Position) {
	view := g.log.View()
	for _, t := range view.State().TenuresOf(member) {
		cut = append(cut, view.Cut(t.ID)...)
	}
	return cut
}

// Within reports whether an event is at or before one of a cut's positions.
func (g *Group) Within(event Position, cut []Position) bool {
	view := g.log.View()
	for _, tip := range cut {
		if event.Tenure == tip.Tenure && event.Seq <= tip.Seq && (view.Branches(tip.Tenure) == 1 || view.Precedes(event, tip)) {
			return true
		}
	}
	return false
}
