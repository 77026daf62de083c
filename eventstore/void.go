package eventstore

import (
	"cmp"
	"context"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/journal"
)

// salvage offers the events of void commits as if they had just come. Those that follow from lost ones must wait for a peer.
func (l *Log) salvage(ctx context.Context) error {
	var voids []void
	if l.damage.change(func() { voids = l.damage.voids }); len(voids) == 0 {
		return nil
	}
	source, how, done := &Source{Via: Sync, Complete: true}, l.passing(), true
	var bodies []journal.Extent
	_, err := l.journal.Replay(voids[len(voids)-1].to, func(commit journal.Commit) error {
		if !slices.ContainsFunc(voids, func(v void) bool { return v.holds(commit.At) }) {
			return nil
		}
		items, err := itemsOf(commit)
		for _, it := range items {
			if it.BodySize > 0 {
				bodies = append(bodies, journal.Extent{At: it.bodiesAt(), Size: it.BodySize})
			}
			events, failure := l.voidEvents(it, how)
			if err = cmp.Or(err, failure); len(events) == 0 || l.View().Has(events[len(events)-1].Ref()) {
				continue
			}
			if events[0].Seq == 0 || l.View().Has(events[0].PrevRef()) {
				err = cmp.Or(err, l.Take(ctx, source, events...))
			}
			done = done && l.View().Has(events[len(events)-1].Ref())
		}
		return err
	})
	if err != nil || !done {
		return err
	}
	if err := l.journal.Remove(bodies, func() error { return l.store.room(reserveFloor) }); err != nil {
		return l.store.refusal(err)
	}
	l.committing.Lock()
	defer l.committing.Unlock()
	if err = l.amend(&draft{items: []*item{{Kind: itemSalvaged}}}); err == nil {
		l.damage.change(func() { l.damage.voids = nil })
	}
	return err
}

// voidEvents returns a run's events with the bodies that were written beside them, or none if it is damaged too.
func (l *Log) voidEvents(it *item, how reading) ([]*chain.Event, error) {
	data, err := l.bytesAt(it.At, it.Size+it.TrailSize+it.BodySize, how)
	if it.Kind != itemRun || err != nil || it.Act == nil && journal.Checksum(data[:it.Size+it.TrailSize]) != it.Sum {
		return nil, err
	}
	events, _ := chain.Unpack(l.id, slices.Concat(it.Act, data[:it.Size]))
	for i, bodies := 0, data[it.Size+it.TrailSize:]; i < len(events) && len(bodies) > 0; i++ {
		size := events[i].BodySize()
		events[i], bodies = cmp.Or(events[i].WithBody(bodies[:size:size]), events[i]), bodies[size:]
	}
	return events, nil
}
