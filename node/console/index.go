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

// A channel is how much one name has been used, in any spelling.
type channel struct {
	node.Channel
	Messages uint64 `json:"messages"`
	// Last is the cursor of the latest message or retraction.
	Last uint64 `json:"last"`

	lastSession uint64
}

func (c channel) used() uint64 { return max(c.Last, c.lastSession) }

// An index lists a group's channels, which only the history itself names. All open pages share it.
type index struct {
	// reading is held for a whole step, and mu only briefly.
	reading sync.Mutex
	at      uint64

	mu       sync.Mutex
	channels map[string]*channel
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
	for e, err := range g.Read(context.WithoutCancel(ctx), node.Query{After: x.at, UpTo: stop, All: true}) {
		if err == nil { // the page must stay up to show the node's warning
			x.note(e)
		}
	}
	x.at = stop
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
		}
		c = &channel{Channel: node.Channel{Name: name}}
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
