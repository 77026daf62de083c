package fanout

import (
	"cmp"
	"math"
	"slices"
)

const (
	// unreached is the depth of a member with no path from the origin that is worth following.
	unreached = math.MaxUint8
	// treeBytes is what a tree takes for each member.
	treeBytes = 5
)

// A tree is the shortest paths from one origin.
type tree struct {
	graph  *Graph
	root   vertex
	depth  []uint8
	parent []vertex
}

func grow(g *Graph, root vertex) *tree {
	t := &tree{graph: g, root: root, depth: slices.Repeat([]uint8{unreached}, len(g.keys)), parent: make([]vertex, len(g.keys))}
	t.depth[root], t.parent[root] = 0, root
	level := []vertex{root}
	for depth := uint8(1); len(level) > 0 && depth < unreached; depth++ {
		// The first to claim a child keeps it. So few members relay, and few hop records are signed.
		slices.SortFunc(level, t.compare)
		var next []vertex
		for _, v := range level {
			for _, w := range g.links[v] {
				if t.depth[w] == unreached {
					t.depth[w], t.parent[w], next = depth, v, append(next, w)
				}
			}
		}
		level = next
	}
	return t
}

// compare orders members by their key XOR the origin's, so that each origin has other relays.
func (t *tree) compare(v, w vertex) int {
	origin, a, b := &t.graph.keys[t.root], &t.graph.keys[v], &t.graph.keys[w]
	for i := range origin {
		if a[i] != b[i] {
			return cmp.Compare(a[i]^origin[i], b[i]^origin[i])
		}
	}
	return 0
}

// shared counts the members, the origin aside, that lie on the paths to both v and w.
func (t *tree) shared(v, w vertex) uint8 {
	for v != w {
		if t.depth[v] < t.depth[w] {
			v, w = w, v
		}
		v = t.parent[v]
	}
	return t.depth[v]
}

// supplies reports whether relay sends one of the copies that its neighbour wants. The first comes from
// the parent, and further ones from the neighbours whose paths share least with the parent's.
func (t *tree) supplies(relay, neighbour vertex, copies, maxHops int) bool {
	if parent := t.parent[neighbour]; parent == relay || copies <= 1 {
		return parent == relay
	}
	ahead, shared := 1, t.shared(relay, neighbour)
	for _, other := range t.graph.links[neighbour] {
		if other != t.parent[neighbour] && int(t.depth[other]) <= maxHops &&
			cmp.Or(cmp.Compare(t.shared(other, neighbour), shared), cmp.Compare(t.depth[other], t.depth[relay]), t.compare(other, relay)) < 0 {
			ahead++
		}
	}
	return ahead < copies
}
