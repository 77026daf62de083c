package media

import (
	"fmt"
	"strings"
	"testing"

	"idrelay/chain"
)

// Members are letters. "ab" is a link, and "p:r" makes p private behind r.
func worldOf(self byte, participants, network string) *world {
	w := &world{
		call: "call", self: chain.Key{self}, routes: map[chain.Key][]chain.Key{},
		links: map[[2]chain.Key]bool{}, relays: map[chain.Key]chain.Key{},
	}
	for _, name := range []byte(participants) {
		w.participants = append(w.participants, chain.Key{name})
	}
	for _, part := range strings.Fields(network) {
		a, b := chain.Key{part[0]}, chain.Key{part[len(part)-1]}
		if w.links[[2]chain.Key{a, b}] = true; part[1] == ':' {
			w.relays[a] = b
		}
	}
	w.routes[w.self] = nil
	for queue := []chain.Key{w.self}; len(queue) > 0; queue = queue[1:] {
		for name := byte('a'); name <= 'z'; name++ {
			next := chain.Key{name}
			if _, seen := w.routes[next]; !seen && w.linked(queue[0], next) {
				if w.routes[next] = nil; queue[0] != w.self {
					w.routes[next] = append(append([]chain.Key{}, w.routes[queue[0]]...), queue[0])
				}
				queue = append(queue, next)
			}
		}
	}
	delete(w.routes, w.self)
	return w
}

func TestWays(t *testing.T) {
	const star = "az bz cz dz ez fz "
	for _, c := range []struct{ hears, participants, network, want string }{
		{"ab", "ab", "ab az bz", "direct "},
		{"ab", "ab", "az bz", "forwarder z"},
		{"ab", "ab", "ax xy yb", "forwarder x"},
		{"ap", "ap", "ar p:r", "hairpin r"},
		{"pa", "ap", "ar p:r", "hairpin r"},
		{"pr", "pr", "p:r", "direct "},
		{"rp", "pr", "p:r", "direct "},
		{"pq", "pq", "p:r q:r", "hairpin r"},
		{"pq", "pq", "p:r q:s rz sz", "hairpin rzs"},
		{"ab", "abcdefg", star + "gz ab", "forwarder z"},
		{"zb", "abcdefz", star, "forwarder "},
		{"ap", "abcdefp", star + "rz p:r", "hairpin zr"},
		{"pa", "abcdefp", star + "p:z", "hairpin z"},
	} {
		way := worldOf(c.hears[0], c.participants, c.network).plan().ways[chain.Key{c.hears[1]}]
		got := fmt.Sprint(way.path, " ")
		for _, member := range way.via {
			got += string(member[:1])
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
