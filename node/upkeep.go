package node

import (
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

// keepRecords writes the acts that nobody asks for: a new name, and fork proofs.
func (g *Group) keepRecords() {
	var seen *group.State
	for {
		view := g.log.View()
		var retry <-chan time.Time
		if view.State() != seen && g.IsMember() {
			g.inbox.Ring() // the person may have a new device
			if _, due := g.nextRecord(view); errors.Is(due, errNothingDue) {
				seen = view.State()
			} else if writeRecord(g) != nil {
				retry = time.After(retryTime)
			}
		}
		select {
		case <-view.Replaced():
		case <-retry:
		case <-g.naming.failed:
			seen = nil
		case <-g.ctx.Done():
			return
		}
	}
}

func writeRecord(g *Group) error {
	g.naming.writing.Lock()
	defer g.naming.writing.Unlock()
	e, err := g.act(g.ctx, g.nextRecord)
	if err == nil && e.Kind == group.Rename("").Kind {
		g.naming.wrote()
	}
	return err
}

var errNothingDue = errors.New("nothing to record")

func (g *Group) nextRecord(view *eventstore.View) (chain.Draft, error) {
	if name := *g.node.name.Load(); g.naming.due(selfAsNamed(g, view.State()), name) {
		return view.State().Rename(g.node.ID(), name), nil
	}
	for _, id := range view.Forked() {
		if t := view.State().Tenure(id); t != nil && t.Admitted && !t.Forked {
			a, b, err := view.Fork(t.ID)
			if err != nil {
				return chain.Draft{}, err
			}
			return group.ReportFork(a, b), nil
		}
	}
	return chain.Draft{}, errNothingDue
}
