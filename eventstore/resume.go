package eventstore

import (
	"context"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

var errUnasked = errors.New("no peer has been asked for a run")

// Resume lets a node that is Held write again. Own events at the end of its chain that are still lost are given up,
// and it goes on from before them: nobody could link what followed. If some member has them after all, that is a fork.
func (l *Log) Resume(ctx context.Context) error {
	l.resuming.Lock()
	defer l.resuming.Unlock()
	if !l.damage.holds(l.View()) {
		return nil
	}
	stuck, err := l.giveUp(ctx, func(chain.ID) bool { return true })
	if err != nil {
		return err
	}
	return l.release(stuck)
}

// ResumeAfter is Resume for a node that decides by itself, having asked its peers for some ranges in vain. It stays Held if
// it would have to give up any others, or if catchUp fails. That must fetch all own events that the peers have, since one may have a part of a range.
func (l *Log) ResumeAfter(ctx context.Context, asked []Range, catchUp func() error) error {
	if !l.damage.holds(l.View()) {
		return nil
	}
	l.resuming.Lock()
	stuck, err := l.giveUp(ctx, func(tip chain.ID) bool {
		return slices.ContainsFunc(asked, func(r Range) bool { return r.Tip.ID == tip })
	})
	giveUps := l.giveUps
	l.resuming.Unlock()
	if errors.Is(err, errUnasked) {
		return nil // finding that run has rung the Alarm
	} else if err != nil {
		return err
	}
	if err := catchUp(); err != nil {
		return err
	}
	l.resuming.Lock()
	defer l.resuming.Unlock()
	if l.giveUps != giveUps {
		return nil // whoever did that has yet to catch up
	}
	return l.release(stuck)
}

// giveUp takes the own chain back to its last event that can be read, and leaves the node Held.
// It is stuck if the damage goes back to the start of the branch.
func (l *Log) giveUp(ctx context.Context, allowed func(tip chain.ID) bool) (stuck bool, err error) {
	end, err := l.disown(allowed)
	if err != nil || end.events == 0 {
		return end.stuck, err
	}
	l.giveUps++
	l.damage.change(func() { l.damage.disowned += end.events - uint64(len(end.kept)) })
	return end.stuck, l.Take(context.WithoutCancel(ctx), &Source{Via: Local}, end.kept...)
}

// A lostEnd is the damaged runs that end a branch.
type lostEnd struct {
	draft
	events uint64
	// kept holds the first of those events, as far as they can be read.
	kept  []*chain.Event
	stuck bool
}

func (l *Log) disown(allowed func(tip chain.ID) bool) (end lostEnd, err error) {
	l.committing.Lock()
	defer l.committing.Unlock()
	view := l.View()
	own := view.ownBranch()
	if own == link.NoBranch {
		return end, nil
	}
	err = l.consult(func(c *catalog) (err error) {
		end, err = c.lostEnd(link.Spot{Branch: own, Seq: view.tree.Branch(own).End - 1}, allowed)
		return err
	})
	if err != nil || end.events == 0 {
		return end, err
	}
	if err := l.amend(&end.draft); err != nil {
		return end, err
	}
	l.linking.Lock()
	l.linker.Reset()
	l.linking.Unlock()
	if err = l.reload(nil); err != nil {
		l.store.failure.Store(&err) // the tree no longer fits the journal
	}
	return end, err
}

func (c *catalog) lostEnd(at link.Spot, allowed func(tip chain.ID) bool) (end lostEnd, err error) {
	for {
		it, err := c.itemAt(at)
		if err != nil {
			return end, err
		}
		r, err := c.load(it, reading{fromDisk: true})
		if err != nil || r.sound {
			return end, err
		}
		if !allowed(it.Tip) {
			return end, errUnasked
		}
		if end.stuck = it.Opens != nil; end.stuck {
			return end, nil
		}
		events, err := c.eventsOf(r, reading{})
		if err != nil {
			return end, err
		}
		end.add(&item{Kind: itemDisowned, Of: it.Cursor})
		end.kept, end.events, at.Seq = events[:slices.Index(append(events, nil), nil)], end.events+it.Count, it.First-1
	}
}

func (l *Log) release(stuck bool) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	err := l.amend(&draft{items: []*item{{Kind: itemResumed}}})
	if err == nil {
		l.damage.change(func() { l.damage.doubt, l.damage.insisted = false, stuck })
	}
	return err
}
