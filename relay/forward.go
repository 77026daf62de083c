package relay

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/scale"
)

// recipients returns the neighbours to which events that have passed the gate go on.
func (t *topology) recipients(from chain.Key, events []*chain.Event) []chain.Key {
	links := t.g.links.all()
	neighbours := make([]fanout.Neighbour, 0, len(links))
	for peer, l := range links {
		neighbours = append(neighbours, fanout.Neighbour{Key: peer, Floods: !l.features.Has(feature.Trees), Copies: int(l.copies.Load())})
	}
	e := fanout.Envelope{
		Origin: events[0].Author, From: from, MaxHops: t.maxBridges(),
		Act: slices.ContainsFunc(events, func(e *chain.Event) bool { return group.IsAct(e.Kind) }),
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.atlas.Graph(t.notes, time.Now()).Forward(t.g.host.self, neighbours, e)
}

// pulled takes the authors whose messages a pull has brought. If gossip should have, more copies are asked
// for. The digests that say so go at once, and also tell those who were waiting on this node.
func (t *topology) pulled(authors []chain.Key, began time.Time) {
	if len(authors) == 0 {
		return
	}
	p := fanout.Pull{
		Self: t.g.host.self, Authors: authors, Began: began, MaxHops: t.maxBridges(), Members: scale.Others(t.g.state().Size() - 1),
	}
	t.mu.Lock()
	now := time.Now()
	risen := t.demand.Pulled(t.atlas.Graph(t.notes, now), t.notes, p, now)
	t.mu.Unlock()
	if risen {
		t.g.host.config.Dropped("gossip_missed")
		t.g.links.sendDigests(false)
	}
}

// copiesWanted returns how many copies of each envelope this node asks for.
func (t *topology) copiesWanted() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.demand.Copies(time.Now())
}
