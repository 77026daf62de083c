package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/home"
)

// Rename gives this member another name, in all its groups and those that it joins later. In an encrypted group it renames
// the person. The name is remembered, but Config.Name overrides it. A group that cannot be written to now gets it once it can.
func (n *Node) Rename(ctx context.Context, name string) error {
	if err := group.CheckName(name); err != nil {
		return err
	}
	ctx, cancel := n.bound(ctx)
	defer cancel()
	n.renaming.Lock()
	defer n.renaming.Unlock()
	if err := n.home.ChangeSettings(func(s *home.Settings) { s.Name = name }); err != nil {
		return err
	}
	n.name.Store(&name)
	var failures []error
	for _, g := range n.Groups() {
		if err := tellName(ctx, g, name); err != nil {
			failures = append(failures, fmt.Errorf("the name is saved, but the group %q has not been told yet: %w", g.Name(), err))
		}
	}
	return errors.Join(failures...)
}

func tellName(ctx context.Context, g *Group, name string) error {
	g.naming.writing.Lock()
	defer g.naming.writing.Unlock()
	state := g.state()
	if own := state.Member(g.node.ID()); own == nil || !g.IsMember() || own.Name == name && selfAsNamed(g, state).Name == name {
		return nil
	}
	_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) { return v.State().Rename(g.node.ID(), name), nil })
	if err != nil {
		g.naming.failed.Ring()
	}
	return err
}

// A naming decides when a node tells a group its name. It does so at most once
// for each name and each start: a copy of its home that runs under another name
// would otherwise undo each act, until the key may write no more of them.
type naming struct {
	// writing is held from drafting a name to its commit, so that an older one cannot come last.
	writing sync.Mutex
	// failed leaves a new name to keepRecords.
	failed bell.Bell

	mu     sync.Mutex
	tenure ID
	name   string
	// held is set once the group has shown the name, and spent once the node has written it.
	held, spent bool
	// rival is the latest other name that the key was given after that.
	rival string
}

// due takes the node's place in the group, if it has one, and the name that it wants.
func (n *naming) due(own *group.Tenure, name string) bool {
	if own == nil || name == "" {
		return false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.tenure != own.ID || n.name != name {
		n.tenure, n.name, n.held, n.spent, n.rival = own.ID, name, false, false, ""
	}
	if own.Name == name {
		n.held = true
		return false
	}
	if n.held || n.spent {
		n.rival = own.Name
	}
	return !n.spent
}

func (n *naming) wrote() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.spent = true
}

// warning is empty unless the name has been contested.
func (n *naming) warning(own *group.Tenure) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if own == nil || n.rival == "" {
		return ""
	}
	outcome := fmt.Sprintf("Members see %q, and this node will not change that before its next start", own.Name)
	if own.Name == n.name {
		outcome = fmt.Sprintf("This node has set it back to %q", n.name)
	}
	return fmt.Sprintf("another copy of this home has given this member the name %q. %s. "+
		"Run a key on one device only: stop the copy, restart this node, and let the other device join from a new, empty home", n.rival, outcome)
}

// selfAsNamed returns the node's place in the group, if it has one, under the name that this device gave last. Each of
// a person's devices has a name of its own, so one renames the person only when its own changes, and none undoes another's.
func selfAsNamed(g *Group, state *group.State) *group.Tenure {
	own, device := state.Member(g.node.ID()), state.Device(g.node.ID())
	if device == nil {
		return own
	}
	return &group.Tenure{ID: own.ID, Name: cmp.Or(g.names.Roster(state).Chosen(own.ID), device.Name)}
}
