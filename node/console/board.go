package console

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/node"
)

const (
	maxWatched  = 16
	maxSessions = 12
)

// A board watches a group's live sessions for one page, and keeps the end of each.
type board struct {
	ctx     context.Context
	watches map[place]context.CancelFunc
	tasks   sync.WaitGroup
	changed chan struct{}

	mu       sync.Mutex
	sessions *simplelru.LRU[node.ID, *liveSession]
}

// A place is what a watch is on. A public channel's name passes to a private one, if the user is added to one so called.
type place struct {
	name    string
	private bool
}

func newBoard(ctx context.Context) *board {
	b := &board{ctx: ctx, watches: map[place]context.CancelFunc{}, changed: make(chan struct{}, 1)}
	b.sessions, _ = simplelru.NewLRU[node.ID, *liveSession](maxSessions, nil)
	return b
}

// watch follows the default channel and those that had a session most recently.
// It stays on after their sessions end, since only a watcher that is there first sees a short one.
func (b *board) watch(g *node.Group, channels []channel) {
	channels = slices.SortedStableFunc(slices.Values(channels), func(a, b channel) int { return cmp.Compare(b.lastSession, a.lastSession) })
	channels = slices.DeleteFunc(channels, func(c channel) bool { return c.lastSession == 0 && c.Name != node.DefaultChannel })
	var places []place
	for _, c := range channels[:min(len(channels), maxWatched)] {
		if now, err := g.Conversation(c.Name); err == nil && c.Name != "" {
			places = append(places, place{c.Name, now.Private})
		}
	}
	for p, stop := range b.watches {
		if !slices.Contains(places, p) {
			stop()
			delete(b.watches, p)
		}
	}
	for _, p := range places {
		if b.watches[p] == nil {
			ctx, stop := context.WithCancel(b.ctx)
			b.watches[p] = stop
			updates := g.Watch(ctx, p.name)
			b.tasks.Go(func() { b.take(p.name, updates) })
		}
	}
}

func (b *board) take(channel string, updates iter.Seq2[node.Update, error]) {
	for u, err := range updates {
		if err != nil {
			return // the page has gone, or the node's warnings say why
		}
		b.mu.Lock()
		s, ok := b.sessions.Get(u.Session)
		if !ok {
			s = &liveSession{ID: u.Session, Author: u.Author, Channel: channel}
			b.sessions.Add(u.Session, s)
		}
		s.apply(u)
		b.mu.Unlock()
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

// changes returns a copy of each session that has changed since the last call.
func (b *board) changes() (changed []liveSession) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.sessions.Values() {
		if s.unsent {
			s.unsent = false
			changed = append(changed, s.snapshot())
		}
	}
	return changed
}

func (b *board) close() {
	for _, stop := range b.watches {
		stop()
	}
	b.tasks.Wait()
}
