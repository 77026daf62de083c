package node

import (
	"context"
	"slices"
)

// Connect dials a member at a multiaddr that ends in /p2p/ID, and remembers the address. It returns
// that member, and the groups that the two share, once this node has caught up in them. A node that
// has only its key gets its groups back this way. Progress is counted in events.
func (n *Node) Connect(ctx context.Context, address string, progress Progress) (MemberID, []*Group, error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	member, shared, err := n.host.Connect(ctx, address, progress)
	if err != nil {
		return member, nil, err
	}
	groups := slices.DeleteFunc(n.Groups(), func(g *Group) bool { return !slices.Contains(shared, g.mesh) })
	if len(groups) == 0 {
		return member, nil, notFound("that node answers, but has no group that this node is a member of; " +
			"try another member's address, or ask for a ticket")
	}
	return member, groups, nil
}
