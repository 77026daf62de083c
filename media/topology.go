package media

import (
	"cmp"
	"maps"
	"slices"

	"idrelay/chain"
)

const domainForwarder chain.Domain = "call-forwarder"

// A Path says how one participant's packets reach another.
type Path string

// The paths.
const (
	Direct    Path = "direct"
	Forwarded Path = "forwarder"
	// Hairpin is through the relay of a member in privacy mode.
	Hairpin Path = "hairpin"
)

// A world is what one participant knows of the group. All learn the same from the reach notes.
type world struct {
	call         string
	self         chain.Key
	participants []chain.Key // with self
	routes       map[chain.Key][]chain.Key
	links        map[[2]chain.Key]bool
	relays       map[chain.Key]chain.Key // of the private
	public       map[chain.Key]bool
	// silent holds members whose legs have just failed, before their links have been given up.
	silent map[chain.Key]bool
}

// A way is how to get one sender's packets.
type way struct {
	path Path
	via  []chain.Key // nearest first
	// by is the member to name for it, unless it is direct.
	by chain.Key
}

// A plan is one participant's topology.
type plan struct {
	// forwarder is set in a call too large for a mesh.
	forwarder *chain.Key
	ways      map[chain.Key]way
	// neighbours are the members to which a direct link would help.
	neighbours []chain.Key
}

func (w *world) linked(a, b chain.Key) bool {
	return a == b || w.links[[2]chain.Key{a, b}] || w.links[[2]chain.Key{b, a}]
}

// front returns where a participant's packets enter and leave the mesh: at its relay, if it is private.
func (w *world) front(member chain.Key) chain.Key {
	if relay, private := w.relays[member]; private {
		return relay
	}
	return member
}

// choose picks the forwarder: of the members online, in the call or not, the one
// with links to the most participants, then a public one, then by a hash that spreads calls out.
func (w *world) choose() (best chain.Key, ok bool) {
	candidates := slices.DeleteFunc(append(slices.Collect(maps.Keys(w.routes)), w.self), func(member chain.Key) bool {
		return w.silent[member] || w.front(member) != member
	})
	if len(candidates) == 0 {
		return best, false
	}
	scores := map[chain.Key]int{}
	for _, member := range candidates {
		for _, participant := range w.participants {
			if w.linked(member, w.front(participant)) {
				scores[member] += 2
			}
		}
		if w.public[member] {
			scores[member]++
		}
	}
	return slices.MaxFunc(candidates, func(a, b chain.Key) int {
		if scores[a] != scores[b] {
			return cmp.Compare(scores[a], scores[b])
		}
		return domainForwarder.Hash(a[:], []byte(w.call)).Compare(domainForwarder.Hash(b[:], []byte(w.call)))
	}), true
}

func (w *world) plan() plan {
	p := plan{ways: map[chain.Key]way{}}
	forwarder, chosen := w.choose()
	if chosen && len(w.participants) > meshSize {
		p.forwarder, p.neighbours = &forwarder, []chain.Key{forwarder}
	}
	for _, sender := range w.participants {
		if sender == w.self {
			continue
		}
		near, far := w.front(w.self), w.front(sender)
		way, stops := way{path: Direct}, []chain.Key{w.self, near}
		bridges := slices.DeleteFunc(slices.Clone(w.routes[far]), func(bridge chain.Key) bool { return bridge == near })
		switch {
		case p.forwarder != nil, !w.linked(near, far) && chosen && w.linked(near, forwarder) && w.linked(forwarder, far):
			way.path, way.by, stops = Forwarded, forwarder, append(stops, forwarder)
		case !w.linked(near, far) && len(bridges) > 0:
			way.path, way.by, stops = Forwarded, bridges[0], append(stops, bridges[0])
		}
		if near != w.self && near != sender {
			way.path, way.by = Hairpin, near
		} else if far != sender && far != w.self {
			way.path, way.by = Hairpin, far
		}
		stops = shortcut(append(stops, far, sender))
		way.via = stops[1 : len(stops)-1]
		if p.ways[sender] = way; p.forwarder == nil {
			p.neighbours = append(p.neighbours, far)
		}
	}
	return p
}

// shortcut drops whatever lies between two visits to one member.
func shortcut(stops []chain.Key) (short []chain.Key) {
	for _, stop := range stops {
		if i := slices.Index(short, stop); i >= 0 {
			short = short[:i]
		}
		short = append(short, stop)
	}
	return short
}
