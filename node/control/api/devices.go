package api

import (
	"errors"
	"reflect"
	"slices"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// A LinkTicket is the first line of DeviceLink.
type LinkTicket struct {
	Ticket    string `json:"ticket"`
	ExpiresMs int64  `json:"expires_ms"`
	node.BrowserLink
}

// DeviceLinkArgs are the arguments of DeviceLink.
type DeviceLinkArgs struct {
	// Page is the URL of a copy of the browser's page, for the link to lead to in place of a member's.
	Page string `json:"page,omitempty"`
}

// DeviceLink is the operation device/link. The ticket ends with the call.
var DeviceLink = declare(ops.One(ops.Spec{
	Name: "device/link", Console: true, NodeWide: true, Also: []reflect.Type{reflect.TypeFor[LinkTicket]()},
	Doc: "Make a ticket for a further device of this person, and wait until it is used",
}, func(c *ops.Call, a DeviceLinkArgs) (node.Device, error) {
	link, err := c.Node.LinkDevice(c, node.LinkOptions{Page: a.Page})
	if err == nil {
		err = c.Emit(LinkTicket{link.Ticket, link.ExpiresMs, link.BrowserLink})
	}
	if err != nil {
		return node.Device{}, err
	}
	return link.Wait()
}))

// DeviceList is the operation device/list.
var DeviceList = declare(ops.List(ops.Spec{
	Name: "device/list", NodeWide: true,
	Doc: "List this person's devices",
}, func(c *ops.Call, _ None) ([]node.Device, error) {
	devices, err := c.Node.Devices()
	return slices.DeleteFunc(devices, func(d node.Device) bool { return d.Revoked && !d.This }), err
}))

// DeviceHistory is the operation device/history.
var DeviceHistory = declare(ops.List(ops.Spec{
	Name: "device/history", NodeWide: true,
	Doc: "List this person's devices, the revoked ones too",
}, func(c *ops.Call, _ None) ([]node.Device, error) { return c.Node.Devices() }))

// DeviceRevokeArgs are the arguments of DeviceRevoke, as node.RevokeOptions explains them.
type DeviceRevokeArgs struct {
	// Device is its name or ID.
	Device string   `json:"device,omitempty"`
	Words  string   `json:"words,omitempty"`
	Keep   []string `json:"keep,omitempty"`
	Before []string `json:"before,omitempty"`
}

// DeviceRevoke is the operation device/revoke.
var DeviceRevoke = declare(ops.One(ops.Spec{
	Name: "device/revoke", Console: true, NodeWide: true,
	Doc: "End a device in all of this person's groups, or change its cut",
}, func(c *ops.Call, a DeviceRevokeArgs) (node.Device, error) {
	device, err := c.Node.Device(a.Device)
	options := node.RevokeOptions{Words: a.Words, Before: a.Before}
	for _, which := range a.Keep {
		kept, failure := c.Node.Device(which)
		options.Keep, err = append(options.Keep, kept.ID), errors.Join(err, failure)
	}
	if err == nil {
		err = c.Node.RevokeDevice(c, device.ID, options)
	}
	if err != nil {
		return device, err
	}
	// Its name may be gone by now, if the cut has voided how it came.
	device.Revoked = true
	return device, nil
}))

// Words are the result of RecoveryShow, and the arguments of RecoveryConfirm.
type Words struct {
	Words string `json:"words,omitempty"`
}

// RecoveryShow is the operation recovery/show.
var RecoveryShow = declare(ops.One(ops.Spec{
	Name: "recovery/show", Console: true, NodeWide: true,
	Doc: "Give the recovery words, until they are confirmed",
}, func(c *ops.Call, _ None) (Words, error) {
	words, err := c.Node.RecoveryWords()
	return Words{words}, err
}))

// RecoveryConfirm is the operation recovery/confirm.
var RecoveryConfirm = declare(ops.One(ops.Spec{
	Name: "recovery/confirm", Console: true, NodeWide: true,
	Doc: "Check the recovery words, and wipe them from the node",
}, func(c *ops.Call, a Words) (None, error) { return None{}, c.Node.ConfirmRecoveryWords(a.Words) }))

// RecoverArgs are the arguments of Recover, as node.RecoverOptions explains them.
type RecoverArgs struct {
	// Address is the multiaddr of any member that is online.
	Address      string   `json:"address,omitempty"`
	Words        string   `json:"words,omitempty"`
	RevokeOthers bool     `json:"revoke_others,omitempty"`
	Before       []string `json:"before,omitempty"`
	As           []string `json:"as,omitempty"`
}

// A Recovered is a group that Recover has reached.
type Recovered struct {
	ops.GroupInfo
	// Role is empty if the node is not a member there, and Warning then says why.
	Role    node.Role  `json:"role"`
	Devices []Activity `json:"devices"`
	Warning string     `json:"warning,omitempty"`
}

// An Activity is another of the person's devices, and what it did last.
type Activity struct {
	node.Device
	Last []ops.Entry `json:"last"`
	// OtherPerson is set for a device of someone else who has the same words.
	OtherPerson *node.ID `json:"other_person,omitempty"`
}

// Recover is the operation recover.
var Recover = declare(ops.Stream(ops.Spec{
	Name: "recover", Console: true, NodeWide: true,
	Doc: "Become a device of the person who has some recovery words",
}, func(c *ops.Call, a RecoverArgs, emit func(Recovered) error) error {
	all, err := c.Node.Recover(c, a.Address, a.Words, node.RecoverOptions{RevokeOthers: a.RevokeOthers, Before: a.Before, As: a.As, Progress: c.Progress})
	var encoder ops.Encoder
	for _, r := range all {
		result := Recovered{GroupInfo: infoOf(r.Group), Role: r.Group.Status().Role, Devices: []Activity{}, Warning: c.Reword(r.Warning)}
		for _, other := range r.Others {
			activity := Activity{other.Device, []ops.Entry{}, other.OtherPerson}
			for _, e := range other.Last {
				activity.Last = append(activity.Last, encoder.Entry(r.Group, e))
			}
			result.Devices = append(result.Devices, activity)
		}
		if err := emit(result); err != nil {
			return err
		}
	}
	return err
}))

// GroupHandoverArgs are the arguments of GroupHandover.
type GroupHandoverArgs struct {
	Who   string `json:"who,omitempty"`
	Words string `json:"words,omitempty"`
}

// GroupHandover is the operation group/handover.
var GroupHandover = declare(ops.One(ops.Spec{
	Name: "group/handover", Console: true,
	Doc: "Make another person the founder of an encrypted group",
}, func(c *ops.Call, a GroupHandoverArgs) (node.Person, error) {
	member, err := c.Group.Person(a.Who)
	if err == nil {
		err = c.Group.Handover(c, member.ID, a.Words)
	}
	if err != nil {
		return member, err
	}
	return c.Group.Person(member.ID.String())
}))
