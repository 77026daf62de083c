package eventstore

import (
	"context"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// Resume lets a node that is Held write again. Own events at the end of its chain that are still lost are given up,
// and it goes on from before them: nobody could link what followed. If some member has them after all, that is a fork.
func (l *Log) Resume(ctx context.Context) error {
	kept, err := l.disown()
	if err != nil {
		return err
	}
	return l.Take(ctx, &Source{Via: Local}, kept...)
}

// disown returns the events of the first run given up that can still be read.
func (l *Log) disown() (kept []*chain.Event, err error) {
	l.committing.Lock()
	defer l.committing.Unlock()
	view, d := l.View(), new(draft)
	if !l.damage.holds(view) {
		return nil, nil
	}
	var lost uint64
	var stuck bool
	if own := view.ownBranch(); own != link.NoBranch {
		err = l.consult(func(c *catalog) error {
			d.items, lost = nil, 0
			for at := (link.Spot{Branch: own, Seq: view.tree.Branches[own].End - 1}); ; {
				it, err := c.itemAt(at)
				if err != nil {
					return err
				}
				r, err := c.load(it, reading{fromDisk: true})
				if stuck = err == nil && !r.sound && it.Opens != nil; err != nil || r.sound || stuck {
					return err
				}
				if kept, err = c.eventsOf(r, reading{}); err != nil {
					return err
				}
				kept = kept[:slices.Index(append(kept, nil), nil)]
				d.add(&item{Kind: itemDisowned, Of: it.Cursor})
				lost, at.Seq = lost+it.Count, it.First-1
			}
		})
	}
	if d.add(&item{Kind: itemResumed}); err == nil {
		err = l.amend(d)
	}
	if err == nil && lost > 0 {
		l.linking.Lock()
		l.linker.Reset()
		l.linking.Unlock()
		if err = l.reload(nil); err != nil {
			l.store.failure.Store(&err) // the tree no longer fits the journal
		}
	}
	if err != nil {
		return nil, err
	}
	l.damage.change(func() {
		l.damage.doubt, l.damage.insisted, l.damage.disowned = false, stuck, l.damage.disowned+lost-uint64(len(kept))
	})
	return kept, nil
}
