package node

import (
	"context"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/media"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/names"
	"idrelay/relay"
)

const (
	retryTime    = 5 * time.Second
	handOverTime = 2 * time.Second
)

// A Group is one group as this node knows it.
type Group struct {
	lifetime
	node  *Node
	mesh  *relay.Group
	log   *eventstore.Log
	calls *media.Switch

	sessions sessions
	carriers carriers
	audits   *auditor
	holdings *holdings.Holdings
	keeper   *keeper
	names    names.Book
	naming   naming
}

// ID returns the ID of the group's genesis event.
func (g *Group) ID() ID { return g.log.ID() }

// Name returns the name that the founder gave the group.
func (g *Group) Name() string { return g.state().Name }

func (g *Group) state() *group.State { return g.log.View().State() }

// IsMember reports whether this node is a member now.
func (g *Group) IsMember() bool { return g.membership() == nil }

// membership returns why this node cannot take part, if it cannot.
func (g *Group) membership() error {
	if g.forgotten() {
		return errForgotten
	}
	if reason := g.mesh.Ended(); reason != "" {
		return fmt.Errorf("%w: it %s; %s", ErrNotMember, reason, g.wayBack())
	}
	if g.state().Member(g.node.ID()) == nil {
		return fmt.Errorf("%w, or has not caught up yet; see `idrelay status`", ErrNotMember)
	}
	return nil
}

// wayBack says whether, and as what, a former member can return.
func (g *Group) wayBack() string {
	state := g.state()
	founder, members := state.Tenure(g.ID()), state.Members()
	wasFounder := founder != nil && founder.Author == g.node.ID()
	switch orphaned := len(members) == 0 || members[0].Role == group.Member; {
	case orphaned && wasFounder:
		return "it was the founder, and no admin is left who could make a ticket, so only a new group can replace this one"
	case orphaned:
		return "no founder or admin is left who could make a ticket"
	case wasFounder:
		return "an admin's ticket lets it back in as an ordinary member, never again as the founder"
	}
	return "a new ticket lets it back in"
}

// writable waits until the node may write, or says why it may not.
func (g *Group) writable(ctx context.Context) error {
	if err := g.mesh.AwaitFirstWrite(ctx); err != nil {
		return err
	}
	if err := g.awaitRelease(ctx); err != nil {
		return err
	}
	return g.membership()
}

// act writes what draft makes of the group as it is now.
func (g *Group) act(ctx context.Context, draft func(*eventstore.View) (chain.Draft, error)) (*chain.Event, error) {
	if err := g.writable(ctx); err != nil {
		return nil, err
	}
	d, err := draft(g.log.View())
	if err != nil {
		return nil, err
	}
	return g.log.Commit(ctx, d)
}

// Leave ends this node's stay in the group. What it wrote stays, for everyone.
// A founder cannot be replaced, not even by itself, so it should promote an admin first.
func (g *Group) Leave(ctx context.Context) error {
	for {
		if _, err := g.act(ctx, func(*eventstore.View) (chain.Draft, error) { return group.Leave(), nil }); err != nil {
			return err
		}
		// A key that joined twice, through members who were apart, has two stays to end.
		if !g.IsMember() {
			break
		}
	}
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	g.mesh.HandOver(ctx)
	return nil
}
