package relay

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/bell"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
)

// notes writes this node's reach note, and takes and passes on the others'. The topology keeps them.
type notes struct {
	g    *Group
	wake bell.Bell
	// due says that the own note is out of date.
	due atomic.Bool

	mu     sync.Mutex
	serial uint64
	offers map[string][]byte
	// unheard holds newcomers. Their notes are dropped if they come before their admission, so they must be asked for.
	unheard []chain.Key
}

func newNotes(g *Group) *notes {
	n := &notes{g: g, wake: bell.New(), offers: map[string][]byte{}}
	n.renew()
	return n
}

// renew has the own note written again.
func (n *notes) renew() {
	n.due.Store(true)
	n.wake.Ring()
}

func (n *notes) expect(newcomers []chain.Key) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unheard = append(n.unheard, newcomers...)
	n.wake.Ring()
}

// run sends in rounds, so that notes that come close together share a packet.
func (n *notes) run() {
	var next time.Time
	var spaced <-chan time.Time
	for {
		select {
		case <-n.wake:
		case <-spaced:
		case <-n.g.ctx.Done():
			return
		}
		now, online := time.Now(), n.g.topology.online()
		if !now.Before(next) && n.due.Swap(false) {
			next = now.Add(online.NoteSpacing())
			n.publish()
		} else if n.due.Load() {
			spaced = time.After(next.Sub(now))
		}
		n.mu.Lock()
		n.passOnLocked()
		n.mu.Unlock()
		pause(n.g.ctx, online.Rest())
	}
}

// publish asks libp2p before it takes the lock. A change in between makes the note due again.
func (n *notes) publish() {
	g := n.g
	addrs, circuits := g.host.p2p.Advertised(), g.host.servesCircuits()
	n.mu.Lock()
	defer n.mu.Unlock()
	// The clock only makes it unlikely that an earlier run's note must be outbid.
	n.serial = max(n.serial+1, uint64(max(g.host.config.Now().UnixMilli(), 0)))
	note := &reach.Note{
		Serial: n.serial, Addrs: p2p.EncodeAddrs(addrs, reach.MaxAddrs),
		Neighbours: slices.Collect(maps.Keys(g.links.all())), Offers: n.offersLocked(circuits), Features: feature.Own,
	}
	note.Neighbours = note.Neighbours[:min(len(note.Neighbours), reach.MaxNeighbours)]
	note.Sign(g.host.config.Signer, g.log.ID())
	n.floodLocked(note, nil)
}

// floodLocked keeps a note, and owes it to every link but the one that it came on.
// A change of offers does not wait for the next round, since a call is waiting for it.
func (n *notes) floodLocked(note *reach.Note, from *link) {
	old := n.g.topology.put(note)
	for _, l := range n.g.links.all() {
		l.oweNote(note.Author, l != from)
	}
	if old != nil && !maps.EqualFunc(old.Offers, note.Offers, bytes.Equal) {
		n.passOnLocked()
	}
	n.wake.Ring()
}

func (n *notes) passOnLocked() {
	asks := slices.DeleteFunc(n.unheard, func(member chain.Key) bool { return n.g.topology.note(member) != nil })
	n.unheard = nil
	for _, l := range n.g.links.all() {
		l.sendNotes(asks)
	}
}

func (n *notes) isNewLocked(note *reach.Note, from *link) bool {
	known := n.g.topology.note(note.Author)
	if known != nil && known.Serial == note.Serial {
		from.oweNote(note.Author, false)
	}
	return n.g.may(group.Carry, note.Author) && (known == nil || known.Serial < note.Serial)
}

// take verifies a note from a neighbour only if it is new, and with no lock held.
func (n *notes) take(note *reach.Note, from *link) error {
	g := n.g
	n.mu.Lock()
	fresh := n.isNewLocked(note, from)
	n.mu.Unlock()
	if !fresh {
		return nil
	}
	if err := note.Verify(g.log.ID()); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !n.isNewLocked(note, from):
	case note.Author == g.host.self: // an earlier run's
		n.serial = min(note.Serial, math.MaxUint64-1)
		n.renew()
	default:
		old := g.topology.note(note.Author)
		news := dial.News{
			Addrs: diallableIn(note), Private: note.Offers[offerPrivate] != nil, Back: old == nil || len(old.Neighbours) == 0,
		}
		g.dialler.tellOf(note.Author, func(p *dial.Planner) { // as one step: a hole punch needs both the note and its addresses
			p.Heard(note.Author, news, time.Now())
			n.floodLocked(note, from)
		})
	}
	return nil
}
