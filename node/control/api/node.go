package api

import (
	"fmt"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// Status is the operation status.
var Status = declare(ops.One(ops.Spec{
	Name: "status", NodeWide: true, Stay: ops.Glance,
	Doc: "Describe the node, its groups, its peers and what is wrong",
}, func(c *ops.Call, _ None) (ops.Status, error) { return c.Status(c.GroupName), nil }))

// Doctor is the operation doctor.
var Doctor = declare(ops.List(ops.Spec{
	Name: "doctor", NodeWide: true, Console: true, Stay: ops.Glance,
	Doc: "Check the store, disk, clock, ports and reachability",
}, func(c *ops.Call, _ None) ([]node.Check, error) {
	checks := c.Node.Doctor()
	for i, check := range checks {
		checks[i].Detail, checks[i].Remedy = c.Reword(check.Detail), c.Reword(check.Remedy)
	}
	return checks, nil
}))

// ConnectArgs are the arguments of Connect.
type ConnectArgs struct {
	// Address is a multiaddr that ends in /p2p/ID.
	Address string `json:"address,omitempty"`
}

// A Connection is the result of connecting to a member.
type Connection struct {
	ID     node.MemberID   `json:"id"`
	Groups []ops.GroupInfo `json:"groups"`
}

// Connect is the operation connect.
var Connect = declare(ops.One(ops.Spec{
	Name: "connect", NodeWide: true,
	Doc: "Dial a member at an address, and catch up with it",
}, func(c *ops.Call, a ConnectArgs) (Connection, error) {
	member, groups, err := c.Node.Connect(c, a.Address, c.Progress)
	return Connection{member, infosOf(groups)}, err
}))

// PingArgs are the arguments of Ping.
type PingArgs struct {
	Who string `json:"who,omitempty"`
}

// Ping is the operation ping.
var Ping = declare(ops.One(ops.Spec{
	Name: "ping", Console: true,
	Doc: "Measure the round trip to a member",
}, func(c *ops.Call, a PingArgs) (ops.Pong, error) {
	member, err := c.Group.Member(a.Who)
	if err != nil {
		return ops.Pong{}, err
	}
	pong, err := c.Group.Ping(c, member.ID)
	if err != nil {
		return ops.Pong{}, fmt.Errorf("cannot reach %q: %w; see [Node.Status]", member.Name, err)
	}
	return ops.Pong{RTTMs: float64(pong.RoundTrip.Microseconds()) / 1000, Path: pong.Path, Via: append([]node.MemberID{}, pong.Via...)}, nil
}))

// A Name is what a member calls itself. It is both the arguments and the result of Rename.
type Name struct {
	Name string `json:"name"`
}

// Rename is the operation rename.
var Rename = declare(ops.One(ops.Spec{
	Name: "rename", Console: true, NodeWide: true,
	Doc: "Change this member's name, in all its groups",
}, func(c *ops.Call, a Name) (Name, error) { return a, c.Node.Rename(c, a.Name) }))
