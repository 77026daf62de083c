package api

import (
	"context"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// ChannelListArgs are the arguments of ChannelList.
type ChannelListArgs struct {
	// All adds the public channels that have messages, but no mode and nothing unread.
	All bool `json:"all,omitempty"`
}

// ChannelList is the operation channel/list.
var ChannelList = declare(ops.List(ops.Spec{
	Name: "channel/list",
	Doc:  "List the channels and direct conversations, with what is unread",
}, func(c *ops.Call, a ChannelListArgs) ([]ops.Conversation, error) {
	return ops.Conversations(c, c.Group, a.All)
}))

// ChannelSetArgs are the arguments of ChannelSet.
type ChannelSetArgs struct {
	Name   string    `json:"name,omitempty"`
	Mode   node.Mode `json:"mode,omitempty"`
	KeepMs int64     `json:"keep_ms,omitempty"`
}

// ChannelSet is the operation channel/set.
var ChannelSet = declare(ops.One(ops.Spec{
	Name: "channel/set", Console: true,
	Doc: "Make a channel durable or live",
}, func(c *ops.Call, a ChannelSetArgs) (node.Conversation, error) {
	if err := c.Group.SetChannel(c, node.Channel{Name: a.Name, Mode: a.Mode, KeepMs: a.KeepMs}); err != nil {
		return node.Conversation{}, err
	}
	return c.Group.Conversation(a.Name)
}))

// ChannelCreateArgs are the arguments of ChannelCreate.
type ChannelCreateArgs struct {
	Name string `json:"name,omitempty"`
	// With are the other people, by name or ID.
	With []string `json:"with,omitempty"`
}

// ChannelCreate is the operation channel/create.
var ChannelCreate = declare(ops.One(ops.Spec{
	Name: "channel/create", Console: true,
	Doc: "Make a private channel",
}, func(c *ops.Call, a ChannelCreateArgs) (node.Conversation, error) {
	var with []node.MemberID
	for _, who := range a.With {
		m, err := c.Group.Member(who)
		if err != nil {
			return node.Conversation{}, err
		}
		with = append(with, m.ID)
	}
	return c.Group.CreateChannel(c, a.Name, with...)
}))

// ChannelPersonArgs are the arguments of ChannelAdd and ChannelRemove.
type ChannelPersonArgs struct {
	Name string `json:"name,omitempty"`
	Who  string `json:"who,omitempty"`
}

// ChannelAdd is the operation channel/add.
var ChannelAdd = declare(ops.One(ops.Spec{
	Name: "channel/add", Console: true,
	Doc: "Let a person read a private channel",
}, changeChannel((*node.Group).AddToChannel)))

// ChannelRemove is the operation channel/remove.
var ChannelRemove = declare(ops.One(ops.Spec{
	Name: "channel/remove", Console: true,
	Doc: "Take a person out of a private channel",
}, changeChannel((*node.Group).RemoveFromChannel)))

func changeChannel(change func(*node.Group, context.Context, string, node.MemberID) (node.Conversation, error)) func(*ops.Call, ChannelPersonArgs) (node.Conversation, error) {
	return func(c *ops.Call, a ChannelPersonArgs) (node.Conversation, error) {
		m, err := c.Group.Member(a.Who)
		if err != nil {
			return node.Conversation{}, err
		}
		return change(c.Group, c, a.Name, m.ID)
	}
}

// ChannelLeaveArgs are the arguments of ChannelLeave.
type ChannelLeaveArgs struct {
	Name string `json:"name,omitempty"`
}

// ChannelLeave is the operation channel/leave.
var ChannelLeave = declare(ops.One(ops.Spec{
	Name: "channel/leave", Console: true,
	Doc: "Leave a private channel",
}, func(c *ops.Call, a ChannelLeaveArgs) (node.Conversation, error) {
	return c.Group.LeaveChannel(c, a.Name)
}))

// ChannelReadArgs are the arguments of ChannelRead.
type ChannelReadArgs struct {
	// Name is a channel, and With a person. With neither, all conversations are meant.
	Name string `json:"name,omitempty"`
	With string `json:"with,omitempty"`
	// UpTo, if set, is the cursor of the last entry that was read.
	UpTo uint64 `json:"up_to,omitempty"`
}

// ChannelRead is the operation channel/read.
var ChannelRead = declare(ops.One(ops.Spec{
	Name: "channel/read",
	Doc:  "Mark messages as read",
}, func(c *ops.Call, a ChannelReadArgs) (None, error) {
	name, err := address(c.Group, a.Name, a.With)
	if err != nil {
		return None{}, err
	}
	return None{}, c.Group.MarkRead(c, name, a.UpTo)
}))
