package console

import (
	"context"
	"slices"

	"idrelay/node"
	"idrelay/node/internal/names"
	"idrelay/node/internal/ops"
)

const pageSize = 60

// A pageRequest asks for a channel's latest messages in a stretch of history, or its earliest.
type pageRequest struct {
	Channel string
	After   uint64
	// UpTo is the end of the history if it is 0.
	UpTo     uint64 `json:"up_to"`
	Earliest bool
}

// A page holds all that a channel has after one cursor and up to another. That
// may be less than was asked for, and even nothing: the reader then asks again.
type page struct {
	Entries []ops.Entry `json:"entries"`
	After   uint64      `json:"after"`
	UpTo    uint64      `json:"up_to"`
}

func (h *Handler) page(c *ops.Call, r pageRequest) error {
	c.IgnoreInput()
	g, err := c.Group()
	if err != nil {
		return err
	}
	if end := g.Cursor(); r.UpTo == 0 || r.UpTo > end {
		r.UpTo = end
	}
	var entries []node.Entry
	p := page{Entries: []ops.Entry{}, After: r.After, UpTo: r.UpTo}
	if r.Earliest {
		entries, p.UpTo, err = r.earliest(c, g)
	} else {
		entries, p.After, err = r.latest(c, g, h.indexOf(g))
	}
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Retracted {
			e.Payload, e.Files = nil, nil
		}
		p.Entries = append(p.Entries, ops.EntryOf(g, e))
	}
	return c.Emit(p)
}

func (r pageRequest) picks(e node.Entry) bool {
	return names.Same(e.Channel, r.Channel) && ops.IsMessage(e)
}

func (r pageRequest) earliest(ctx context.Context, g *node.Group) (entries []node.Entry, upTo uint64, err error) {
	upTo = min(r.UpTo, r.After+scanStep)
	err = between(ctx, g, r.After, upTo, func(e node.Entry) bool {
		if r.picks(e) {
			if entries = append(entries, e); len(entries) == pageSize {
				upTo = e.Cursor
			}
		}
		return len(entries) < pageSize
	})
	return entries, upTo, err
}

// latest reads ever longer stretches, each before the last, since history can only be read forwards.
func (r pageRequest) latest(ctx context.Context, g *node.Group, x *index) (entries []node.Entry, after uint64, err error) {
	after = r.UpTo
	for length := uint64(2 * pageSize); length < scanStep; length *= 2 {
		upTo := x.skipBack(r.Channel, after)
		if upTo <= r.After {
			return entries, r.After, nil
		}
		after = upTo - min(length, upTo-r.After)
		var found []node.Entry
		err := between(ctx, g, after, upTo, func(e node.Entry) bool {
			if r.picks(e) {
				found = append(found[max(0, len(found)-pageSize+1):], e)
			}
			return true
		})
		if entries = slices.Concat(found, entries); err != nil {
			return nil, 0, err
		}
		if len(entries) >= pageSize {
			entries = entries[len(entries)-pageSize:]
			return entries, entries[0].Cursor - 1, nil
		}
	}
	return entries, after, nil
}
