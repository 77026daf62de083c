//go:build !js

package api

import (
	"idrelay/node/edge"
	"idrelay/node/internal/ops"
)

// admin acts on the group that the request names, or else on the one that the edge serves.
func admin(c *ops.Call) edge.Admin {
	if c.GroupName == "" && c.EdgeGroup != nil {
		if g := c.EdgeGroup(); g != nil {
			return edge.Admin{Node: c.Node, Group: g.ID().String()}
		}
	}
	return edge.Admin{Node: c.Node, Group: c.GroupName}
}

// EdgeAccountCreateArgs are the arguments of EdgeAccountCreate.
type EdgeAccountCreateArgs struct {
	Name string `json:"name,omitempty"`
	// Key is the device's Ed25519 public key. Without it the node makes one.
	Key []byte `json:"key,omitempty"`
}

// EdgeAccountCreate is the operation edge/account/create.
var EdgeAccountCreate = declare(ops.One(ops.Spec{
	Name: "edge/account/create", NodeWide: true,
	Doc: "Make an account and its first device",
}, func(c *ops.Call, a EdgeAccountCreateArgs) (edge.Credentials, error) {
	return admin(c).CreateAccount(c, a.Name, a.Key)
}))

// EdgeAccountList is the operation edge/account/list.
var EdgeAccountList = declare(ops.List(ops.Spec{
	Name: "edge/account/list", NodeWide: true,
	Doc: "List the group's accounts",
}, func(c *ops.Call, _ None) ([]edge.Account, error) {
	return admin(c).Accounts()
}))

// EdgeDeviceListArgs are the arguments of EdgeDeviceList.
type EdgeDeviceListArgs struct {
	Account string `json:"account,omitempty"`
}

// EdgeDeviceList is the operation edge/device/list.
var EdgeDeviceList = declare(ops.List(ops.Spec{
	Name: "edge/device/list", NodeWide: true,
	Doc: "List an account's devices",
}, func(c *ops.Call, a EdgeDeviceListArgs) ([]edge.Device, error) {
	return admin(c).Devices(a.Account)
}))

// EdgeDeviceRevokeArgs are the arguments of EdgeDeviceRevoke.
type EdgeDeviceRevokeArgs struct {
	Account string `json:"account,omitempty"`
	Device  string `json:"device,omitempty"`
}

// EdgeDeviceRevoke is the operation edge/device/revoke.
var EdgeDeviceRevoke = declare(ops.One(ops.Spec{
	Name: "edge/device/revoke", NodeWide: true,
	Doc: "End a device's tokens and connections",
}, func(c *ops.Call, a EdgeDeviceRevokeArgs) (edge.Device, error) {
	return admin(c).Revoke(c, a.Account, a.Device)
}))

// EdgeTokenIssueArgs are the arguments of EdgeTokenIssue.
type EdgeTokenIssueArgs struct {
	Account    string `json:"account,omitempty"`
	Device     string `json:"device,omitempty"`
	LifetimeMs int64  `json:"lifetime_ms,omitempty"`
}

// EdgeTokenIssue is the operation edge/token/issue.
var EdgeTokenIssue = declare(ops.One(ops.Spec{
	Name: "edge/token/issue", NodeWide: true,
	Doc: "Make a further token for a device",
}, func(c *ops.Call, a EdgeTokenIssueArgs) (edge.Credentials, error) {
	return admin(c).IssueToken(c, a.Account, a.Device, expiry(a.LifetimeMs))
}))

// EdgeChangeArgs are the arguments of the operations that tie an account to another, or to a member.
type EdgeChangeArgs struct {
	Account string `json:"account,omitempty"`
	// Other is the account to accept, or the member whose edge it is.
	Other string `json:"other,omitempty"`
}

// EdgeContactAccept is the operation edge/contact/accept.
var EdgeContactAccept = declare(ops.One(ops.Spec{
	Name: "edge/contact/accept", NodeWide: true,
	Doc: "Make an account agree to receive from another",
}, func(c *ops.Call, a EdgeChangeArgs) (edge.Account, error) {
	return admin(c).AcceptContact(c, a.Account, a.Other)
}))

// EdgeHostAdd is the operation edge/host/add.
var EdgeHostAdd = declare(ops.One(ops.Spec{
	Name: "edge/host/add", NodeWide: true,
	Doc: "Let a member's edge serve an account",
}, func(c *ops.Call, a EdgeChangeArgs) (edge.Account, error) {
	return admin(c).SetHost(c, a.Account, a.Other, true)
}))

// EdgeHostRemove is the operation edge/host/remove.
var EdgeHostRemove = declare(ops.One(ops.Spec{
	Name: "edge/host/remove", NodeWide: true,
	Doc: "Stop a member's edge from serving an account",
}, func(c *ops.Call, a EdgeChangeArgs) (edge.Account, error) {
	return admin(c).SetHost(c, a.Account, a.Other, false)
}))

// EdgeContactRemove is the operation edge/contact/remove.
var EdgeContactRemove = declare(ops.One(ops.Spec{
	Name: "edge/contact/remove", NodeWide: true,
	Doc: "Withdraw an account's consent to receive from another",
}, func(c *ops.Call, a EdgeChangeArgs) (edge.Account, error) {
	return admin(c).RemoveContact(c, a.Account, a.Other)
}))

// EdgeAccountArgs are the arguments of the operations that need only an account.
type EdgeAccountArgs struct {
	Account string `json:"account,omitempty"`
}

// EdgeAccountRemove is the operation edge/account/remove.
var EdgeAccountRemove = declare(ops.One(ops.Spec{
	Name: "edge/account/remove", NodeWide: true,
	Doc: "End an account for good",
}, func(c *ops.Call, a EdgeAccountArgs) (edge.Account, error) {
	return admin(c).RemoveAccount(c, a.Account)
}))

// EdgeBindArgs are the arguments of EdgeBind.
type EdgeBindArgs struct {
	Account string `json:"account,omitempty"`
	Channel string `json:"channel,omitempty"`
}

// EdgeBind is the operation edge/bind.
var EdgeBind = declare(ops.One(ops.Spec{
	Name: "edge/bind", NodeWide: true,
	Doc: "Join an account's feed to a channel, both ways",
}, func(c *ops.Call, a EdgeBindArgs) (edge.Account, error) {
	return admin(c).Bind(c, a.Account, a.Channel)
}))

// EdgeUnbind is the operation edge/unbind.
var EdgeUnbind = declare(ops.One(ops.Spec{
	Name: "edge/unbind", NodeWide: true,
	Doc: "Part an account's feed from its channel",
}, func(c *ops.Call, a EdgeAccountArgs) (edge.Account, error) {
	return admin(c).Unbind(c, a.Account)
}))
