package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"weak"

	"idrelay/node"
	"idrelay/node/internal/names"
	"idrelay/node/internal/ops"
)

const (
	maxChannels = 200
	// scanStep is how much history one pass or one request may read.
	scanStep = 50_000
)

// A channel is where in the history one name has been used, in any spelling.
type channel struct {
	node.Channel
	Messages uint64 `json:"messages"`
	// Last is the cursor of the latest message or retraction.
	Last uint64 `json:"last"`

	first, lastSession uint64
}

func (c channel) used() uint64 { return max(c.Last, c.lastSession) }

// An index lists a group's channels, which only the history itself names. All open pages share it.
type index struct {
	// reading is held for a whole step, and mu only briefly. Moving at takes both.
	reading sync.Mutex

	mu       sync.Mutex
	at       uint64
	channels map[string]*channel
	// partial says that channels have been forgotten or missed, so older messages may be anywhere.
	partial bool
}

func (h *Handler) indexOf(g *node.Group) *index {
	fresh := &index{channels: map[string]*channel{}}
	if known, ok, _ := h.indexes.PeekOrAdd(weak.Make(g), fresh); ok {
		return known
	}
	return fresh
}

// advance reads one step further, and reports whether there is more.
func (x *index) advance(ctx context.Context, g *node.Group) (more bool) {
	x.reading.Lock()
	defer x.reading.Unlock()
	end := g.Cursor()
	stop := min(end, x.at+scanStep)
	if x.at == stop {
		return false
	}
	// A page that goes away must not leave half a step counted.
	err := between(context.WithoutCancel(ctx), g, x.at, stop, func(e node.Entry) bool { x.note(e); return true })
	x.mu.Lock()
	defer x.mu.Unlock()
	// Damage is passed over, since the page must stay up to show the node's warning of it.
	x.at, x.partial = stop, x.partial || err != nil
	return stop < end
}

func (x *index) note(e node.Entry) {
	opens := ops.OpensSession(e)
	if !opens && !ops.IsMessage(e) {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	name := names.Key(e.Channel)
	c := x.channels[name]
	if c == nil {
		if len(x.channels) == maxChannels {
			stalest := slices.MinFunc(slices.Collect(maps.Values(x.channels)), func(a, b *channel) int { return cmp.Compare(a.used(), b.used()) })
			delete(x.channels, stalest.Name)
			x.partial = true
		}
		c = &channel{Channel: node.Channel{Name: name}, first: e.Cursor}
		x.channels[name] = c
	}
	switch {
	case opens:
		c.lastSession = e.Cursor
	case e.Retracted:
		c.Last, c.Messages = e.Cursor, max(c.Messages, 1)-1
	default:
		c.Last, c.Messages = e.Cursor, c.Messages+1
	}
}

// list returns the channels in use and those with a policy, by name.
func (x *index) list(g *node.Group) (list []channel) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for name, c := range x.channels {
		c.Channel = g.Channel(name)
		list = append(list, *c)
	}
	for i, policy := range g.Channels() {
		if policy.Name = names.Key(policy.Name); x.channels[policy.Name] == nil && i < maxChannels {
			list = append(list, channel{Channel: policy})
		}
	}
	slices.SortFunc(list, func(a, b channel) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// skipBack returns the latest cursor, up to the given one, at which a channel may have a message.
func (x *index) skipBack(name string, cursor uint64) uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch c := x.channels[names.Key(name)]; {
	case cursor > x.at:
		return cursor
	case c != nil && cursor >= c.first:
		return min(cursor, c.Last)
	case x.partial:
		return cursor
	}
	return 0
}

// between visits the entries after one cursor and up to another, until visit returns false.
func between(ctx context.Context, g *node.Group, after, upTo uint64, visit func(node.Entry) bool) error {
	// With a filter, a read would run on past upTo in search of its next match.
	for e, err := range g.Read(ctx, node.Query{After: after, All: true}) {
		if err != nil || e.Cursor > upTo || !visit(e) {
			return err
		}
	}
	return nil
}
