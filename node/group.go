package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/media"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/inbox"
	"idrelay/node/internal/keeper"
	"idrelay/node/internal/live"
	"idrelay/node/internal/names"
	"idrelay/node/internal/quota"
	"idrelay/node/internal/rooms"
	"idrelay/node/internal/steward"
	"idrelay/node/internal/waits"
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
	// adoptedAt is where the log ended before this run could add to it.
	adoptedAt uint64

	sessions *live.Sessions
	audits   *audit.Auditor
	keeper   *keeper.Keeper
	steward  *steward.Steward
	names    names.Book
	naming   naming
	waits    waits.List
	rooms    rooms.Book
	inbox    *inbox.Inbox
	meter    quota.Meter
	delivery *delivery
	// listing is held while a private channel's list is drafted and written, since two at once would undo each other.
	listing sync.Mutex
}

// ID returns the ID of the group's genesis event.
func (g *Group) ID() ID { return g.log.ID() }

// Name returns the name that the group was last given.
func (g *Group) Name() string { return g.state().LatestName() }

// Rename gives the group a new name, for all its members. Its former names still find it. The founder and admins can.
func (g *Group) Rename(ctx context.Context, name string) error {
	if err := group.CheckName(name); err != nil {
		return err
	}
	return g.set(ctx, group.Called(name), 0)
}

func (g *Group) state() *group.State { return g.log.View().State() }

// Encrypted reports whether the group is, which its genesis decided for good.
func (g *Group) Encrypted() bool { return g.state().Rules() == group.Encrypted }

// IsMember reports whether this node is a member now.
func (g *Group) IsMember() bool { return g.allowed(group.Carry) == nil }

// MayRead reports whether this node is now a member that may be handed what members say: messages, frames,
// calls and apps' streams. An app that serves those to others should ask this, and not IsMember.
func (g *Group) MayRead() bool { return g.allowed(group.Read) == nil }

// allowed returns why this node lacks a capability, if it does. Every member can Carry.
func (g *Group) allowed(needs group.Capability) error {
	if g.forgotten() {
		return errForgotten
	}
	if reason := g.mesh.Ended(); reason != "" {
		return fmt.Errorf("%w: it %s; %s", ErrNotMember, reason, wayBack(g.state(), g.ID(), g.node.ID()))
	}
	switch state := g.state(); {
	case state.May(g.node.ID(), needs):
		return nil
	case !state.May(g.node.ID(), group.Carry):
	case state.Member(g.node.ID()).Role == group.Bridge:
		return eventstore.ErrBridge
	case state.Member(g.node.ID()).Role == group.Waiting:
		return cmp.Or(g.ownWait(g.log.View()), eventstore.ErrWaiting)
	case needs != group.Administer:
		return fmt.Errorf("%w: you are no longer in that private channel; its maker can add you again", ErrNotAllowed)
	default:
		return ErrNotAllowed
	}
	return fmt.Errorf("%w, or has not caught up yet; see [Node.Status]", ErrNotMember)
}

// wayBack says whether, and as what, a former member can return.
func wayBack(state *group.State, genesis ID, former MemberID) string {
	founder := state.Tenure(genesis)
	wasFounder := founder != nil && founder.Author == former
	if state.People() != nil {
		p := state.People().Person(personBehind(state, former))
		if p != nil && p.Current() {
			return "its person is still a member, and can link it again from another device"
		}
		wasFounder = p != nil && p.Role == people.Owner
	}
	switch orphaned := !administered(state); {
	case orphaned && wasFounder:
		return "it was the founder, and no admin is left who could make a ticket, so only a new group can replace this one"
	case orphaned:
		return "no founder or admin is left who could make a ticket"
	case wasFounder:
		return "an admin's ticket lets it back in as an ordinary member, never again as the founder"
	}
	return "a new ticket lets it back in"
}

// administered reports whether anyone is left who can invite and remove.
func administered(state *group.State) bool {
	return slices.ContainsFunc(state.Members(), func(t *group.Tenure) bool { return state.May(t.Author, group.Administer) })
}

// writable waits until the node may write, or says why it may not.
func (g *Group) writable(ctx context.Context, needs group.Capability) error {
	if err := g.mesh.AwaitFirstWrite(ctx); err != nil {
		return err
	}
	if err := g.awaitRelease(ctx); err != nil {
		return err
	}
	return g.allowed(needs)
}

// write queues a draft for the log. All that an app publishes comes through here, but for what goes into a live session.
func (g *Group) write(ctx context.Context, d chain.Draft) (*eventstore.Pending, error) {
	return g.log.Write(ctx, d)
}

// commit is write, and waits for the disk.
func (g *Group) commit(ctx context.Context, d chain.Draft) (*chain.Event, error) {
	queued, err := g.write(ctx, d)
	if err == nil {
		err = queued.Wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	return queued.Event, nil
}

// A drafter makes an event from the group as it is just before the write.
type drafter func(*eventstore.View) (chain.Draft, error)

// act writes a change to the membership. Any member may try: the group's rules refuse, with a reason, what its role does not permit.
func (g *Group) act(ctx context.Context, draft drafter) (*chain.Event, error) {
	return g.compose(ctx, group.Carry, draft)
}

// compose waits until the node may write, and only then drafts and commits.
func (g *Group) compose(ctx context.Context, needs group.Capability, draft drafter) (*chain.Event, error) {
	if err := g.writable(ctx, needs); err != nil {
		return nil, err
	}
	d, err := draft(g.log.View())
	if err != nil {
		return nil, err
	}
	return g.commit(ctx, d)
}

// Leave ends this node's stay in the group. What it wrote stays, for everyone.
// In an encrypted group the person leaves, with all their devices, and a founder should hand it over
// first. An open group's founder cannot be replaced, not even by itself, so it should promote an admin.
func (g *Group) Leave(ctx context.Context) error {
	for {
		if _, err := g.act(ctx, g.draftLeave); err != nil {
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

func (g *Group) draftLeave(v *eventstore.View) (chain.Draft, error) {
	if self := v.State().Device(g.node.ID()); self != nil {
		return people.Leave(self.Person, v.Cut), nil
	}
	return group.Leave(), nil
}
