package accounts

import (
	"crypto/ed25519"
	"maps"
	"slices"

	"idrelay/node"
)

// An Account is what its records amount to. It is never changed.
type Account struct {
	ID, Name string
	Creator  node.MemberID
	Devices  map[string]*Device
	// Contacts holds the accounts from which this one has agreed to receive.
	Contacts map[string]bool
	// Root is the first device's key, to which clients trace the others' attestations.
	Root    ed25519.PublicKey
	Binding *Binding
	// Removed says that the account has ended. All its devices are then revoked.
	Removed bool

	group  *node.Group
	grants map[node.MemberID][]node.ID // not taken away
	cuts   map[node.MemberID][]node.Position
	// consents holds the records that stand for each contact, and consented the cuts of those that were withdrawn.
	consents  map[string][]node.ID
	consented map[string][]node.Position
	binds     []node.ID
}

// A signed is a record and where it came from.
type signed struct {
	record
	kind     string
	author   node.MemberID
	position node.Position
	byBridge bool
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
		Root: all[i].PublicKey, consents: map[string][]node.ID{}, consented: map[string][]node.Position{},
		group: g, grants: map[node.MemberID][]node.ID{}, cuts: map[node.MemberID][]node.Position{},
	}
	a.findHosts(all)
	all = slices.DeleteFunc(all, func(r *signed) bool { return !a.Honours(r.author, r.position) })
	for _, r := range all {
		if (r.kind == kindCreate || r.kind == kindDevice) && len(r.PublicKey) == ed25519.PublicKeySize && a.Devices[r.Device] == nil {
			a.Devices[r.Device] = &Device{
				ID: r.Device, Name: r.DeviceName, PublicKey: r.PublicKey, Info: r.Info, Attestation: r.Attestation, Sealing: r.Sealing,
				addedBy: r.author, tokens: map[node.ID]*signed{},
			}
		}
		a.Removed = a.Removed || r.kind == kindRemove
	}
	taken := withdrawn(all, func(r *signed) bool { return r.kind == kindUncontact })
	for _, r := range all {
		switch d := a.Devices[r.Device]; {
		case r.kind == kindContact:
			if !taken[r.position.ID] {
				a.Contacts[r.Contact], a.consents[r.Contact] = true, append(a.consents[r.Contact], r.position.ID)
			}
		case r.kind == kindUncontact:
			a.consented[r.Contact] = append(a.consented[r.Contact], r.Cut...)
		case d != nil && r.kind == kindRevoke:
			d.Revoked = true
		case d != nil && r.Token != nil:
			d.tokens[*r.Token] = r
		}
	}
	for _, d := range a.Devices {
		d.Revoked = d.Revoked || a.Removed
	}
	a.findBinding(all)
	return a
}

// withdrawn returns the records that some of these take back.
func withdrawn(all []*signed, withdraws func(*signed) bool) map[node.ID]bool {
	taken := map[node.ID]bool{}
	for _, r := range all {
		if withdraws(r) {
			for _, grant := range r.Grants {
				taken[grant] = true
			}
		}
	}
	return taken
}

// Ended reports whether the account is known to be removed.
func (a *Account) Ended() bool { return a != nil && a.Removed }

// Accepted reports whether a direct message from another account came with this one's consent, which may have been withdrawn since.
func (a *Account) Accepted(sender string, at node.Position) bool {
	return a != nil && (a.Contacts[sender] || a.group.Within(at, a.consented[sender]))
}

func (a *Account) findHosts(all []*signed) {
	removes := func(r *signed) bool { return r.kind == kindHostRemove && r.author == a.Creator && r.Host != nil }
	taken := withdrawn(all, removes)
	for _, r := range all {
		if removes(r) {
			a.cuts[*r.Host] = append(a.cuts[*r.Host], r.Cut...)
		} else if r.kind == kindHostAdd && r.author == a.Creator && r.Host != nil && !taken[r.position.ID] {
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
	if a == nil {
		return nil
	}
	others := slices.SortedFunc(maps.Keys(a.grants), node.MemberID.Compare)
	return append([]node.MemberID{a.Creator}, slices.DeleteFunc(others, func(m node.MemberID) bool { return m == a.Creator })...)
}

// Honours reports whether an event speaks for the account: it is a host's, or within the cut of a former one.
func (a *Account) Honours(author node.MemberID, at node.Position) bool {
	return a != nil && (a.HostedBy(author) || a.group.Within(at, a.cuts[author]))
}
