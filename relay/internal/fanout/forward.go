package fanout

import (
	"slices"

	"idrelay/chain"
)

// A Neighbour is the far end of one of a member's links.
type Neighbour struct {
	Key chain.Key
	// Floods is set unless the neighbour has said that it forwards along trees.
	Floods bool
	// Copies is how many it last asked for. None means one.
	Copies int
}

// An Envelope is what matters here of one that the gate lets pass.
type Envelope struct {
	Origin, From chain.Key
	// Act says that it holds a membership event, which must not wait on any one relay.
	Act bool
	// MaxHops is the group's setting.
	MaxHops int
}

// Forward returns the neighbours to which self sends an envelope.
func (g *Graph) Forward(self chain.Key, neighbours []Neighbour, e Envelope) (to []chain.Key) {
	flooded := e.Act || e.From == e.Origin || slices.ContainsFunc(neighbours, func(n Neighbour) bool { return n.Key == e.From && n.Floods })
	if flooded && !slices.ContainsFunc(neighbours, func(n Neighbour) bool { return e.owed(n.Key) && !g.linked(e.From, n.Key) }) {
		return nil // the sender has served them all
	}
	var t *tree
	if !e.Act {
		t = g.tree(e.Origin)
	}
	trusting := g.trusting(self, neighbours, e)
	for _, n := range neighbours {
		if e.owed(n.Key) && (t == nil || n.Floods || !g.leavesToOthers(t, self, n, e.MaxHops) ||
			slices.ContainsFunc(trusting, func(flooder chain.Key) bool { return g.linked(flooder, n.Key) })) {
			to = append(to, n.Key)
		}
	}
	return to
}

// owed reports whether a neighbour may yet lack the envelope.
func (e Envelope) owed(neighbour chain.Key) bool { return neighbour != e.From && neighbour != e.Origin }

// leavesToOthers reports whether the tree serves a neighbour without self. Where the notes do not
// show their link, or do not explain how the envelope got here, they are not relied on.
func (g *Graph) leavesToOthers(t *tree, self chain.Key, n Neighbour, maxHops int) bool {
	relay, neighbour := g.vertices[self], g.vertices[n.Key]
	return g.linked(self, n.Key) && int(t.depth[relay]) <= maxHops && !t.supplies(relay, neighbour, min(n.Copies, MostCopies), maxHops)
}

// trusting returns the neighbours that flood, but will not forward what self sends them: all their
// other neighbours are linked to self, and they take it that self floods too. Self must make that true.
func (g *Graph) trusting(self chain.Key, neighbours []Neighbour, e Envelope) (flooders []chain.Key) {
	for _, n := range neighbours {
		if v, known := g.vertices[n.Key]; known && n.Floods && e.owed(n.Key) && !slices.ContainsFunc(g.links[v], func(w vertex) bool {
			return g.keys[w] != self && g.keys[w] != e.Origin && !g.linked(self, g.keys[w])
		}) {
			flooders = append(flooders, n.Key)
		}
	}
	return flooders
}

// reaches reports whether gossip should bring a member an origin's events.
func (g *Graph) reaches(origin, member chain.Key, maxHops int) bool {
	v, known := g.vertices[member]
	t := g.tree(origin)
	return known && t != nil && origin != member && int(t.depth[v]) <= maxHops+1
}
