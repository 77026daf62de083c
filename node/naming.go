package node

import (
	"cmp"
	"fmt"
	"sync"

	"idrelay/chain/group"
)

// A naming decides when a node tells a group its name. It does so at most once
// for each name and each start: a copy of its home that runs under another name
// would otherwise undo each act, until the key may write no more of them.
type naming struct {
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
