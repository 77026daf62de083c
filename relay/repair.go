package relay

import (
	"context"
	"slices"

	"idrelay/chain"
)

// Copies asks one neighbour after another for some events, and returns those that it gets, verified.
func (g *Group) Copies(ctx context.Context, refs []chain.Ref) map[chain.ID]*chain.Event {
	var links []*link
	g.eachLink(func(l *link) { links = append(links, l) })
	copies := map[chain.ID]*chain.Event{}
	for _, l := range links {
		refs = slices.DeleteFunc(slices.Clone(refs), func(ref chain.Ref) bool { return copies[ref.ID] != nil && copies[ref.ID].Body != nil })
		err := g.puller(l.conn).Exactly(ctx, refs, func(events []*chain.Event) error {
			for _, e := range events {
				copies[e.ID] = e
			}
			return nil
		})
		g.host.punish(l.peer, err)
	}
	return copies
}
