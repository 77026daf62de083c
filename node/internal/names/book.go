package names

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain/group"
	"idrelay/eventstore"
)

const maxSpellings = 256

// A Book keeps what has been worked out about one group's names. The zero value is ready.
type Book struct {
	page atomic.Pointer[page]

	mu        sync.Mutex
	spellings *simplelru.LRU[string, string]
}

// A page is good for one state.
type page struct {
	state    *group.State
	channels atomic.Pointer[channels]
	roster   func() *Roster
}

func (b *Book) pageOf(state *group.State) *page {
	p := b.page.Load()
	if p == nil || p.state != state {
		p = &page{state: state, roster: sync.OnceValue(func() *Roster { return NewRoster(state) })}
		b.page.Store(p)
	}
	return p
}

// Channels returns the channels that have been given a mode, by Key. The caller must not change the result.
func (b *Book) Channels(view *eventstore.View) map[string]Channel {
	p := b.pageOf(view.State())
	known := p.channels.Load()
	latest := known
	if known == nil {
		latest = readChannels(view)
	}
	if latest = latest.asOf(view); latest != known {
		p.channels.CompareAndSwap(known, latest)
	}
	return latest.byKey
}

// Channel returns what has been set for a channel.
func (b *Book) Channel(view *eventstore.View, name string) Channel {
	return b.Channels(view)[Key(name)]
}

// Roster returns the state's roster.
func (b *Book) Roster(state *group.State) *Roster { return b.pageOf(state).roster() }

// Spelling returns what search gives for a name, and remembers it.
func (b *Book) Spelling(name string, search func(name string) string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spellings == nil {
		b.spellings, _ = simplelru.NewLRU[string, string](maxSpellings, nil)
	}
	spelling, known := b.spellings.Get(name)
	if !known {
		spelling = search(name)
		b.spellings.Add(name, spelling)
	}
	return spelling
}
