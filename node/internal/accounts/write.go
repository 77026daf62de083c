package accounts

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/node"
)

// maxDevices keeps an account's presence digest within one envelope.
const maxDevices = 512

// Credentials are what a device needs to say hello.
type Credentials struct {
	Account, Device, Token string
}

// A NewDevice describes a device to add.
type NewDevice struct {
	// ID is made if it is empty.
	ID, Name    string
	PublicKey   ed25519.PublicKey
	Info        []byte
	Attestation *Attestation
	Sealing     *Sealing
}

func write(ctx context.Context, g *node.Group, kind string, r record) (node.ID, error) {
	payload := chain.Encode(r)
	if len(payload) > maxRecord {
		return node.ID{}, fmt.Errorf("%w: an account's record holds at most %d bytes", node.ErrTooLarge, maxRecord)
	}
	receipt, err := g.Publish(ctx, node.Message{Channel: Channel, Kind: kind, Payload: payload})
	return receipt.ID, err
}

func (d NewDevice) record() (r record, secret string, err error) {
	if len(d.PublicKey) != ed25519.PublicKeySize {
		return r, "", errors.New("a device's public key is 32 bytes")
	}
	r, secret = record{
		Device: cmp.Or(d.ID, uuid.NewString()), DeviceName: d.Name, PublicKey: d.PublicKey, Info: d.Info, Attestation: d.Attestation, Sealing: d.Sealing,
	}, newSecret()
	r.Token = hashSecret(r.Device, secret)
	return r, secret, nil
}

// Create makes an account and its first device.
func Create(ctx context.Context, g *node.Group, name string, first NewDevice) (Credentials, error) {
	r, secret, err := first.record()
	if r.Name = name; err == nil {
		err = group.CheckName(name)
	}
	if err != nil {
		return Credentials{}, err
	}
	event, err := write(ctx, g, kindCreate, r)
	return Credentials{idOf(event), r.Device, bearer(idOf(event), secret)}, err
}

func (a *Account) notHost() error {
	return fmt.Errorf("%w: this node is not a host of account %q; run this on one, or [Admin.SetHost] on %s", node.ErrNotAllowed, a.Name, a.Creator)
}

// asHost writes a record that only a host may.
func (a *Account) asHost(ctx context.Context, self node.MemberID, kind string, r record) error {
	if !a.HostedBy(self) {
		return a.notHost()
	}
	r.Account = a.ID
	_, err := write(ctx, a.group, kind, r)
	return err
}

// AddDevice adds a device with its first token.
func (a *Account) AddDevice(ctx context.Context, self node.MemberID, d NewDevice) (Credentials, error) {
	active := 0
	for _, known := range a.Devices {
		if !known.Revoked {
			active++
		}
	}
	if active >= maxDevices {
		return Credentials{}, fmt.Errorf("an account has at most %d devices; revoke one", maxDevices)
	}
	r, secret, err := d.record()
	if err == nil {
		err = a.asHost(ctx, self, kindDevice, r)
	}
	return Credentials{a.ID, r.Device, bearer(a.ID, secret)}, err
}

// IssueToken makes a further token for a device. A zero expires is never.
func (a *Account) IssueToken(ctx context.Context, self node.MemberID, d *Device, expires time.Time) (string, error) {
	if d.Revoked {
		return "", errors.New("the device is revoked; pair it again")
	}
	secret := newSecret()
	r := record{Device: d.ID, Token: hashSecret(d.ID, secret)}
	if !expires.IsZero() {
		r.ExpiresMs = expires.UnixMilli()
	}
	return bearer(a.ID, secret), a.asHost(ctx, self, kindToken, r)
}

// Revoke ends all of a device's tokens, for good.
func (a *Account) Revoke(ctx context.Context, self node.MemberID, d *Device) error {
	return a.asHost(ctx, self, kindRevoke, record{Device: d.ID})
}

// Accept agrees to receive from another account.
func (a *Account) Accept(ctx context.Context, self node.MemberID, other string) error {
	if other == a.ID {
		return errors.New("an account cannot be its own contact")
	}
	return a.asHost(ctx, self, kindContact, record{Contact: other})
}

// Withdraw takes back the consent to receive from another account. What that one's hosts have written so far still counts.
func (a *Account) Withdraw(ctx context.Context, self node.MemberID, other *Account) error {
	if !a.Contacts[other.ID] {
		return fmt.Errorf("%q is not a contact of %q; see [Admin.Accounts]", other.Name, a.Name)
	}
	var cut []node.Position
	for _, host := range other.Hosts() {
		cut = append(cut, a.group.Cut(host)...)
	}
	for consents := range slices.Chunk(a.consents[other.ID], grantsPerRecord) {
		if err := a.asHost(ctx, self, kindUncontact, record{Contact: other.ID, Grants: consents, Cut: cut[:min(len(cut), cutsPerRecord)]}); err != nil {
			return err
		}
	}
	return nil
}

// Remove ends the account for good. It also revokes each device, which is all that a host of the first release understands.
func (a *Account) Remove(ctx context.Context, self node.MemberID) error {
	notice, bound := a.Notice()
	if err := a.asHost(ctx, self, kindRemove, record{}); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the account can no longer be named, to try again
	for _, d := range a.SortedDevices() {
		if !d.Revoked {
			if err := a.Revoke(ctx, self, d); err != nil {
				return err
			}
		}
	}
	if bound {
		a.announceEnd(ctx, notice)
	}
	return nil
}

// SetHost names a member as a host, or takes that away with a cut.
func (a *Account) SetHost(ctx context.Context, self, member node.MemberID, hosts bool) error {
	switch {
	case self != a.Creator:
		return fmt.Errorf("%w: only the member that made account %q names its hosts; run this on %s", node.ErrNotAllowed, a.Name, a.Creator)
	case hosts && a.HostedBy(member):
		return nil
	case hosts:
		return a.asHost(ctx, self, kindHostAdd, record{Host: &member})
	case member == a.Creator:
		return errors.New("the member that made an account is always its host")
	case !a.HostedBy(member):
		return errors.New("that member is not a host of the account; see [Admin.Accounts]")
	}
	return a.asHost(ctx, self, kindHostRemove, record{Host: &member, Grants: a.grants[member], Cut: a.group.Cut(member)})
}
