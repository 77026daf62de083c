package eventstore

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// Mend puts good copies, whose signatures the caller has verified, in the places of damaged events. It looks at the
// runs that hold the events named, and mends each of which all events are now at hand. It takes the copies' bodies too.
func (l *Log) Mend(ctx context.Context, damaged []chain.Ref, good map[chain.ID]*chain.Event) error {
	if err := l.patch(damaged, good); err != nil {
		return err
	}
	var whole []*chain.Event
	for _, e := range good {
		if e.Expires != 0 && e.Body != nil {
			whole = append(whole, e)
		}
	}
	slices.SortFunc(whole, func(a, b *chain.Event) int { return cmp.Or(a.Tenure.Compare(b.Tenure), cmp.Compare(a.Seq, b.Seq)) })
	return l.Take(ctx, &Source{Via: Sync}, whole...)
}

func (l *Log) patch(damaged []chain.Ref, good map[chain.ID]*chain.Event) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	view, d := l.View(), new(draft)
	mended := map[chain.ID]bool{}
	for _, ref := range damaged {
		for _, n := range view.tree.BranchesOf(ref.Tenure) {
			if b := view.tree.Branch(n); ref.Seq < b.Start || ref.Seq >= b.End {
				continue
			}
			if err := l.consult(func(c *catalog) error { return c.draftPatch(d, link.Spot{Branch: n, Seq: ref.Seq}, good, mended) }); err != nil {
				return err
			}
		}
	}
	if err := l.amend(d); err != nil || len(mended) == 0 {
		return err
	}
	l.damage.change(func() { maps.DeleteFunc(l.damage.runs, func(tip chain.ID, _ lostRun) bool { return mended[tip] }) })
	l.store.options.Logger.Info("replaced damaged events", "group", l.id.Short(), "runs", len(d.items))
	l.linking.Lock()
	if !l.linker.Ready() {
		l.linker.Reset() // what waits for these events comes again by sync
	}
	l.linking.Unlock()
	l.publish(view.tree, view.cursor)
	return nil
}

func (c *catalog) draftPatch(d *draft, at link.Spot, good map[chain.ID]*chain.Event, mended map[chain.ID]bool) error {
	it, err := c.itemAt(at)
	if err != nil || mended[it.Tip] {
		return err
	}
	r, err := c.load(it, reading{fromDisk: true})
	if err != nil || r.sound {
		mended[it.Tip] = err == nil // a read may fail once and work the next time
		return err
	}
	events, id := slices.Clone(r.events), it.Tip
	for i := len(events) - 1; i >= 0; i-- {
		if events[i] == nil || events[i].ID != id {
			events[i] = good[id]
		}
		if events[i] == nil {
			return nil
		}
		id = events[i].Prev
	}
	patch := &item{Kind: itemPatch, Of: it.Cursor}
	d.addContent(patch, withoutBodies(events), nil)
	d.add(patch)
	mended[it.Tip] = true
	return nil
}

// FinishMending does what needs no peer, after a round of Mend: it indexes events that were
// damaged when the index was made, and links again what it can of an Unplaced stretch.
func (l *Log) FinishMending(ctx context.Context) error {
	l.indexing.Lock()
	if c := l.catalog; c != nil && c.partial && c.patched {
		c.stale = true
	}
	l.indexing.Unlock()
	if _, _, err := l.MissingPayloads(0, math.MaxInt); err != nil { // which also notices the bodies that are back
		return err
	}
	return l.salvage(ctx)
}
