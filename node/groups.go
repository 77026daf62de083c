package node

import (
	"context"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/relay"
)

// ensure returns a group, starting an empty one if there is none.
func (n *Node) ensure(id ID) (*Group, error) {
	mesh, err := n.host.Group(id)
	if err != nil {
		return nil, err
	}
	return n.adopted(mesh)
}

func (n *Node) adopted(mesh *relay.Group) (*Group, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if g := n.groups[mesh.Log().ID()]; g != nil {
		return g, nil
	}
	return nil, errForgotten
}

// Create founds an open group, in which every member reads everything, with this node as its founder and only member.
func (n *Node) Create(ctx context.Context, name string) (*Group, error) {
	return n.found(ctx, name, func() (*chain.Event, error) { return group.NewGenesis(n.home.Signer, name, n.Name(), n.config.Now()) })
}

// CreateEncrypted is Create for a group whose bridges cannot read, and whose people can have several devices.
// The first such group that a node founds or joins gives it recovery words, which its owner must save.
func (n *Node) CreateEncrypted(ctx context.Context, name string) (*Group, error) {
	return n.found(ctx, name, func() (*chain.Event, error) {
		self, err := n.newcomer(n.Name(), false)
		if err != nil {
			return nil, err
		}
		return self.Found(name, n.config.Now())
	})
}

// newcomer gives a bridge words that nobody keeps, since it has nothing to recover.
func (n *Node) newcomer(name string, bridge bool) (people.Newcomer, error) {
	self := people.Newcomer{Signer: n.home.Signer, Name: name, Device: people.Self{Name: name, WrapKey: seal.DeviceKey(n.home.Signer).Public()}}
	if bridge {
		self.Recovery = words.New().Recovery()
		return self, nil
	}
	kept, err := n.home.EnsureRecovery()
	if err == nil {
		self.Recovery = kept.Public()
	}
	return self, err
}

func (n *Node) found(ctx context.Context, name string, sign func() (*chain.Event, error)) (*Group, error) {
	if err := group.CheckName(name); err != nil {
		return nil, err
	}
	if err := n.founding.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer n.founding.Release(1)
	if slices.ContainsFunc(n.Groups(), func(g *Group) bool { return names.Same(g.Name(), name) && g.IsMember() }) {
		return nil, fmt.Errorf("this node is already in a group named %q; choose another name", name)
	}
	genesis, err := sign()
	if err != nil {
		return nil, err
	}
	g, err := n.ensure(genesis.ID)
	if err == nil {
		err = g.log.Take(ctx, &eventstore.Source{Via: eventstore.Local}, genesis)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Join presents a ticket to the members that it names, and returns once this
// node is a member and has caught up. Progress is counted in events. Once
// admitted, the node goes on catching up even if Join fails.
//
// In an encrypted group it also waits for a welcome and the keys, if a reader is online to give
// them. If it returns without them, Group.Unreadable says what the node waits for.
func (n *Node) Join(ctx context.Context, ticket string, progress Progress) (*Group, error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	mesh, err := n.host.Join(ctx, ticket, n.Name(), progress)
	if err != nil {
		return nil, err
	}
	g, err := n.adopted(mesh)
	if err == nil {
		ctx, cancel := g.bound(ctx)
		defer cancel()
		awaitWelcome(ctx, g)
		g.audits.Ledger.Await(ctx, g.Cursor())
	}
	return g, err
}
