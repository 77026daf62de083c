package page

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	maxWatched  = 16
	maxSessions = 12
)

// A board watches a group's live sessions for one page, and keeps the end of each.
// It leaves out those that carry a live channel's messages, which are in the timeline.
type board struct {
	ctx     context.Context
	group   *node.Group
	cursor  uint64
	tasks   sync.WaitGroup
	changed chan struct{}
	// watches stay on after their sessions end, since only a watcher that is there first sees a short one.
	watches *simplelru.LRU[place, context.CancelFunc]

	mu       sync.Mutex
	sessions *simplelru.LRU[node.ID, *liveSession]
}

func newBoard(ctx context.Context, g *node.Group) *board {
	b := &board{ctx: ctx, group: g, changed: make(chan struct{}, 1)}
	b.watches, _ = simplelru.NewLRU(maxWatched, func(_ place, stop context.CancelFunc) { stop() })
	b.sessions, _ = simplelru.NewLRU[node.ID, *liveSession](maxSessions, nil)
	return b
}

// advance takes up the sessions that have opened, and returns a copy of each that has changed.
func (b *board) advance() (changed []liveSession) {
	g, last := b.group, b.cursor
	if g.Encrypted() && !g.MayRead() { // a watch that has been refused is not tried again
		b.cursor = 0
		b.watches.Purge()
		return nil
	}
	if b.cursor = g.Cursor(); last == 0 {
		b.begin()
	} else if last < b.cursor {
		for e, err := range g.Read(b.ctx, node.Query{After: last, UpTo: b.cursor, Kind: ops.SessionKind, Last: maxSessions}) {
			if err == nil && ops.OpensSession(e) {
				b.watch(placeOf(g, e.Channel, e.Private))
				b.show(e.ID)
			}
		}
	}
	b.watch(place{node.DefaultChannel, node.DefaultChannel})
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.sessions.Values() {
		if s.expire(time.Now()); s.unsent {
			s.unsent = false
			changed = append(changed, s.snapshot())
		}
	}
	return changed
}

// begin shows the open sessions, however quiet, and watches the channels that had one last.
func (b *board) begin() {
	all, _ := b.group.Sessions() // the node's warnings say why not
	var places []place
	for _, s := range all {
		if p := placeOf(b.group, s.Channel, s.Private); len(places) < maxWatched-1 && !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	for _, p := range slices.Backward(places) {
		b.watch(p)
	}
	for _, s := range slices.Backward(all[:min(len(all), maxSessions)]) {
		if s.Open {
			b.show(s.Session)
		}
	}
}

func (b *board) watch(p place) {
	if _, watched := b.watches.Get(p); !watched {
		ctx, stop := context.WithCancel(b.ctx)
		b.watches.Add(p, stop)
		updates := b.group.Watch(ctx, p.Address)
		b.tasks.Go(func() { b.take(updates) })
	}
}

// show returns a session's card, or nil if it is to have none.
func (b *board) show(id node.ID) *liveSession {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s, shown := b.sessions.Get(id); shown {
		return s
	}
	header, err := b.group.Find(id.String())
	if err != nil || !ops.OpensSession(header) {
		return nil
	}
	s := &liveSession{ID: id, Author: header.Author, place: placeOf(b.group, header.Channel, header.Private), Private: header.Private, unsent: true}
	s.keep = time.Duration(b.group.Channel(s.Address).KeepMs) * time.Millisecond
	b.sessions.Add(id, s)
	return s
}

func (b *board) take(updates iter.Seq2[node.Update, error]) {
	var unshown node.ID
	for u, err := range updates {
		if err != nil {
			return // the page has gone, or the node's warnings say why
		} else if u.Session == unshown {
			continue
		}
		s := b.show(u.Session)
		if s == nil {
			unshown = u.Session
			continue
		}
		b.mu.Lock()
		s.apply(u)
		b.mu.Unlock()
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

func (b *board) close() {
	if b != nil {
		b.watches.Purge()
		b.tasks.Wait()
	}
}
