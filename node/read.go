package node

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/session"
)

// A Query picks entries from a group's history. The zero value picks every
// message that is there now.
type Query struct {
	// After is the cursor of the last entry already seen.
	After uint64
	// Follow goes on with new entries as they come, with no gap and no repeat.
	Follow bool
	// Channel, if set, leaves out all others. It matches in any Unicode form.
	Channel string
	// Kind, if set, leaves out kinds that do not begin with it.
	Kind string
	// All adds the protocol's own events.
	All bool
}

func (q Query) picks(kind string) bool {
	return strings.HasPrefix(kind, q.Kind) && (q.All || q.Kind != "" || !chain.Reserved(kind))
}

// Cursor returns the end of the history. Reading after it gives only what is new.
func (g *Group) Cursor() uint64 { return g.log.View().Cursor() }

// Read iterates over history in causal order: an entry never comes before one
// that its author had seen. An error is the last item. A reader may be as slow
// as it likes, since it reads from the store and holds nobody up.
func (g *Group) Read(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var maker entryMaker
		var sessions openers
		err := g.scan(ctx, q.After, q.Follow, func(view *eventstore.View, stored eventstore.Entry) bool {
			if q.Channel != "" && !names.Same(q.Channel, string(stored.Channel)) {
				return true
			}
			if stored.Parts == 0 && q.picks(stored.Kind) && !yield(maker.make(view.State(), stored), nil) {
				return false
			}
			if stored.Kind != session.KindCheckpoint || stored.Parts == 0 && !stored.Retracted && !stored.Restored || chain.Reserved(q.Kind) {
				return true
			}
			return g.eachMessage(view, &sessions, stored, maker.make(view.State(), stored), func(e Entry) bool { return !q.picks(e.Kind) || yield(e, nil) })
		})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// scan visits the stored entries after a cursor until visit returns false.
func (g *Group) scan(ctx context.Context, after uint64, follow bool, visit func(*eventstore.View, eventstore.Entry) bool) error {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	reader := g.log.Read(after)
	view := reader.Start()
	if after > view.Cursor() {
		return fmt.Errorf("cursor %d is past the end of this node's log (%d); a cursor is good only on the node that gave it", after, view.Cursor())
	}
	for ctx.Err() == nil {
		entries, err := reader.Next(view)
		if err != nil || len(entries) == 0 && !follow {
			return err
		}
		for _, entry := range entries {
			if !visit(view, entry) {
				return nil
			}
		}
		if len(entries) == 0 {
			select {
			case <-view.Replaced():
				view = g.log.View()
			case <-ctx.Done():
			}
		}
	}
	return context.Cause(ctx)
}

// Find returns the event whose ID is, or begins with, at least 8 hex digits.
// An event that does not count comes as Retracted.
func (g *Group) Find(id string) (Entry, error) {
	prefix, err := idPrefix("event", id)
	if err != nil {
		return Entry{}, err
	}
	stored, err := g.log.View().Find(prefix)
	var found []Entry
	if err == nil {
		found, err = g.At(stored.Cursor + stored.FirstPart)
	}
	if err != nil && !errors.Is(err, eventstore.ErrNotFound) {
		return Entry{}, err
	}
	if len(found) == 0 || !strings.HasPrefix(found[0].ID.String(), strings.ToLower(id)) {
		return Entry{}, notFound("this node has no event %s in this group; see `idrelay log --all`", id)
	}
	return found[0], nil
}
