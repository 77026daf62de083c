package api

import (
	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/node/internal/ops"
)

func infoOf(g *node.Group) ops.GroupInfo { return ops.GroupInfo{ID: g.ID(), Name: g.Name()} }

func infosOf(groups []*node.Group) (infos []ops.GroupInfo) {
	for _, g := range groups {
		infos = append(infos, infoOf(g))
	}
	return infos
}

// An Arrival is the result of founding or joining a group.
type Arrival struct {
	ops.GroupInfo
	Encrypted bool      `json:"encrypted"`
	Role      node.Role `json:"role"`
	// Waits says why a node that is no bridge cannot read everything yet, and what ends that.
	Waits string `json:"waits,omitempty"`
	// WordsUnsaved says that the group is encrypted, and the node's owner has yet to save their recovery words.
	WordsUnsaved bool `json:"words_unsaved,omitempty"`
	// LinkedAs is the name of the person whose further device the node is, if it came by a link ticket.
	LinkedAs string `json:"linked_as,omitempty"`
	// MustBeNamed says that a request which names no group does not take this one.
	MustBeNamed bool `json:"must_be_named,omitempty"`
}

func arrivalIn(c *ops.Call, g *node.Group) Arrival {
	a := Arrival{GroupInfo: infoOf(g), Encrypted: g.Encrypted(), Role: g.Status().Role}
	unnamed, _ := c.Node.Group("")
	if a.MustBeNamed = g != unnamed; a.Encrypted && !g.IsBridge() {
		a.Waits, a.WordsUnsaved = unreadable(c, g), c.Node.WordsUnsaved()
	}
	if g.Linked() {
		self, _ := g.Member(c.Node.ID().String())
		a.LinkedAs = self.Name
	}
	return a
}

func unreadable(c *ops.Call, g *node.Group) string {
	if reason := g.Unreadable(); reason != nil {
		return c.Reword(reason.Error())
	}
	return ""
}

// GroupCreateArgs are the arguments of GroupCreate.
type GroupCreateArgs struct {
	Name      string `json:"name,omitempty"`
	Encrypted bool   `json:"encrypted,omitempty"`
}

// GroupCreate is the operation group/create.
var GroupCreate = declare(ops.One(ops.Spec{
	Name: "group/create", NodeWide: true, Console: true,
	Doc: "Found a group",
}, func(c *ops.Call, a GroupCreateArgs) (Arrival, error) {
	create := c.Node.Create
	if a.Encrypted {
		create = c.Node.CreateEncrypted
	}
	g, err := create(c, a.Name)
	if err != nil {
		return Arrival{}, err
	}
	return arrivalIn(c, g), nil
}))

// JoinArgs are the arguments of Join.
type JoinArgs struct {
	// Ticket may have other text around it.
	Ticket string `json:"ticket,omitempty"`
}

// Join is the operation join.
var Join = declare(ops.One(ops.Spec{
	Name: "join", NodeWide: true, Console: true,
	Doc: "Join a group by ticket, and catch up",
}, func(c *ops.Call, a JoinArgs) (Arrival, error) {
	g, err := c.Node.Join(c, a.Ticket, c.Progress)
	if err != nil {
		return Arrival{}, err
	}
	return arrivalIn(c, g), nil
}))

// A ListedGroup is one of the node's.
type ListedGroup struct {
	ops.GroupInfo
	// Default says that a request which names no group takes this one.
	Default bool `json:"default"`
}

// GroupList is the operation group/list.
var GroupList = declare(ops.List(ops.Spec{
	Name: "group/list", NodeWide: true,
	Doc: "List the node's groups",
}, func(c *ops.Call, _ None) (groups []ListedGroup, _ error) {
	unnamed, _ := c.Node.Group("")
	for _, g := range c.Node.Groups() {
		groups = append(groups, ListedGroup{infoOf(g), g == unnamed})
	}
	return groups, nil
}))

// GroupUseArgs are the arguments of GroupUse.
type GroupUseArgs struct {
	Name string `json:"name,omitempty"`
}

// GroupUse is the operation group/use.
var GroupUse = declare(ops.One(ops.Spec{
	Name: "group/use", NodeWide: true,
	Doc: "Save the group that requests take when they name none",
}, func(c *ops.Call, a GroupUseArgs) (ops.GroupInfo, error) {
	g, err := c.Node.Use(a.Name)
	if err != nil {
		return ops.GroupInfo{}, err
	}
	return infoOf(g), nil
}))

// A Departure is the result of leaving a group.
type Departure struct {
	ops.GroupInfo
	// Warning says what the group has lost by it, if anything.
	Warning string `json:"warning,omitempty"`
}

// GroupLeave is the operation group/leave.
var GroupLeave = declare(ops.One(ops.Spec{
	Name: "group/leave", Console: true,
	Doc: "Leave the group",
}, leave))

func isOfficial(role node.Role) bool { return role == group.Founder || role == group.Admin }

func leave(c *ops.Call, _ None) (Departure, error) {
	g := c.Group
	role := g.Status().Role
	if err := g.Leave(c); err != nil {
		return Departure{}, err
	}
	result, rest := Departure{GroupInfo: infoOf(g)}, g.Members()
	switch {
	case len(rest) == 0:
		result.Warning = "this node was the last member, so the group has ended"
	case isOfficial(role) && !isOfficial(rest[0].Role):
		result.Warning = "the group now has no founder and no admin, for good: its members can talk, but nobody can invite, remove or change settings"
	case role == group.Founder:
		result.Warning = "the group now has no founder, for good: its admins go on, but nobody can appoint or remove an admin"
	}
	return result, nil
}

// GroupForgetArgs are the arguments of GroupForget.
type GroupForgetArgs struct {
	Name string `json:"name,omitempty"`
}

// GroupForget is the operation group/forget.
var GroupForget = declare(ops.One(ops.Spec{
	Name: "group/forget", Console: true, NodeWide: true,
	Doc: "Delete all that the node holds of a group that it is not in",
}, func(c *ops.Call, a GroupForgetArgs) (node.Forgotten, error) {
	forgotten, err := c.Node.Forget(c, a.Name)
	forgotten.Warning = c.Reword(forgotten.Warning)
	return forgotten, err
}))
