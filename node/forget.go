package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/node/internal/home"
)

var errForgotten = fmt.Errorf("%w: it has forgotten the group", ErrNotMember)

// Forgotten is the result of forgetting a group.
type Forgotten struct {
	ID ID `json:"id"`
	// Name is empty for a group whose join never finished.
	Name       string `json:"name"`
	BytesFreed uint64 `json:"bytes_freed"`
	// Warning is set if the members may go on counting this node as one of them.
	Warning string `json:"warning,omitempty"`
}

// Forget deletes, for good, all that this node holds of a group that it is not a member of: one that it has
// left, was removed from, has imported or never finished joining. The group is named by its name, its ID or
// a unique prefix of that. A leave that no member has confirmed first gets up to 10 s to reach one.
//
// Whatever reads or watches the group ends with ErrNotMember, and its Group is of no more use.
// Forget ends the streams given to Handle's handlers, and waits for those to return.
// Joining or importing it again gives a new Group, whose cursors start afresh.
func (n *Node) Forget(ctx context.Context, nameOrID string) (Forgotten, error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	g, err := n.formerGroup(nameOrID)
	if err != nil {
		return Forgotten{}, err
	}
	result := Forgotten{ID: g.ID(), Name: g.Name()}
	if g.mesh.Farewell(ctx) {
		result.Warning = fmt.Sprintf("no member has confirmed that this node is out of the group; "+
			"if they still list it, an admin can run [Group.Remove for %s]", n.ID())
	}
	if err = context.Cause(ctx); err == nil {
		result.BytesFreed, err = n.host.Forget(g.mesh)
	}
	if err != nil {
		return Forgotten{}, err
	}
	return result, nil
}

// formerGroup is stricter than Node.Group, since a wrong guess could not be undone, and also finds groups with no name yet.
func (n *Node) formerGroup(nameOrID string) (*Group, error) {
	if strings.TrimSpace(nameOrID) == "" {
		return nil, errors.New("name the group that is to be forgotten")
	}
	all := n.allGroups()
	slices.SortFunc(all, byName)
	matches := slices.DeleteFunc(slices.Clone(all), func(g *Group) bool { return !g.answersTo(nameOrID) })
	if i := slices.IndexFunc(matches, func(g *Group) bool { return g.ID().String() == nameOrID }); i >= 0 {
		matches = matches[i : i+1]
	}
	switch former := slices.DeleteFunc(all, (*Group).IsMember); {
	case len(matches) > 1:
		return nil, fmt.Errorf("several groups match; name one by its ID:%s", list(matches, (*Group).describe))
	case len(matches) == 0 && len(former) > 0:
		return nil, notFound("this node has no group %q; these can be forgotten:%s", nameOrID, list(former, (*Group).describe))
	case len(matches) == 0:
		return nil, notFound("this node has no group %q, and none that could be forgotten", nameOrID)
	case matches[0].IsMember():
		return nil, fmt.Errorf("this node is a member of %q; first leave it with [Group.Leave for %s]", matches[0].Name(), matches[0].ID().Short())
	}
	return matches[0], nil
}

func (g *Group) describe() string {
	standing := "was never a member"
	if g.IsMember() {
		standing = "is a member"
	} else if g.Name() == "" {
		standing = "never finished joining"
	}
	return fmt.Sprintf("%s %q: this node %s", g.ID(), g.Name(), cmp.Or(g.mesh.Ended(), standing))
}

func (n *Node) saveForgotten(tags []ID) error {
	return n.home.ChangeSettings(func(s *home.Settings) { s.Forgotten = tags })
}
