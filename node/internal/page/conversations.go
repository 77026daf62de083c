package page

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"idrelay/node"
	"idrelay/node/control/api"
	"idrelay/node/internal/names"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/rooms"
)

const (
	maxListed = 200
	maxGroups = 256
)

// A place is a conversation, as the page names it.
type place struct {
	// Address never comes to mean a namesake, public or private, so that a draft or an unsent message cannot pass to other readers.
	Address string `json:"address"`
	Title   string `json:"title"`
}

// placeOf takes the shortest address, as an entry or a conversation has it.
func placeOf(g *node.Group, address string, private bool) place {
	switch title := names.Key(strings.TrimSuffix(address, "~public")); {
	case !g.Encrypted():
		return place{names.Key(address), names.Key(address)}
	case !private && title == node.DefaultChannel:
		return place{title, title}
	case !private:
		return place{title + "~public", title}
	case rooms.Plain(address):
		return place{g.Pin(address + "~private"), address}
	}
	return place{g.Pin(address), address}
}

// locate gives the place of a conversation that the page knows only by name.
func locate(c *ops.Call, r struct{ Name string }) (place, error) {
	found, err := c.Group.Conversation(r.Name)
	return placeOf(c.Group, found.Name, found.Private), err
}

type conversation struct {
	ops.Conversation
	place
}

func conversationOf(g *node.Group, c node.Conversation) conversation {
	bound, _ := ops.WithBindings(g, c) // the channel has its notice too
	return conversation{bound, placeOf(g, c.Name, c.Private)}
}

// A list is a group's conversations at one moment.
type list struct {
	conversations []conversation
	unread        int
	cursor        uint64
	made          time.Time
}

// lists spares each open page counting what is unread for itself.
type lists struct {
	// A group that is forgotten and joined again is another Group, with other cursors.
	latest *lru.Cache[weak.Pointer[node.Group], list]

	mu    sync.Mutex
	marks chan struct{}
}

func newLists() *lists {
	latest, _ := lru.New[weak.Pointer[node.Group], list](maxGroups)
	return &lists{latest: latest, marks: make(chan struct{})}
}

// of counts again after a glance, since expiry and the command line change the counts with no event.
func (all *lists) of(ctx context.Context, g *node.Group) list {
	last, _ := all.latest.Get(weak.Make(g))
	l, marked := list{conversations: []conversation{}, cursor: g.Cursor()}, all.marked()
	if last.cursor == l.cursor && time.Since(last.made) < glance {
		return last
	}
	found, err := g.Conversations(ctx, true)
	if err != nil { // the page must stay up to show the node's warning
		last.conversations = orNone(last.conversations)
		return last
	}
	for _, c := range found {
		if l.unread += c.Unread; c.Name != "" { // which no address reaches
			l.conversations = append(l.conversations, conversation{ops.Conversation{Conversation: c}, placeOf(g, c.Name, c.Private)})
		}
	}
	l.conversations, l.made = foremost(l.conversations), time.Now()
	if marked == all.marked() {
		all.latest.Add(weak.Make(g), l)
	}
	return l
}

// foremost bounds a list. Any member can make public channels, so those give way first, and of them those with nothing unread.
func foremost(all []conversation) []conversation {
	for _, evenUnread := range []bool{false, true} {
		surplus := len(all) - maxListed
		all = slices.DeleteFunc(all, func(c conversation) bool {
			if surplus <= 0 || c.Private || c.Address == node.DefaultChannel || c.Unread > 0 && !evenUnread {
				return false
			}
			surplus--
			return true
		})
	}
	return all
}

// marked returns a channel that is closed when a page next marks something as read.
func (all *lists) marked() <-chan struct{} {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.marks
}

// A sighting is the cursors of messages that have been on the screen or, with none, all of a conversation up to a cursor.
type sighting struct {
	Cursors []uint64
	Channel string
	UpTo    uint64 `json:"up_to"`
}

func (all *lists) markSeen(c *ops.Call, s sighting) (api.None, error) {
	entries, err := c.Group.At(slices.Sorted(slices.Values(s.Cursors))...)
	if err == nil && len(s.Cursors) > 0 {
		err = c.Group.MarkSeen(c, entries...)
	} else if err == nil {
		err = c.Group.MarkRead(c, s.Channel, s.UpTo)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.latest.Remove(weak.Make(c.Group))
	close(all.marks)
	all.marks = make(chan struct{})
	return api.None{}, err
}
