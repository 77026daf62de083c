package eventstore

import (
	"context"

	"idrelay/chain"
)

// An event can stand for parts that live elsewhere, as a checkpoint does for the
// messages in its audit blob. Unfolding it gives each part a cursor of its own,
// at the time when the parts can be read.

// Todos returns, in order, up to limit events after a cursor whose marks asked for more
// to be done, and the cursor to go on from, which is 0 at the end.
func (v *View) Todos(after uint64, limit int) (entries []Entry, next uint64, err error) {
	pairs, err := v.log.listed(key(keyTodo), number(after+1), limit)
	if err != nil {
		return nil, 0, err
	}
	var cursors []uint64
	for _, pair := range pairs {
		if cursor := numberOf(pair.Key); cursor <= v.cursor {
			cursors, next = append(cursors, cursor), cursor
		}
	}
	entries, err = v.At(cursors...)
	return entries, next, err
}

type unfolding struct {
	cursor, parts uint64
}

// Settle takes the event at a cursor off the Todos, and unfolds it into so many parts, which may be none.
func (l *Log) Settle(ctx context.Context, cursor, parts uint64) (*Pending, error) {
	return l.enqueue(ctx, l.writes, &Pending{settles: &unfolding{cursor, parts}})
}

// An Extension is what WriteAfter adds to a draft.
type Extension struct {
	// Payload makes the draft's payload from the ID of the earlier write.
	Payload func(earlier chain.ID) []byte
	// Parts is how many parts the event is unfolded into at once.
	Parts uint64
}
