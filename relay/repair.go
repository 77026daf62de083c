package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
)

// Copies asks one neighbour after another for some events, and returns those that it gets, verified.
func (g *Group) Copies(ctx context.Context, refs []chain.Ref) map[chain.ID]*chain.Event {
	copies := map[chain.ID]*chain.Event{}
	for _, l := range g.links.all() {
		refs = slices.DeleteFunc(slices.Clone(refs), func(ref chain.Ref) bool { return copies[ref.ID] != nil && copies[ref.ID].Body != nil })
		err := g.syncer.puller(l.conn).Exactly(ctx, refs, func(events []*chain.Event) error {
			for _, e := range events {
				copies[e.ID] = e
			}
			return nil
		})
		g.host.punish(l.peer, err)
	}
	return copies
}

const (
	// rangesAtOnce bounds the good copies that are in memory.
	rangesAtOnce = 128
	// rangeBytes is more than the records of a run can take.
	rangeBytes     = 128 << 10
	quickestRepair = 2 * time.Second
	slowestRepair  = 10 * time.Minute
)

// A repairer mends the log with copies from the neighbours.
type repairer struct{ g *Group }

// run repairs the log whenever damage is found, and again whenever there is someone new to ask.
func (r repairer) run() {
	g := r.g
	var asked []*link
	var synced bool
	for wait, due := quickestRepair, true; ; {
		changed, links, nowSynced := g.Changed(), slices.Collect(maps.Values(g.links.all())), g.syncer.synced()
		if !g.log.SawDamagedEvents() {
			changed, wait, due = nil, quickestRepair, false
		} else if due || nowSynced != synced || slices.ContainsFunc(links, func(l *link) bool { return !slices.Contains(asked, l) }) {
			asked, synced, due = links, nowSynced, false
			if err := g.Repair(g.ctx); err != nil && g.ctx.Err() == nil {
				g.logger.Warn("could not repair the store", "error", err)
			}
		}
		var retry <-chan time.Time
		if changed != nil {
			retry = time.After(wait)
		}
		select {
		case <-g.log.Alarm():
			due = true
		case <-retry:
			wait, due = min(2*wait, slowestRepair), true
		case <-changed:
		case <-g.ctx.Done():
			return
		}
	}
}

// Repair replaces the damage that the log has found with the neighbours' copies. If the log holds its writes
// it is resumed, once the node has synced and every neighbour has said what it has.
func (g *Group) Repair(ctx context.Context) error {
	r, links := repairer{g}, slices.Collect(maps.Values(g.links.all()))
	answered := len(links) > 0 && g.syncer.synced()
	asked := g.log.Damaged()                           // what is found later may pass some neighbours by
	for _, l := range append([]*link{nil}, links...) { // what can still be read may be enough
		for ranges := range slices.Chunk(g.log.Damaged(), rangesAtOnce) {
			copies, failure := r.copiesOf(ctx, l, ranges)
			tips := make([]chain.Ref, len(ranges))
			for i, damaged := range ranges {
				tips[i] = damaged.Tip
			}
			if err := g.log.Mend(ctx, tips, copies); err != nil {
				return err
			}
			if failure != nil {
				answered = false
				break
			}
		}
	}
	err := g.log.FinishMending(ctx)
	if err == nil && g.log.Damage().Bodies > 0 {
		for _, l := range links {
			g.host.punish(l.peer, g.syncer.puller(l.conn).Payloads(ctx))
		}
		err = g.log.FinishMending(ctx)
	}
	if err == nil && answered {
		err = g.log.ResumeAfter(ctx, asked, func() error { return r.pullOwn(ctx, links) })
	}
	g.changes.announce()
	return err
}

// pullOwn fails unless the node ends up with all of its own events that some neighbours have.
func (r repairer) pullOwn(ctx context.Context, links []*link) error {
	g := r.g
	for _, l := range links {
		puller := g.syncer.puller(l.conn)
		tips, err := puller.Tips(ctx)
		if err == nil {
			err = puller.Pull(ctx, tips)
		}
		if g.host.punish(l.peer, err); err != nil {
			return err
		}
		view := g.log.View()
		if own := view.State().Member(g.host.self); own != nil && slices.ContainsFunc(tips, func(tip chain.Ref) bool { return tip.Tenure == own.ID && !view.Has(tip) }) {
			return errOwnEventsElsewhere
		}
	}
	return nil
}

var errOwnEventsElsewhere = errors.New("a member has later events of this node's, and has not supplied them")

// copiesOf asks a neighbour, if there is one, for some ranges.
func (r repairer) copiesOf(ctx context.Context, l *link, ranges []eventstore.Range) (map[chain.ID]*chain.Event, error) {
	g := r.g
	copies, wanted, room := map[chain.ID]*chain.Event{}, 0, len(ranges)*rangeBytes
	if l == nil {
		return nil, nil
	}
	for _, damaged := range ranges {
		wanted += int(damaged.Tip.Seq + 1 - damaged.From)
	}
	err := g.syncer.puller(l.conn).Stream(ctx, ranges, func(events []*chain.Event, _ int) (more bool, err error) {
		if err := chain.Verify(events...); err != nil {
			return false, err
		}
		for _, e := range events {
			if room -= e.Size(); e.GroupID() == g.log.ID() {
				copies[e.ID] = e
			}
		}
		wanted -= max(len(events), 1)
		return wanted > 0 && room > 0, nil
	})
	g.host.punish(l.peer, err)
	return copies, err
}
