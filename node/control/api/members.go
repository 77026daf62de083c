package api

import (
	"context"
	"errors"
	"time"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// InviteArgs are the arguments of Invite.
type InviteArgs struct {
	Uses       int   `json:"uses,omitempty"`
	LifetimeMs int64 `json:"lifetime_ms,omitempty"`
	// Dial is the address of a joiner that cannot dial any member.
	Dial string `json:"dial,omitempty"`
	// Bridge makes a ticket for a member that can never read.
	Bridge bool `json:"bridge,omitempty"`
	// Page is the URL of a copy of the browser's page, for the link to lead to in place of a member's.
	Page string `json:"page,omitempty"`
}

// Invite is the operation invite.
var Invite = declare(ops.One(ops.Spec{
	Name: "invite", Console: true,
	Doc: "Make a ticket that lets someone join",
}, func(c *ops.Call, a InviteArgs) (node.Invite, error) {
	return c.Group.Invite(c, node.InviteOptions{
		Uses: a.Uses, Lifetime: time.Duration(a.LifetimeMs) * time.Millisecond, Dial: a.Dial, Bridge: a.Bridge, Page: a.Page,
	})
}))

// InviteList is the operation invite/list.
var InviteList = declare(ops.List(ops.Spec{
	Name: "invite/list",
	Doc:  "List the open invites",
}, func(c *ops.Call, _ None) ([]node.Invite, error) { return c.Group.Invites(), nil }))

// InviteCloseArgs are the arguments of InviteClose.
type InviteCloseArgs struct {
	ID string `json:"id,omitempty"`
}

// InviteClose is the operation invite/close.
var InviteClose = declare(ops.One(ops.Spec{
	Name: "invite/close", Console: true,
	Doc: "Close an invite",
}, func(c *ops.Call, a InviteCloseArgs) (node.Invite, error) { return c.Group.CloseInvite(c, a.ID) }))

// MemberList is the operation member/list.
var MemberList = declare(ops.List(ops.Spec{
	Name: "member/list",
	Doc:  "List the current members, each person once",
}, func(c *ops.Call, _ None) ([]node.Person, error) { return c.People(c.Group), nil }))

// MemberRemoveArgs are the arguments of MemberRemove.
type MemberRemoveArgs struct {
	Who string `json:"who,omitempty"`
	// Erase also erases all their messages. It takes someone who is removed already, too.
	Erase bool `json:"erase,omitempty"`
}

// MemberRemove is the operation member/remove.
var MemberRemove = declare(ops.One(ops.Spec{
	Name: "member/remove", Console: true,
	Doc: "Remove a member",
}, func(c *ops.Call, a MemberRemoveArgs) (node.Person, error) {
	member, err := c.Group.Person(a.Who)
	member.Waits = ""
	if a.Erase {
		if errors.Is(err, node.ErrNotFound) {
			member.Member, err = c.Group.Author(a.Who)
		}
		if err == nil {
			err = c.Group.RemoveAndErase(c, member.ID)
		}
		return member, err
	}
	// Someone who has left can be removed too, by its whole ID.
	if err == nil || member.ID.UnmarshalText([]byte(a.Who)) == nil {
		err = c.Group.Remove(c, member.ID)
	}
	return member, err
}))

// RoleArgs are the arguments of MemberApprove, MemberPromote and MemberDemote.
type RoleArgs struct {
	Who string `json:"who,omitempty"`
}

// MemberApprove is the operation member/approve.
var MemberApprove = declare(ops.One(ops.Spec{
	Name: "member/approve", Console: true,
	Doc: "Welcome someone who waits",
}, changeRole((*node.Group).Approve)))

// MemberPromote is the operation member/promote.
var MemberPromote = declare(ops.One(ops.Spec{
	Name: "member/promote", Console: true,
	Doc: "Make a member an admin",
}, changeRole((*node.Group).Promote)))

// MemberDemote is the operation member/demote.
var MemberDemote = declare(ops.One(ops.Spec{
	Name: "member/demote", Console: true,
	Doc: "Make an admin an ordinary member",
}, changeRole((*node.Group).Demote)))

func changeRole(change func(*node.Group, context.Context, node.MemberID) error) func(*ops.Call, RoleArgs) (node.Person, error) {
	return func(c *ops.Call, a RoleArgs) (node.Person, error) {
		member, err := c.Group.Member(a.Who)
		if err == nil {
			err = change(c.Group, c, member.ID)
		}
		if err != nil {
			return node.Person{}, err
		}
		person, err := c.Group.Person(member.ID.String())
		person.Waits = c.Reword(person.Waits)
		return person, err
	}
}
