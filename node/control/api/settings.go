package api

import (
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

// GroupRenameArgs are the arguments of GroupRename.
type GroupRenameArgs struct {
	Name string `json:"name,omitempty"`
}

// GroupRename is the operation group/rename.
var GroupRename = declare(ops.One(ops.Spec{
	Name: "group/rename", Console: true,
	Doc: "Give the group a new name",
}, func(c *ops.Call, a GroupRenameArgs) (ops.GroupInfo, error) {
	err := c.Group.Rename(c, a.Name)
	return infoOf(c.Group), err
}))
