package relay

import (
	"bytes"
	"maps"
	"math"
	"slices"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
)

// publishNote asks libp2p before it takes the lock. A change in between makes the note due again.
func (g *Group) publishNote() {
	addrs, circuits := g.host.p2p.Advertised(), g.host.servesCircuits()
	g.mu.Lock()
	defer g.mu.Unlock()
	// The clock only makes it unlikely that an earlier run's note must be outbid.
	g.serial = max(g.serial+1, uint64(max(g.host.config.Now().UnixMilli(), 0)))
	note := &reach.Note{
		Serial: g.serial, Addrs: p2p.EncodeAddrs(addrs, reach.MaxAddrs),
		Neighbours: slices.Collect(maps.Keys(g.links)), Offers: g.offersLocked(circuits), Features: feature.Own,
	}
	note.Neighbours = note.Neighbours[:min(len(note.Neighbours), reach.MaxNeighbours)]
	note.Sign(g.host.config.Signer, g.log.ID())
	g.floodLocked(note, nil)
}

// floodLocked leaves the sending to tend, so that notes that come close together
// share a packet. A change of offers goes at once, since a call is waiting for it.
func (g *Group) floodLocked(note *reach.Note, from *link) {
	old := g.notes[note.Author]
	g.notes[note.Author] = note
	for _, l := range g.links {
		l.oweNote(note.Author, l != from)
	}
	if old != nil && !maps.EqualFunc(old.Offers, note.Offers, bytes.Equal) {
		g.passNotesLocked()
	}
	g.topologyChangedLocked()
}

func (l *link) oweNote(author chain.Key, owed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if owed {
		l.notesDue[author] = true
	} else {
		delete(l.notesDue, author)
	}
}

func (g *Group) passNotesLocked() {
	asks := slices.DeleteFunc(g.unheard, func(member chain.Key) bool { return g.notes[member] != nil })
	g.unheard = nil
	for _, l := range g.links {
		l.mu.Lock()
		if l.asks = append(l.asks, asks...); len(l.notesDue)+len(l.asks) > 0 {
			l.wakeWriter.Ring()
		}
		l.mu.Unlock()
	}
}

func (g *Group) isNewLocked(note *reach.Note) bool {
	known := g.notes[note.Author]
	return g.counts(note.Author) && (known == nil || known.Serial < note.Serial)
}

func (g *Group) takeNote(note *reach.Note, from *link) error {
	g.mu.Lock()
	fresh := g.isNewLocked(note)
	if known := g.notes[note.Author]; known != nil && known.Serial == note.Serial {
		from.oweNote(note.Author, false)
	}
	g.mu.Unlock()
	if !fresh {
		return nil
	}
	if err := note.Verify(g.log.ID()); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.isNewLocked(note):
	case note.Author == g.host.self:
		g.serial, g.noteDue = min(note.Serial, math.MaxUint64-1), true
		g.wakeTend.Ring()
	default:
		c := g.contactLocked(note.Author)
		if addrs := p2p.DecodeAddrs(note.Addrs); !slices.EqualFunc(addrs, c.addrs, ma.Multiaddr.Equal) {
			c.addrs, g.bookDue = addrs, true
			c.retrySoon()
		}
		if note.Offers[offerPrivate] != nil && len(c.proven) > 0 {
			c.proven, g.bookDue = nil, true
		}
		if old := g.notes[note.Author]; old == nil || len(old.Neighbours) == 0 {
			c.retrySoon() // it is back, and a hole punch may have become possible
		}
		g.floodLocked(note, from)
	}
	return nil
}

func (g *Group) notesOf(authors []chain.Key) (signed [][]byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, author := range authors {
		if note := g.notes[author]; note != nil {
			signed = append(signed, note.Bytes())
		}
	}
	return signed
}

func (g *Group) topologyChangedLocked() {
	g.routes = nil
	g.announceLocked()
	g.wakeTend.Ring()
}

func (g *Group) neighboursLocked() []chain.Key {
	return slices.DeleteFunc(slices.Collect(maps.Keys(g.links)), func(key chain.Key) bool { return !g.counts(key) })
}

func (g *Group) routesLocked() map[chain.Key][]chain.Key {
	if g.routes == nil {
		g.routes = g.notes.Routes(g.host.self, g.neighboursLocked(), int(g.state().Value(group.MaxHops)), nil)
	}
	return g.routes
}

// Routes returns the bridges between this node and each member that it can
// reach; none for a neighbour. The caller must not change the result.
func (g *Group) Routes() map[chain.Key][]chain.Key {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.routesLocked()
}

// Links returns each pair of members that is known to have a link.
func (g *Group) Links() (pairs [][2]chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for peer := range g.links {
		pairs = append(pairs, [2]chain.Key{g.host.self, peer})
	}
	for a := range g.routesLocked() {
		if g.notes[a] == nil {
			continue
		}
		for _, b := range g.notes[a].Neighbours {
			if a.Compare(b) < 0 && b != g.host.self && g.notes.Linked(a, b) {
				pairs = append(pairs, [2]chain.Key{a, b})
			}
		}
	}
	return pairs
}

// featuresOf returns what a member has said that it can do: on its link, or else in its note.
func (g *Group) featuresOf(member chain.Key) feature.Set {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l := g.links[member]; l != nil {
		return l.features
	}
	if note := g.notes[member]; note != nil {
		return note.Features
	}
	return 0
}
