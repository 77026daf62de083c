package rooms

import (
	"maps"
	"sync"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/names"
)

// A description is what a circle's own events say of it. The first in the common order gives the name for good, and the last the mode.
type description struct {
	name        string
	keepMs      uint64
	first, last string
}

// Describe drafts the event that names a private channel, or that changes the mode of any room that is not public.
func Describe(r Room, keepMs uint64) chain.Draft {
	return chain.Draft{Kind: seal.KindChannel, Circle: r.Circle, Channel: r.Name, Payload: chain.Encode(keepMs)}
}

// A Book keeps the atlas of a group up to date.
type Book struct {
	Log  *eventstore.Log
	Self chain.Key

	mu     sync.Mutex
	atlas  *Atlas
	cursor uint64
}

// Atlas returns that of the latest view.
func (b *Book) Atlas() (*Atlas, error) {
	if b.Log.View().State().People() == nil {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	view := b.Log.View()
	if b.atlas != nil && b.cursor == view.Cursor() {
		return b.atlas, nil
	}
	a, after := &Atlas{state: view.State().People(), described: map[chain.Circle]description{}}, uint64(0)
	if b.atlas != nil && b.atlas.state == a.state {
		a.described, after = b.atlas.described, b.cursor
	}
	changed := false
	err := marks.EachDescription(view, after, func(e eventstore.Entry) {
		if !changed {
			changed, a.described = true, maps.Clone(a.described)
		}
		a.take(e)
	})
	if err == nil && (changed || after == 0) {
		if err = b.complete(view, a); err == nil {
			b.atlas = a
		}
	}
	if err != nil {
		return nil, err
	}
	b.cursor = view.Cursor()
	return b.atlas, nil
}

func (a *Atlas) take(e eventstore.Entry) {
	var keepMs uint64
	if e.Shut || e.Retracted || e.Circle == (chain.Circle{}) || chain.Decode(e.Payload(), &keepMs) != nil || keepMs > MaxKeepMs {
		return
	}
	if author := a.state.Device(e.Tenure); author == nil || !e.Circle.IsPair() && author.Person != a.state.Maker(e.Circle) {
		return
	}
	if e.Circle.IsPair() && (a.state.Person(e.Circle[0]) == nil || a.state.Person(e.Circle[1]) == nil) {
		return // or made-up pairs would fill the memory
	}
	d, order := a.described[e.Circle], e.Order()
	if d.first == "" || order < d.first {
		d.name, d.first = string(e.Channel), order
	}
	if order > d.last {
		d.keepMs, d.last = keepMs, order
	}
	a.described[e.Circle] = d
}

// MaxKeepMs is a hundred years.
const MaxKeepMs = 36500 * 86_400_000

// complete finds the person's private channels, and notes their names on disk. A
// channel can cease to count and take its name with it, and that must not then be a public one's.
func (b *Book) complete(view *eventstore.View, a *Atlas) error {
	table := b.Log.Confided("private")
	if a.once = map[string]bool{}; b.atlas != nil {
		a.once = maps.Clone(b.atlas.once)
	} else if err := table.Each(func(look []byte) { a.once[string(look)] = true }); err != nil {
		return err
	}
	if t := names.Stay(view.State(), b.Self); t != nil {
		a.Self = a.state.Person(t.Person)
	}
	a.list(a.state.PrivateCircles(a.Self))
	for look := range a.byLook {
		if !a.once[look] {
			a.once[look] = true
			_ = table.Put(eventstore.Pair{Key: []byte(look), Value: []byte(look)}) // a full disk must not stop reading, and the next start tries again
		}
	}
	return nil
}
