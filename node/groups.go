package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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

// Groups returns the groups that this node holds and has not left, by name.
func (n *Node) Groups() []*Group {
	groups := slices.DeleteFunc(n.allGroups(), func(g *Group) bool { return g.Name() == "" || g.mesh.Ended() == group.ReasonLeft })
	slices.SortFunc(groups, byName)
	return groups
}

func byName(a, b *Group) int { return cmp.Or(cmp.Compare(a.Name(), b.Name()), a.ID().Compare(b.ID())) }

func (g *Group) answersTo(nameOrID string) bool {
	digits := strings.ToLower(strings.TrimSpace(nameOrID))
	return g.Name() != "" && names.Same(g.Name(), nameOrID) || len(digits) >= 4 && strings.HasPrefix(g.ID().String(), digits)
}

// Group finds a group by its name, its ID or a unique prefix of that. An empty
// string means the only group that the node is in. A group that the node has
// left can still be found, and read. A name matches in any Unicode form, the given one first.
func (n *Node) Group(nameOrID string) (*Group, error) {
	matches := n.Groups()
	if nameOrID != "" {
		matches = slices.DeleteFunc(n.allGroups(), func(g *Group) bool { return g.Name() == "" || !g.answersTo(nameOrID) })
	}
	if i := slices.IndexFunc(matches, func(g *Group) bool { return g.ID().String() == nameOrID }); i >= 0 {
		return matches[i], nil
	}
	if slices.ContainsFunc(matches, (*Group).IsMember) {
		matches = slices.DeleteFunc(matches, func(g *Group) bool { return !g.IsMember() })
	}
	if slices.ContainsFunc(matches, func(g *Group) bool { return g.Name() == nameOrID }) {
		matches = slices.DeleteFunc(matches, func(g *Group) bool { return g.Name() != nameOrID && names.Same(g.Name(), nameOrID) })
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return nil, fmt.Errorf("several groups match; pick one with [Node.Group and its ID]:%s", list(matches, func(g *Group) string {
			return fmt.Sprintf("%s %q", g.ID(), g.Name())
		}))
	case nameOrID == "":
		return nil, notFound("this node is in no group; start one with [Node.Create], or use [Node.Join]")
	}
	return nil, notFound("this node has no group %q; see [Node.Groups]", nameOrID)
}

// list puts each match of an ambiguous name on a line of its own.
func list[T any](matches []T, describe func(T) string) (lines string) {
	for _, match := range matches {
		lines += "\n  " + describe(match)
	}
	return lines
}

// A notFoundError is ErrNotFound in other words.
type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == ErrNotFound }

func notFound(format string, args ...any) error { return notFoundError(fmt.Sprintf(format, args...)) }
