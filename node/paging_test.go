package node_test

import (
	"slices"
	"testing"
	"time"

	"idrelay/node"
)

func TestPagesCoverAChannelBothWays(t *testing.T) {
	for _, mode := range []node.Mode{node.Durable, node.Live} {
		t.Run(string(mode), func(t *testing.T) {
			simulate(t, func(w *world) {
				team := w.team("ann", "bo")
				ann, bo := team[0], team[1]
				w.check(ann.g.SetChannel(w.Context(), node.Channel{Name: node.DefaultChannel, Mode: mode}))
				w.converge(time.Minute, team...)
				for range 3 {
					ann.burst("tea ", 700)
					bo.burst("coffee ", 100)
				}
				bo.unread(map[string]int{"general": 2100})
				for _, q := range []node.Query{{Channel: "general"}, {Unread: true}, {Grep: "coffee"}} {
					q.Order = node.CommonOrder
					all := bo.read(q)
					var back, forth []node.Entry
					page := q
					for page.Last = 97; len(back) < len(all); page.BeforeOrder = back[0].Order {
						back = slices.Concat(bo.read(page), back)
					}
					for ; len(forth) < len(all); q.FromOrder = forth[len(forth)-1].Order + "\x00" {
						for e, err := range bo.g.Read(w.Context(), q) {
							w.check(err)
							if forth = append(forth, e); len(forth)%97 == 0 {
								break
							}
						}
					}
					same(w, "backwards", placesOf(back), placesOf(all)...)
					same(w, "forwards", placesOf(forth), placesOf(all)...)
				}
			})
		})
	}
}
