package marks

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/node/internal/refers"
)

// maxBlocks bounds what Edits remembers.
const maxBlocks = 4096

func editKey(original chain.Ref) []byte {
	return slices.Concat(edit.Key(original.Tenure), number(original.Seq), original.ID[:])
}

// Editable reports whether an entry is of a sort that can be given a new text.
func Editable(e eventstore.Entry) bool {
	return !e.Shut && !chain.Reserved(e.Kind) && chain.MayExpire(e.Kind) && len(e.Blobs) == 0 && refers.Of(e.Event).Edits == nil
}

// IsEdit reports whether an entry that names an original has the right to replace its text. If not, it is an ordinary message.
func IsEdit(state *group.State, e, original eventstore.Entry) bool {
	return Editable(original) && len(e.Blobs) == 0 && e.Kind == original.Kind && e.Circle == original.Circle &&
		names.Same(string(e.Channel), string(original.Channel)) && state.SameAuthor(e.Tenure, original.Tenure)
}

// EachEdit visits a message's edits, in no order, whether or not they count.
func EachEdit(view *eventstore.View, original eventstore.Entry, visit func(eventstore.Entry)) error {
	return view.Marked(editKey(original.Ref()), nil, func(e eventstore.Entry) bool {
		if IsEdit(view.State(), e, original) {
			visit(e)
		}
		return true
	})
}

// A block is 256 events of one tenure.
type block struct {
	tenure chain.ID
	index  uint64
}

// Edits finds them for many messages of one view. Few have any, so it asks the index once for a block. The zero value is ready.
type Edits struct {
	edited map[block]*[256]bool
	last   block
	// inLast is edited[last].
	inLast *[256]bool
}

// Latest returns the edit that gives a message its text: the last in the common order that counts. It has no event if there is none.
func (c *Edits) Latest(view *eventstore.View, original eventstore.Entry) (latest eventstore.Entry, err error) {
	if b := (block{original.Tenure, original.Seq >> 8}); c.inLast == nil || b != c.last {
		if err := c.load(view, b); err != nil {
			return latest, err
		}
	}
	if !c.inLast[byte(original.Seq)] {
		return latest, nil
	}
	err = EachEdit(view, original, func(e eventstore.Entry) {
		if !e.Retracted && !e.Erased && (latest.Event == nil || e.Order() > latest.Order()) {
			latest = e
		}
	})
	return latest, err
}

func (c *Edits) load(view *eventstore.View, b block) error {
	if c.last, c.inLast = b, c.edited[b]; c.inLast != nil {
		return nil
	}
	edited, prefix := new([256]bool), slices.Concat(edit.Key(b.tenure), number(b.index << 8)[:7])
	err := view.Marked(prefix, nil, func(e eventstore.Entry) bool {
		if original := refers.Of(e.Event).Edits; original != nil {
			edited[byte(original.Seq)] = true
		}
		return true
	})
	if err != nil {
		return err
	}
	if c.edited == nil || len(c.edited) >= maxBlocks {
		c.edited = map[block]*[256]bool{}
	}
	c.edited[b], c.inLast = edited, edited
	return nil
}

// EachDescription visits the events after a cursor that name a channel or give its mode.
func EachDescription(view *eventstore.View, after uint64, visit func(eventstore.Entry)) error {
	return view.Marked(description.Key(), number(after+1), func(e eventstore.Entry) bool { visit(e); return true })
}
