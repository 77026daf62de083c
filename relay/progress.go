package relay

import (
	"context"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/pull"
	"idrelay/relay/internal/rangesync"
)

// Progress returns how far the largest pull under way has come, in events. The total is 0 if there is none.
func (g *Group) Progress() (done, total uint64) {
	for _, p := range g.syncer.pulls() {
		if p.Total > total {
			done, total = p.Total-min(p.Total, rangesync.Lacking(g.log.View(), p.Tips)), p.Total
		}
	}
	return done, total
}

// Newer returns the neighbours that hold events of a later protocol version than this node reads, or while it has none, the guests.
// That is their word alone, since such events cannot be verified here.
func (g *Group) Newer() (neighbours []chain.Key) {
	all := g.links.all()
	for peer, l := range all {
		if l.newer.Load() {
			neighbours = append(neighbours, peer)
		}
	}
	if len(all) == 0 {
		neighbours = g.guests.newer()
	}
	slices.SortFunc(neighbours, chain.Key.Compare)
	return neighbours
}

// AwaitFirstWrite holds back a node that has just started until it has synced
// with a member, or for 2 s. If it was restored from a backup, writing sooner
// would fork its chain; so it also waits for as long as its own events keep coming.
func (g *Group) AwaitFirstWrite(ctx context.Context) error { return g.syncer.awaitFirstWrite(ctx) }

func (sy *syncer) awaitFirstWrite(ctx context.Context) error {
	g, hold := sy.g, pull.HoldFirstWrite(sy.started)
	for last := g.log.View(); !sy.released.Load(); {
		changed, view := g.Changed(), g.log.View()
		r := pull.Recovery{Synced: sy.synced(), Behind: sy.behindItself(view), Alone: view.State().Size() == 1, Advanced: view != last}
		if r.Behind {
			last = view
		}
		wait := hold.Wait(r, time.Now())
		if wait == 0 {
			sy.released.Store(true)
			break
		}
		select {
		case <-changed:
		case <-view.Replaced():
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// behindItself reports whether a peer has events that a view lacks, and that are or may be this node's own.
func (sy *syncer) behindItself(view *eventstore.View) bool {
	own := view.State().Member(sy.g.host.self)
	lacked := func(tip chain.Ref) bool { return (own == nil || tip.Tenure == own.ID) && !view.Has(tip) }
	return slices.ContainsFunc(sy.pulls(), func(p *pull.Pull) bool { return slices.ContainsFunc(p.Tips, lacked) })
}
