package fanout

import (
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/relay/internal/reach"
)

const (
	// A graph keeps the trees of the latest origins, as far as both of these allow.
	mostTrees     = 1024
	mostTreeBytes = 4 << 20
	// redrawCost spaces out the drawing of graphs, for each member in them. Drawing takes about a hundredth of it.
	redrawCost = 100 * time.Microsecond
	// smallGraph is the most members for which drawing costs too little to be put off.
	smallGraph = 32
)

// A vertex is a member's number in one graph.
type vertex = int32

// A Graph is the links that both ends claimed at one moment. It keeps the trees
// that it has worked out, so it is not for concurrent use.
type Graph struct {
	keys     []chain.Key
	vertices map[chain.Key]vertex
	links    [][]vertex // in the order of their keys
	trees    *simplelru.LRU[vertex, *tree]
}

// Draw returns the graph of some notes.
func Draw(notes reach.Table) *Graph {
	g := &Graph{vertices: make(map[chain.Key]vertex, len(notes)), links: make([][]vertex, len(notes))}
	claims := 0
	for key, note := range notes {
		g.vertices[key], g.keys = vertex(len(g.keys)), append(g.keys, key)
		claims += len(note.Neighbours)
	}
	all := make([]vertex, 0, claims)
	for v, key := range g.keys {
		first := len(all)
		for _, other := range notes[key].Neighbours {
			// A note may name a neighbour twice, or its own author.
			if w := g.vertices[other]; other != key && notes[other].Claims(key) && (len(all) == first || all[len(all)-1] != w) {
				all = append(all, w)
			}
		}
		g.links[v] = all[first:]
	}
	g.trees, _ = simplelru.NewLRU[vertex, *tree](max(1, min(mostTrees, mostTreeBytes/(1+treeBytes*len(notes)))), nil)
	return g
}

func (g *Graph) linked(a, b chain.Key) bool {
	v, known := g.vertices[a]
	if known {
		_, known = slices.BinarySearchFunc(g.links[v], b, func(w vertex, key chain.Key) int { return g.keys[w].Compare(key) })
	}
	return known
}

// tree returns nil for an origin that has no note.
func (g *Graph) tree(origin chain.Key) *tree {
	root, known := g.vertices[origin]
	if !known {
		return nil
	}
	t, kept := g.trees.Get(root)
	if !kept {
		t = grow(g, root)
		g.trees.Add(root, t)
	}
	return t
}

// An Atlas keeps a member's graph up to date with its notes. It draws only when a graph is
// wanted, and in a large group not for every note. The zero value is ready.
type Atlas struct {
	graph    *Graph
	outdated bool
	next     time.Time
}

// Outdate says that a note has come or gone.
func (a *Atlas) Outdate() { a.outdated = true }

// Graph returns the graph to forward by.
func (a *Atlas) Graph(notes reach.Table, now time.Time) *Graph {
	if a.graph == nil || a.outdated && !now.Before(a.next) {
		*a = Atlas{graph: Draw(notes), next: now.Add(RedrawWait(len(notes)))}
	}
	return a.graph
}

// RedrawWait is the longest that the graph of so many members lags behind their notes.
func RedrawWait(members int) time.Duration {
	return time.Duration(max(0, members-smallGraph)) * redrawCost
}
