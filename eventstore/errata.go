package eventstore

import (
	"cmp"
	"slices"

	"idrelay/eventstore/internal/journal"
)

// errata is what later commits say of earlier ones. It is gathered in a pass of its own, before those are indexed.
type errata struct {
	patches  []*item
	disowned map[uint64]bool
	// voids holds the commits that were taken out of the log, because outlines before them were lost
	// and their places with those. The last few, unsalvaged, have events that are still to be linked again.
	voids      []void
	unsalvaged int
	// doubt says that own events may have been lost since the node was last allowed to write.
	doubt bool

	// hole is the first commit after lost outlines, until a gap accounts for it.
	hole   journal.Pos
	cursor uint64
}

type void struct{ from, to journal.Pos }

func (v void) holds(at journal.Pos) bool { return v.from <= at && at < v.to }

func newErrata() *errata { return &errata{disowned: map[uint64]bool{}} }

func (e *errata) record(commit journal.Commit) error {
	if commit.AfterHole && e.hole == 0 {
		e.hole = commit.At
	}
	items, err := itemsOf(commit)
	for _, it := range items {
		if it.Count > 0 {
			e.cursor = max(e.cursor, it.lastCursor())
		}
		switch it.Kind {
		case itemPatch:
			e.patches = append(e.patches, it)
		case itemDisowned:
			e.disowned[it.Of], e.doubt = true, true
		case itemResumed:
			e.doubt = false
		case itemSalvaged:
			e.unsalvaged = 0
		case itemGap:
			e.recordGap(it, commit.At)
		}
	}
	return err
}

func (e *errata) recordGap(it *item, at journal.Pos) {
	if e.cursor, e.doubt = max(e.cursor, it.Of), e.doubt || it.Doubt; it.Doubt && cmp.Or(it.Void, at) <= e.hole {
		e.hole = 0
	}
	if it.Void != 0 {
		e.voids, e.unsalvaged = append(e.voids, void{it.Void, at}), e.unsalvaged+1
	}
}

// itemsOf returns those of a commit's items that are still to be indexed.
func (e *errata) itemsOf(commit journal.Commit) ([]*item, error) {
	if slices.ContainsFunc(e.voids, func(v void) bool { return v.holds(commit.At) }) {
		return nil, nil
	}
	items, err := itemsOf(commit)
	for i, it := range items {
		if it.Kind == itemRun && e.disowned[it.Cursor] {
			items[i] = &item{Kind: itemGap, Of: it.lastCursor()}
		}
	}
	return slices.DeleteFunc(items, func(it *item) bool { return it.Kind == itemPatch }), err
}
