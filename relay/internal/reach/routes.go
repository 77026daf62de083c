package reach

import (
	"maps"
	"slices"

	"idrelay/chain"
)

// A Table holds each member's latest note.
type Table map[chain.Key]*Note

// Linked reports whether both ends claim a link. One end's word is not enough:
// it may be lying, or its note may have outlived it.
func (t Table) Linked(a, b chain.Key) bool { return t[a].Claims(b) && t[b].Claims(a) }

// Routes returns the bridges to cross, nearest first, for each member that can
// be reached from self's links over at most maxBridges. A bridge costs 1 and its
// penalty, and the cheapest route wins.
func (t Table) Routes(self chain.Key, links []chain.Key, maxBridges int, penalty map[chain.Key]int) map[chain.Key][]chain.Key {
	type route struct {
		via  []chain.Key
		cost int
	}
	best := map[chain.Key]route{self: {}}
	frontier := map[chain.Key]route{}
	for _, member := range links {
		best[member], frontier[member] = route{}, route{}
	}
	for range maxBridges {
		next := map[chain.Key]route{}
		for _, bridge := range slices.SortedFunc(maps.Keys(frontier), chain.Key.Compare) {
			if t[bridge] == nil {
				continue
			}
			here := frontier[bridge]
			onward := route{append(slices.Clip(here.via), bridge), here.cost + 1 + penalty[bridge]}
			for _, member := range t[bridge].Neighbours {
				if known, ok := best[member]; (!ok || onward.cost < known.cost) && t[member].Claims(bridge) {
					best[member], next[member] = onward, onward
				}
			}
		}
		frontier = next
	}
	delete(best, self)
	routes := make(map[chain.Key][]chain.Key, len(best))
	for member, r := range best {
		routes[member] = r.via
	}
	return routes
}
