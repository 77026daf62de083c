package node

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
)

var offeredKey = []byte("offered")

// OnMessage offers handle each new message from someone else, in every group, until ctx ends or the node closes. A group's
// messages come one at a time and in order, and different groups' at once. A person's other devices are not someone else, but a client of their edge is.
//
// The node notes on disk, under the app's name, each message that it is about to offer. So none comes twice, even after a crash,
// and what arrived while nobody listened comes at the next call. An app's first call begins where the history stood when the
// node opened, and a group's history from before this node joined is never new. An entry that counts again comes as Restored.
func (n *Node) OnMessage(ctx context.Context, app string, handle func(*Group, Entry)) error {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	var offering sync.WaitGroup
	defer offering.Wait()
	for served := map[*Group]bool{}; ; {
		n.mu.Lock()
		grown := n.grown
		n.mu.Unlock()
		present := map[*Group]bool{}
		for _, g := range n.allGroups() {
			if present[g] = true; !served[g] {
				offering.Add(1)
				if !g.spawn(func() { defer offering.Done(); keepOffering(ctx, g, app, handle) }) {
					offering.Done()
				}
			}
		}
		served = present
		select {
		case <-grown:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func keepOffering(ctx context.Context, g *Group, app string, handle func(*Group, Entry)) {
	ctx, cancel := g.bound(ctx)
	defer cancel()
	for {
		if err := offer(ctx, g, g.Notes("idrelay/on-message/"+app), handle); ctx.Err() == nil {
			g.node.config.Logger.Warn("new messages wait to be offered", "group", g.ID().Short(), "error", err)
		}
		select {
		case <-time.After(retryTime):
		case <-ctx.Done():
			return
		}
	}
}

func offer(ctx context.Context, g *Group, notes Notes, handle func(*Group, Entry)) error {
	save := func(cursor uint64) error {
		return notes.Put(Note{Key: offeredKey, Value: binary.BigEndian.AppendUint64(nil, cursor)})
	}
	after := g.adoptedAt
	saved, err := notes.Get(offeredKey)
	if len(saved) == 8 {
		after = min(binary.BigEndian.Uint64(saved), g.Cursor())
	} else if err == nil {
		err = save(after)
	}
	if err != nil {
		return err
	}
	var since string
	for e, err := range g.Read(ctx, Query{After: after, Follow: true}) {
		if err == nil && since == "" {
			since, err = awaitArrival(ctx, g)
		}
		if err != nil {
			return err
		}
		if e.Retracted || e.Deleted || e.Order < since || isOwn(g, e) && (len(e.Client) == 0 || !chain.MayExpire(e.Kind)) {
			continue
		}
		if err = context.Cause(ctx); err == nil {
			err = save(e.Cursor)
		}
		if err != nil {
			return err
		}
		handle(g, e)
	}
	return nil
}

// awaitArrival returns the place of this node's join in the common order, once the history has one.
func awaitArrival(ctx context.Context, g *Group) (order string, _ error) {
	for {
		view := g.log.View()
		if own := view.State().Member(g.node.ID()); own != nil {
			join, err := view.Get(Position{Tenure: own.ID, ID: own.ID})
			if err == nil {
				return join.Order(), nil
			} else if !errors.Is(err, eventstore.ErrNotFound) {
				return "", err
			}
		}
		select {
		case <-view.Replaced():
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func isOwn(g *Group, e Entry) bool {
	self := g.state().Device(g.node.ID())
	return e.Author == g.node.ID() || self != nil && self.Person.ID == e.Person
}
