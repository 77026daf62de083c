package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/relay"
)

// A Device is one of the nodes through which this node's owner is in encrypted groups.
type Device struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name"`
	// Parent is the device that can revoke it with no words: the one that linked or kept it. It is nil for a first or a recovered device.
	Parent *MemberID `json:"parent"`
	// This marks the node itself.
	This    bool `json:"this"`
	Revoked bool `json:"revoked,omitempty"`
}

func (n *Node) deviceOf(d *people.Device) Device {
	device := Device{ID: d.Key, Name: d.Name, This: d.Key == n.ID(), Revoked: d.Revoked()}
	if parent := d.Parent(); parent != nil {
		device.Parent = new(parent.Key)
	}
	return device
}

// self returns the device that the node is, or was last, in an encrypted group. It is nil for a bridge, which is nobody's.
func (g *Group) self(state *group.State) (self *people.Device) {
	if state.People() == nil {
		return nil
	}
	for _, t := range state.TenuresOf(g.node.ID()) {
		d := state.People().Device(t.ID)
		if d != nil && d.Enrolled() && d.Person.Role != people.Bridge && (self == nil || d.Current() || self.Revoked() && !d.Revoked()) {
			self = d
		}
	}
	return self
}

// personalGroups returns those in which the node is, or was, a device of a person who has not been removed. A thief may have made them leave.
func (n *Node) personalGroups() []*Group {
	groups := slices.DeleteFunc(n.allGroups(), func(g *Group) bool {
		self := g.self(g.state())
		return self == nil || self.Person.Removed()
	})
	slices.SortFunc(groups, byName)
	return groups
}

var errNoPerson = notFound("only the people of an encrypted group have devices, and this node reads in none; see [Node.Groups]")

// Devices returns the devices of this node's owner, in all of their encrypted groups: this one first, and
// the revoked ones last. A device counts as revoked once no group is left in which it is current.
func (n *Node) Devices() ([]Device, error) {
	groups := n.personalGroups()
	if len(groups) == 0 {
		return nil, errNoPerson
	}
	byID := map[MemberID]Device{}
	for _, g := range groups {
		person := g.self(g.state()).Person
		if person.Left() && slices.ContainsFunc(groups, (*Group).IsMember) {
			continue
		}
		for _, d := range person.Devices() {
			device := n.deviceOf(d)
			device.Revoked = device.Revoked || device.This && g.mesh.Ended() == group.ReasonRevoked
			if known, ok := byID[d.Key]; d.Enrolled() && (!ok || known.Revoked && !device.Revoked) {
				byID[d.Key] = device
			}
		}
	}
	var devices []Device
	for _, d := range byID {
		devices = append(devices, d)
	}
	rank := func(d Device) int { return slices.Index([]bool{d.This, !d.Revoked, true}, true) }
	slices.SortFunc(devices, func(a, b Device) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name), a.ID.Compare(b.ID))
	})
	return devices, nil
}

// Device finds one of Devices by its ID, a unique prefix of that, or its name. A current one goes before a revoked one.
func (n *Node) Device(which string) (Device, error) {
	devices, err := n.Devices()
	if err != nil {
		return Device{}, err
	}
	for _, revoked := range []bool{false, true} {
		var named []Member
		for _, d := range devices {
			if d.Revoked == revoked {
				named = append(named, Member{ID: d.ID, Name: d.Name})
			}
		}
		found, err := findMember(named, nil, which)
		if err == nil {
			return devices[slices.IndexFunc(devices, func(d Device) bool { return d.ID == found.ID })], nil
		} else if !errors.Is(err, ErrNotFound) {
			return Device{}, err
		}
	}
	return Device{}, noSuchDevice(which)
}

func noSuchDevice(which string) error {
	return notFound("%q is none of this person's devices; see [Node.Devices]", which)
}

// A DeviceLink is a ticket that makes one other node a device of this node's owner. That node gives it to Join.
type DeviceLink struct {
	Ticket    string `json:"ticket"`
	ExpiresMs int64  `json:"expires_ms"`
	BrowserLink

	node    *Node
	linking *relay.Linking
	release context.CancelFunc
}

// LinkOptions are those of LinkDevice.
type LinkOptions struct {
	// Page is as in InviteOptions.
	Page string
}

// LinkDevice makes a ticket that brings another node into every encrypted group in which this one reads, as the
// same person, with the whole history. It needs no admin. The ticket is good once, for 10 minutes or until ctx
// ends, and only while this node runs: it is stored nowhere. The two nodes need only both reach some member.
func (n *Node) LinkDevice(ctx context.Context, options LinkOptions) (*DeviceLink, error) {
	page, err := checkPage(options.Page)
	if err != nil {
		return nil, err
	}
	kept, err := n.home.Recovery()
	if err != nil {
		return nil, err
	}
	terms, refusal := relay.LinkTerms{Enrol: n.enrol}, errNoPerson
	for _, g := range n.Groups() {
		if !g.Encrypted() {
			continue
		}
		self := g.state().Device(n.ID())
		if err := g.allowed(group.Read); err != nil || self == nil {
			refusal = fmt.Errorf("only a reader can link a device, and in %q: %w", g.Name(), cmp.Or(err, ErrNotMember))
			continue
		}
		if kept == nil || kept.Key != self.Person.RecoveryKey {
			return nil, fmt.Errorf("this home has lost what it kept of the recovery words for %q; give them to [Node.Recover] here, and link again", g.Name())
		}
		if _, err := people.Enrol(self, ID{}); err != nil {
			return nil, fmt.Errorf("group %q: %w", g.Name(), err)
		}
		terms.Recovery, terms.Groups = kept.Public(), append(terms.Groups, g.mesh)
	}
	if len(terms.Groups) == 0 {
		return nil, refusal
	}
	ctx, release := n.bound(ctx)
	linking, err := n.host.OfferLink(ctx, terms)
	if err != nil {
		release()
		return nil, err
	}
	return &DeviceLink{linking.Ticket, linking.Expires.UnixMilli(), n.browserLink(linking.Ticket, page), n, linking, release}, nil
}

// Wait returns the new device once it has been linked and given the keys, or why the ticket has ended unused.
func (l *DeviceLink) Wait() (Device, error) {
	defer l.release()
	id, err := l.linking.Wait()
	if err != nil {
		return Device{}, err
	}
	return l.node.Device(id.String())
}

func (n *Node) enrol(ctx context.Context, mesh *relay.Group, join ID) error {
	g, err := n.adopted(mesh)
	if err != nil {
		return err
	}
	// Two links at once could each find room for a sixteenth.
	if err := n.founding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer n.founding.Release(1)
	_, err = g.compose(ctx, group.Read, func(v *eventstore.View) (chain.Draft, error) {
		if self := v.State().Device(n.ID()); self != nil {
			return people.Enrol(self, join)
		}
		return chain.Draft{}, ErrNotMember
	})
	if err != nil {
		return err
	}
	return g.steward.Share(ctx)
}

// Linked reports whether this node is in the group as a device that another of its person's has linked, and not by an invite or the words.
func (g *Group) Linked() bool {
	self := g.state().Device(g.node.ID())
	return self != nil && self.Parent() != nil
}
