package node

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/inbox"
)

// None is the Last of a Query that leaves out all that is there already.
const None = -1

// An Order says how the entries that are there already are sorted.
type Order string

// The orders. Both are causal.
const (
	// LocalOrder is that of the cursors, and is the default.
	LocalOrder Order = "local"
	// CommonOrder is that of Entry.Order, which is the same on every node.
	CommonOrder Order = "common"
)

// A Query picks entries from a group's history. The zero value picks every
// message that is there now. An entry must pass all the filters that are set.
type Query struct {
	// After is the cursor of the last entry already seen.
	After uint64
	// Follow goes on with new entries as they come, with no gap and no repeat.
	Follow bool
	// Channel, if set, leaves out all others. It is an address, as for Message, and matches in any Unicode form.
	Channel string
	// Unread leaves out all but others' messages that have come since the user joined, have not expired, and that MarkRead and MarkSeen have not covered.
	Unread bool
	// Kind, if set, leaves out kinds that do not begin with it.
	Kind string
	// All adds the protocol's own events.
	All bool
	// UpTo, if set, leaves out later cursors. With Last, it pages backwards. It cannot go with Follow.
	UpTo uint64
	// Last, if set, keeps only the last so many of the entries that are there already, or None.
	Last int
	// Since and Until, if set, leave out entries whose Time is before the one, or not before the other.
	Since, Until time.Time
	// From, if set, leaves out other authors, but not the same person's other devices. Group.Author finds one by name.
	From MemberID
	// Grep, if set, leaves out payloads that do not contain it, in any letter case and Unicode form.
	Grep string
	// FromOrder and BeforeOrder, if set, leave out entries whose Order is below the one, or not below the other. Any text is a bound.
	// In the CommonOrder the store goes straight to them, so they page through a long history: forwards, or with Last backwards.
	FromOrder, BeforeOrder string
	// Order sorts what is there already. New entries come as they arrive, and may belong further back.
	Order Order

	// tally, if set, is what Unread goes by.
	tally *inbox.Tally
}

func (q Query) picks(kind string) bool {
	return strings.HasPrefix(kind, q.Kind) && (q.All || q.Kind != "" || !chain.Reserved(kind))
}

func (q Query) check(end uint64) error {
	switch {
	case q.After > end:
		return fmt.Errorf("cursor %d is past the end of this node's log (%d); a cursor is good only on the node that gave it", q.After, end)
	case q.Last < None:
		return fmt.Errorf("a query's Last is a count or None, not %d", q.Last)
	case q.Order != "" && q.Order != LocalOrder && q.Order != CommonOrder:
		return fmt.Errorf("the order is %s or %s, not %q", LocalOrder, CommonOrder, q.Order)
	case q.Follow && q.UpTo != 0:
		return errors.New("a query that follows has no end; leave out UpTo")
	}
	return nil
}

// Cursor returns the end of the history. Reading after it gives only what is new.
func (g *Group) Cursor() uint64 { return g.log.View().Cursor() }

// Read iterates over history in causal order: an entry never comes before one
// that its author had seen. An error is the last item. A reader may be as slow
// as it likes, since it reads from the store and holds nobody up.
func (g *Group) Read(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		ctx, cancel := g.bound(ctx)
		defer cancel()
		s, err := newSearch(ctx, g, q)
		if err == nil {
			err = s.run(func(e Entry) bool { return yield(e, nil) })
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(Entry{}, err)
		}
	}
}

// errEnough ends a visit early.
var errEnough = errors.New("no more entries are wanted")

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
		found, err = g.At(audit.CursorOf(stored))
	}
	if err != nil && !errors.Is(err, eventstore.ErrNotFound) {
		return Entry{}, err
	}
	if len(found) == 0 || !strings.HasPrefix(found[0].ID.String(), strings.ToLower(id)) {
		return Entry{}, notFound("this node has no event %s in this group; see [Group.Read with All]", id)
	}
	return found[0], nil
}
