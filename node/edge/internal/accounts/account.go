package accounts

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"idrelay/node"
)

var (
	// ErrInvalid is returned for a token that was never good for a device, or whose device is revoked.
	ErrInvalid = errors.New("the token is not valid for this device on this edge")
	// ErrExpired is returned for a token that was good.
	ErrExpired = errors.New("the token has expired")
)

// A Device is one of an account's clients.
type Device struct {
	ID, Name  string
	PublicKey ed25519.PublicKey
	// Info is the client info that it was paired with, as protobuf.
	Info    []byte
	Revoked bool

	tokens map[node.ID]int64 // hash → expiry, or 0
}

// An Account is what its records amount to. It is never changed.
type Account struct {
	ID, Name string
	Creator  node.MemberID
	Devices  map[string]*Device
	// Contacts holds the accounts from which this one has agreed to receive.
	Contacts map[string]bool

	group  *node.Group
	grants map[node.MemberID][]node.ID // not taken away
	cuts   map[node.MemberID][]node.Position
}

// A signed is a record and where it came from.
type signed struct {
	record
	kind     string
	author   node.MemberID
	position node.Position
}

// evaluate returns nil if the account's creation is not among the records.
func evaluate(g *node.Group, id string, records map[node.ID]*signed) *Account {
	all := slices.SortedFunc(maps.Values(records), func(a, b *signed) int { return a.position.ID.Compare(b.position.ID) })
	i := slices.IndexFunc(all, func(r *signed) bool { return r.kind == kindCreate })
	if i < 0 {
		return nil
	}
	a := &Account{
		ID: id, Name: all[i].Name, Creator: all[i].author, Devices: map[string]*Device{}, Contacts: map[string]bool{},
		group: g, grants: map[node.MemberID][]node.ID{}, cuts: map[node.MemberID][]node.Position{},
	}
	a.findHosts(all)
	all = slices.DeleteFunc(all, func(r *signed) bool { return !a.Honours(r.author, r.position) })
	for _, r := range all {
		if (r.kind == kindCreate || r.kind == kindDevice) && len(r.PublicKey) == ed25519.PublicKeySize && a.Devices[r.Device] == nil {
			a.Devices[r.Device] = &Device{ID: r.Device, Name: r.DeviceName, PublicKey: r.PublicKey, Info: r.Info, tokens: map[node.ID]int64{}}
		}
	}
	for _, r := range all {
		switch d := a.Devices[r.Device]; {
		case r.kind == kindContact:
			a.Contacts[r.Contact] = true
		case d != nil && r.kind == kindRevoke:
			d.Revoked = true
		case d != nil && r.Token != nil:
			d.tokens[*r.Token] = r.ExpiresMs
		}
	}
	return a
}

func (a *Account) findHosts(all []*signed) {
	taken := map[node.ID]bool{}
	for _, r := range all {
		if r.kind == kindHostRemove && r.author == a.Creator && r.Host != nil {
			a.cuts[*r.Host] = append(a.cuts[*r.Host], r.Cut...)
			for _, grant := range r.Grants {
				taken[grant] = true
			}
		}
	}
	for _, r := range all {
		if r.kind == kindHostAdd && r.author == a.Creator && r.Host != nil && !taken[r.position.ID] {
			a.grants[*r.Host] = append(a.grants[*r.Host], r.position.ID)
		}
	}
}

// HostedBy reports whether a member's edge may serve the account now.
func (a *Account) HostedBy(member node.MemberID) bool {
	return a != nil && (member == a.Creator || len(a.grants[member]) > 0)
}

// EverHostedBy reports whether a member is or was a host.
func (a *Account) EverHostedBy(member node.MemberID) bool {
	return a.HostedBy(member) || len(a.cuts[member]) > 0
}

// Hosts returns the creator, then the other hosts.
func (a *Account) Hosts() []node.MemberID {
	others := slices.SortedFunc(maps.Keys(a.grants), node.MemberID.Compare)
	return append([]node.MemberID{a.Creator}, slices.DeleteFunc(others, func(m node.MemberID) bool { return m == a.Creator })...)
}

// Honours reports whether an event speaks for the account: it is a host's, or within the cut of a former one.
func (a *Account) Honours(author node.MemberID, at node.Position) bool {
	return a != nil && (a.HostedBy(author) || a.group.Within(at, a.cuts[author]))
}

// SortedDevices returns the devices, revoked ones too, by name.
func (a *Account) SortedDevices() []*Device {
	return slices.SortedFunc(maps.Values(a.Devices), func(x, y *Device) int { return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.ID, y.ID)) })
}

// Device returns a device that is not revoked, or nil.
func (a *Account) Device(id string) *Device {
	if a == nil || a.Devices[id] == nil || a.Devices[id].Revoked {
		return nil
	}
	return a.Devices[id]
}

// Authenticate checks a bearer token for a device. The account may be nil.
func (a *Account) Authenticate(token, device string, now time.Time) error {
	d := a.Device(device)
	if d == nil {
		return ErrInvalid
	}
	expires, ok := d.tokens[*hashSecret(device, strings.TrimPrefix(token, a.ID+"."))]
	switch {
	case !ok:
		return ErrInvalid
	case expires != 0 && expires <= now.UnixMilli():
		return ErrExpired
	}
	return nil
}
