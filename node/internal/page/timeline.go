package page

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// A timelineRequest names the middle of a window: an order, or "unread" for the first unread message, or nothing for the end.
type timelineRequest struct{ Channel, At string }

// A message is an entry, with what the page shows beside it.
type message struct {
	ops.Entry
	Quote *excerpt `json:"quote,omitempty"`
	// Frame says that it went as one, on a live channel, and so can be neither edited nor deleted.
	Frame bool `json:"frame,omitempty"`
}

// A version is all that can change about a message.
type version struct {
	cursor             uint64
	edit               node.ID
	compacted, deleted bool
	byline             string
	quote              excerpt
}

// A view is a window as the page gets it.
type view struct {
	// At is the middle that the request came to. Cursor is how far the history had come.
	At     string `json:"at"`
	Cursor uint64 `json:"cursor"`
	// IDs has all the messages, and Changed those that the page does not have as they are now.
	IDs        []node.ID `json:"ids"`
	Changed    []message `json:"changed"`
	MoreBefore bool      `json:"more_before"`
	MoreAfter  bool      `json:"more_after"`
	Unread     []node.ID `json:"unread"`
	// UnreadEarlier counts those before the window.
	UnreadEarlier int `json:"unread_earlier"`
}

// A timeline keeps one page's window up to date.
type timeline struct {
	window
	told   map[node.ID]version
	cursor uint64
	// unsettled says that the window may change with no event: by a mark, an expiry or a text that arrives.
	unsettled bool
	// ownLatest is the cursor of the last message that this node wrote.
	ownLatest uint64
}

func followTimeline(c *ops.Call, r timelineRequest, emit func(any) error) error {
	g, t := c.Group, newTeller(emit)
	l := &timeline{window: window{ctx: c, group: g, channel: cmp.Or(r.Channel, node.DefaultChannel), middle: cmp.Or(r.At, end)}, unsettled: true}
	if r.At == "unread" {
		first, err := l.unread("", "", 1)
		if l.middle = append(first, node.Entry{Order: end})[0].Order; err != nil {
			return err
		}
	}
	courier := &courier{answered: make(chan struct{}, 1)}
	defer courier.tasks.Wait()
	for t.err == nil && c.Err() == nil {
		began, appended := time.Now(), g.Appended()
		about, err := g.Conversation(l.channel)
		if err != nil {
			return err
		}
		t.tell("conversation", conversationOf(g, about))
		t.tell("delivered", g.DeliveredUpTo())
		if v, err := l.advance(); err != nil {
			return err
		} else if v != nil {
			t.tell("view", v)
		}
		if l.ownLatest > g.DeliveredUpTo() {
			courier.ask(c)
		}
		pace(c, began, [3]<-chan struct{}{appended, courier.answered})
	}
	return t.err
}

// advance returns nil if nothing has changed.
func (l *timeline) advance() (_ *view, err error) {
	last, touched := l.cursor, false
	if l.cursor = l.group.Cursor(); last > 0 && last < l.cursor {
		touched, err = l.touched(last, l.cursor)
	}
	if err != nil || !touched && !l.unsettled {
		return nil, err
	}
	s, err := l.read()
	if err != nil {
		return nil, err
	}
	v := &view{Cursor: l.cursor, IDs: []node.ID{}, Changed: []message{}, Unread: []node.ID{}, MoreBefore: s.moreBefore, MoreAfter: s.moreAfter}
	if l.middle != end {
		v.At = l.middle
	}
	l.compare(v, s.entries)
	err = l.addUnread(v, s.entries)
	l.unsettled = len(v.Unread)+v.UnreadEarlier > 0 || slices.ContainsFunc(s.entries, func(e node.Entry) bool {
		return e.Compacted && !e.Deleted || !e.Expires.IsZero() && time.Until(e.Expires) < 24*time.Hour
	})
	return v, err
}

func (l *timeline) compare(v *view, entries []node.Entry) {
	var encoder ops.Encoder
	g, before := l.group, l.told
	l.told = map[node.ID]version{}
	for _, e := range entries {
		now, quote := version{cursor: e.Cursor, edit: e.LatestEdit, compacted: e.Compacted, deleted: e.Deleted, byline: ops.Byline(g, e)}, quoteOf(g, e)
		if quote != nil {
			now.quote = *quote
		}
		if l.told[e.ID], v.IDs = now, append(v.IDs, e.ID); now != before[e.ID] {
			v.Changed = append(v.Changed, message{encoder.Entry(g, e), quote, e.ID != e.Position.ID})
		}
		if e.Via == node.ViaLocal && ops.IsMessage(e) {
			l.ownLatest = max(l.ownLatest, e.Cursor)
		}
	}
}

// quoteOf gives nothing from another conversation, or a reply could make its readers believe that it was said here.
func quoteOf(g *node.Group, e node.Entry) *excerpt {
	if e.ReplyTo.IsZero() {
		return nil
	}
	original, err := g.Find(e.ReplyTo.String())
	if err != nil || !ops.IsMessage(original) || placeOf(g, original.Channel, original.Private) != placeOf(g, e.Channel, e.Private) {
		return nil
	}
	return new(excerptOf(g, original, 0))
}

func (l *timeline) addUnread(v *view, entries []node.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	first, last := entries[0].Order, entries[len(entries)-1].Order
	within, err := l.unread(first, last+"\x00", len(entries))
	for _, e := range within {
		v.Unread = append(v.Unread, e.ID)
	}
	if err != nil || !v.MoreBefore {
		return err
	}
	earlier, err := l.unread("", first, maxUnreadEarlier)
	v.UnreadEarlier = len(earlier)
	return err
}

// A courier asks the neighbours whether they have what this node wrote. That can take a second, which the window must not wait for.
type courier struct {
	asking   atomic.Bool
	answered chan struct{}
	tasks    sync.WaitGroup
}

func (k *courier) ask(c *ops.Call) {
	if k.asking.Swap(true) {
		return
	}
	k.tasks.Go(func() {
		delivered := c.Group.Delivered(c)
		if k.asking.Store(false); delivered && len(k.answered) == 0 {
			k.answered <- struct{}{}
		}
	})
}
