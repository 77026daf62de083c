package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"idrelay/chain/group"
	"idrelay/node/internal/home"
	"idrelay/node/internal/names"
)

// Groups returns the groups that this node holds and has not left, by name.
func (n *Node) Groups() []*Group {
	groups := slices.DeleteFunc(n.allGroups(), func(g *Group) bool { return g.Name() == "" || g.mesh.Ended() == group.ReasonLeft })
	slices.SortFunc(groups, byName)
	return groups
}

func byName(a, b *Group) int { return cmp.Or(cmp.Compare(a.Name(), b.Name()), a.ID().Compare(b.ID())) }

func (g *Group) answersTo(nameOrID string) bool {
	digits := strings.ToLower(strings.TrimSpace(nameOrID))
	called := func(name string) bool { return name != "" && names.Same(name, nameOrID) }
	return called(g.Name()) || slices.ContainsFunc(g.state().AllNames(), called) || len(digits) >= 4 && strings.HasPrefix(g.ID().String(), digits)
}

// Group finds a group by its name or a former one, its ID or a unique prefix of that. An empty
// string means the group that was given to Use, or else the only one that the node is in. A group that the node has
// left can still be found, and read. A name matches in any Unicode form, the given one first.
func (n *Node) Group(nameOrID string) (*Group, error) {
	matches := n.Groups()
	if used := n.home.Settings().Group; nameOrID == "" && !used.IsZero() && len(matches) > 0 {
		// No other group stands in for it, or a message could reach the wrong people.
		if i := slices.IndexFunc(matches, func(g *Group) bool { return g.ID() == used }); i >= 0 {
			return matches[i], nil
		}
		return nil, fmt.Errorf("this node has left the group that it was told to use, %s; choose another with [Node.Use]", used.Short())
	}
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
		choices := list(matches, func(g *Group) string { return fmt.Sprintf("%s %q", g.ID(), g.Name()) })
		if nameOrID == "" {
			return nil, fmt.Errorf("several groups match; set a default with [Node.Use], or pick one with [Node.Group and its ID]:%s", choices)
		}
		return nil, fmt.Errorf("several groups match; pick one with [Node.Group and its ID]:%s", choices)
	case nameOrID == "":
		return nil, notFound("this node is in no group; start one with [Node.Create], or use [Node.Join]")
	}
	return nil, notFound("this node has no group %q; see [Node.Groups]", nameOrID)
}

// Use saves a group as the one that Group gives for an empty string, and so that commands take when none is named.
func (n *Node) Use(nameOrID string) (*Group, error) {
	if strings.TrimSpace(nameOrID) == "" {
		return nil, errors.New("name the group that is to be used")
	}
	g, err := n.Group(nameOrID)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(n.Groups(), g) {
		return nil, g.allowed(group.Carry)
	}
	return g, n.home.ChangeSettings(func(s *home.Settings) { s.Group = g.ID() })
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
