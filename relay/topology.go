package relay

import (
	"maps"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

const suspicionTime = 2 * time.Minute

// A topology is who has a link to whom, as the members' notes tell it, and the routes and trees that follow.
type topology struct {
	g *Group

	mu       sync.Mutex
	notes    reach.Table
	cached   map[chain.Key][]chain.Key // the routes, or nil when they are out of date
	suspects map[chain.Key]suspicion
	atlas    fanout.Atlas
	demand   fanout.Demand
}

// A suspicion counts the recent streams that failed while crossing a bridge.
type suspicion struct {
	failures int
	last     time.Time
}

func newTopology(g *Group) *topology {
	return &topology{g: g, notes: reach.Table{}, suspects: map[chain.Key]suspicion{}}
}

// read lends the table to a function that takes no lock.
func (t *topology) read(use func(reach.Table)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.notes)
}

// change is read for a function that changes the table.
func (t *topology) change(use func(reach.Table)) {
	t.mu.Lock()
	use(t.notes)
	t.cached = nil
	t.atlas.Outdate()
	t.mu.Unlock()
	t.g.changes.announce()
	t.g.dialler.wake.Ring()
}

func (t *topology) linksChanged() { t.change(func(reach.Table) {}) }

// put returns the note that is replaced. It keeps none of a member who has just been removed, as nothing would delete it.
func (t *topology) put(note *reach.Note) (old *reach.Note) {
	t.change(func(notes reach.Table) {
		if old = notes[note.Author]; note.Author == t.g.host.self || t.g.may(group.Carry, note.Author) {
			note.Heard, notes[note.Author] = time.Now(), note
		}
	})
	return old
}

func (t *topology) forget(gone func(author chain.Key) bool) {
	t.change(func(notes reach.Table) {
		maps.DeleteFunc(notes, func(author chain.Key, _ *reach.Note) bool { return gone(author) })
	})
}

// note returns a member's latest, or nil. A note never changes.
func (t *topology) note(author chain.Key) *reach.Note {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.notes[author]
}

func (t *topology) authors() []chain.Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.notes))
}

func (t *topology) signedNotes(authors []chain.Key) (signed [][]byte) {
	for _, author := range authors {
		if note := t.note(author); note != nil {
			signed = append(signed, note.Bytes())
		}
	}
	return signed
}

// featuresOf returns what a member has said that it can do: on its link, or else in its note.
func (t *topology) featuresOf(member chain.Key) feature.Set {
	if l := t.g.links.to(member); l != nil {
		return l.features
	}
	if note := t.note(member); note != nil {
		return note.Features
	}
	return 0
}

func (t *topology) routes() map[chain.Key][]chain.Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cached == nil {
		t.cached = t.notes.Routes(t.g.host.self, t.g.links.neighbours(), t.maxBridges(), nil)
	}
	return t.cached
}

func (t *topology) maxBridges() int { return int(t.g.state().Value(group.MaxHops)) }

func (t *topology) online() scale.Others { return scale.Others(len(t.routes())) }

func (t *topology) routed(member chain.Key) bool {
	_, ok := t.routes()[member]
	return ok
}

// route returns the way for a new stream, round suspect bridges where there is one.
func (t *topology) route(member chain.Key) (via []chain.Key, ok bool) {
	via, ok = t.routes()[member]
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.suspects, func(_ chain.Key, s suspicion) bool { return time.Since(s.last) > suspicionTime })
	if len(via) == 0 || len(t.suspects) == 0 {
		return via, ok
	}
	hops, penalty := t.maxBridges(), map[chain.Key]int{}
	for bridge, s := range t.suspects {
		penalty[bridge] = hops * s.failures // more than any detour costs
	}
	via, ok = t.notes.Routes(t.g.host.self, t.g.links.neighbours(), hops, penalty)[member]
	return via, ok
}

func (t *topology) distrust(bridges []chain.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, bridge := range bridges {
		t.suspects[bridge] = suspicion{t.suspects[bridge].failures + 1, time.Now()}
	}
}

// Distrust makes later streams avoid some bridges where they can. Which of them
// was at fault is unknown, but one that every route needs loses nothing by it.
func (g *Group) Distrust(bridges []chain.Key) { g.topology.distrust(bridges) }

// Routes returns the bridges between this node and each member that it can
// reach; none for a neighbour. The caller must not change the result.
func (g *Group) Routes() map[chain.Key][]chain.Key { return g.topology.routes() }

// Links returns each pair of members that is known to have a link.
func (g *Group) Links() (pairs [][2]chain.Key) {
	for peer := range g.links.all() {
		pairs = append(pairs, [2]chain.Key{g.host.self, peer})
	}
	routes := g.Routes()
	g.topology.read(func(notes reach.Table) {
		for a := range routes {
			if notes[a] == nil {
				continue
			}
			for _, b := range notes[a].Neighbours {
				if a.Compare(b) < 0 && b != g.host.self && notes.Linked(a, b) {
					pairs = append(pairs, [2]chain.Key{a, b})
				}
			}
		}
	})
	return pairs
}
