package node

import (
	"fmt"
	"iter"
	"strings"

	"idrelay/chain"
	"idrelay/eventstore"
)

// A Position is an event's place in its author's chain. Unlike a cursor, it is the same on every node.
type Position = chain.Ref

// Appended returns a channel that is closed when Cursor next moves on.
func (g *Group) Appended() <-chan struct{} { return g.log.View().Replaced() }

// At returns the entries at some cursors, which should ascend. One that no
// longer counts comes as Retracted.
func (g *Group) At(cursors ...uint64) (entries []Entry, err error) {
	view := g.log.View()
	stored, err := view.At(cursors...)
	var maker entryMaker
	for _, s := range stored {
		if e := maker.make(view.State(), s); s.Parts == 0 {
			entries = append(entries, e)
		} else {
			g.eachMessage(view, new(openers), s, e, func(first Entry) bool {
				entries = append(entries, first)
				return false
			})
		}
	}
	return entries, err
}

// indexed reports whether events of a kind can be found without reading the history.
func indexed(kind string) bool {
	return strings.HasPrefix(kind, "identity.") || strings.HasPrefix(kind, "edge.") && kind != chain.KindEdgePublish
}

// Records iterates, in no order, over the counted events whose kind begins with
// prefix, without reading the rest of the history. It serves the kinds under
// identity., and the edge's accounts.
func (g *Group) Records(prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var maker entryMaker
		view := g.log.View()
		err := fmt.Errorf("the kind %s is not indexed; use Read", prefix)
		if indexed(prefix) {
			err = view.Marked(append(mark(markKind), prefix...), nil, func(stored eventstore.Entry) bool {
				return stored.Retracted || yield(maker.make(view.State(), stored), nil)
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
