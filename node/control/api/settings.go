package api

import (
	"cmp"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// GroupSettings is the operation group/settings.
var GroupSettings = declare(ops.One(ops.Spec{
	Name: "group/settings",
	Doc:  "Give the group's settings",
}, func(c *ops.Call, _ None) (map[node.Setting]uint64, error) { return c.Group.Settings(), nil }))

// GroupSetArgs are the arguments of GroupSet.
type GroupSetArgs struct {
	Key   node.Setting `json:"key,omitempty"`
	Value uint64       `json:"value,omitempty"`
}

// GroupSet is the operation group/set.
var GroupSet = declare(ops.One(ops.Spec{
	Name: "group/set",
	Doc:  "Change a setting, and give them all",
}, func(c *ops.Call, a GroupSetArgs) (map[node.Setting]uint64, error) {
	err := c.Group.Set(c, a.Key, a.Value)
	return c.Group.Settings(), err
}))

// ChannelList is the operation channel/list.
var ChannelList = declare(ops.List(ops.Spec{
	Name: "channel/list",
	Doc:  "List the channels that have a mode",
}, func(c *ops.Call, _ None) ([]node.Channel, error) { return c.Group.Channels(), nil }))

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
}, func(c *ops.Call, a ChannelSetArgs) (node.Channel, error) {
	err := c.Group.SetChannel(c, node.Channel{Name: a.Name, Mode: a.Mode, KeepMs: a.KeepMs})
	return c.Group.Channel(cmp.Or(a.Name, node.DefaultChannel)), err
}))
