package console

import (
	"context"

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

func (h *Handler) page(c *ops.Call, r pageRequest) (_ page, err error) {
	g := c.Group
	if end := g.Cursor(); r.UpTo == 0 || r.UpTo > end {
		r.UpTo = end
	}
	var entries []node.Entry
	p := page{Entries: []ops.Entry{}, After: r.After, UpTo: r.UpTo}
	if r.Earliest {
		entries, p.UpTo, err = r.earliest(c, g)
	} else {
		entries, p.After, err = r.latest(c, g)
	}
	if err != nil {
		return page{}, err
	}
	var encoder ops.Encoder
	for _, e := range entries {
		if e.Retracted {
			e.Payload, e.Files = nil, nil
		}
		p.Entries = append(p.Entries, encoder.Entry(g, e))
	}
	return p, nil
}

// query returns how many entries to read, too. No query picks the channel that has no name, so that one takes many.
func (r pageRequest) query() (q node.Query, most int) {
	if q = (node.Query{Channel: r.Channel, After: min(r.After, r.UpTo), UpTo: r.UpTo}); r.Channel == "" {
		return q, scanStep
	}
	return q, pageSize
}

func (r pageRequest) earliest(ctx context.Context, g *node.Group) (entries []node.Entry, upTo uint64, err error) {
	q, left := r.query()
	for e, err := range g.Read(ctx, q) {
		if err != nil {
			return nil, 0, err
		}
		if left--; names.Same(e.Channel, r.Channel) {
			entries = append(entries, e)
		}
		if left == 0 || len(entries) == pageSize {
			return entries, e.Cursor, nil
		}
	}
	return entries, r.UpTo, nil
}

func (r pageRequest) latest(ctx context.Context, g *node.Group) (entries []node.Entry, after uint64, err error) {
	q, left := r.query()
	q.Last = left
	for e, err := range g.Read(ctx, q) {
		if err != nil {
			return nil, 0, err
		}
		if left == q.Last {
			after = e.Cursor - 1
		}
		if left--; names.Same(e.Channel, r.Channel) {
			entries = append(entries[max(0, len(entries)-pageSize+1):], e)
		}
	}
	switch {
	case len(entries) == pageSize:
		after = entries[0].Cursor - 1
	case left > 0:
		after = r.After
	}
	return entries, after, nil
}
