package edge

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"time"

	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/node/internal/accounts"
)

// ownGroup is the name of the group that a node in none makes for its first account.
const ownGroup = "edge"

// An Admin manages the accounts of one group. Accounts and devices are named by
// ID, a unique prefix of it, or name. No hub need be running.
type Admin struct {
	Node *node.Node
	// Group may be empty, as in [Options].
	Group string
}

// An Account is a Quickring account.
type Account struct {
	ID   string `json:"account_id"`
	Name string `json:"name"`
	// Hosts are the members whose edges may serve it. The first made it.
	Hosts []node.MemberID `json:"hosts"`
	// Contacts are the accounts from which it has agreed to receive.
	Contacts []string `json:"contacts"`
	// Bound says that its feed is bound to a channel. Channel is that one's address, if this node reads it.
	Bound   bool   `json:"bound,omitempty"`
	Channel string `json:"channel,omitempty"`
}

// A Device is one of an account's clients.
type Device struct {
	ID        string `json:"device_id"`
	Name      string `json:"name"`
	PublicKey []byte `json:"pubkey"`
	Revoked   bool   `json:"revoked"`
}

// Credentials are what a device needs to say hello. They are shown once: only a hash of the token is kept.
type Credentials struct {
	Account string `json:"account_id"`
	Device  string `json:"device_id"`
	Token   string `json:"bearer_token"`
	// Seed is the device's private key, if it was made here.
	Seed []byte `json:"device_seed,omitempty"`
}

func describe(a *accounts.Account) Account {
	account := Account{ID: a.ID, Name: a.Name, Hosts: a.Hosts(), Contacts: append([]string{}, slices.Sorted(maps.Keys(a.Contacts))...), Bound: a.Binding != nil}
	if notice, readable := a.Notice(); readable {
		account.Channel = notice.Channel
	}
	return account
}

func describeDevice(d *accounts.Device) Device {
	return Device{ID: d.ID, Name: d.Name, PublicKey: d.PublicKey, Revoked: d.Revoked}
}

// CreateAccount makes an account and its first device, with a new key if none
// is given. A node that is in no group first founds one.
func (a Admin) CreateAccount(ctx context.Context, name string, deviceKey ed25519.PublicKey) (made Credentials, err error) {
	if deviceKey == nil {
		public, private, _ := ed25519.GenerateKey(nil) // crypto/rand cannot fail
		deviceKey, made.Seed = public, private.Seed()
	}
	if err := group.CheckName(name); err != nil {
		return Credentials{}, err
	}
	if len(deviceKey) != ed25519.PublicKeySize {
		return Credentials{}, errors.New("a device's public key is 32 bytes")
	}
	g, err := chooseGroup(a.Node, a.Group)
	if errors.Is(err, node.ErrNotFound) && a.Group == "" {
		if g, err = a.Node.Create(ctx, ownGroup); err != nil {
			g, err = a.Node.Group(ownGroup) // another call may have been quicker
		} else {
			err = g.Notes(choiceNotes).Put(node.Note{Key: standInKey, Value: []byte{1}})
		}
	}
	if err != nil {
		return Credentials{}, err
	}
	first, err := accounts.Create(ctx, g, name, accounts.NewDevice{Name: "first", PublicKey: deviceKey})
	made.Account, made.Device, made.Token = first.Account, first.Device, first.Token
	return made, err
}

func (a Admin) load() (*node.Group, *accounts.Directory, error) {
	g, err := chooseGroup(a.Node, a.Group)
	if err != nil {
		return nil, nil, err
	}
	d, err := accounts.Open(g)
	return g, d, err
}

func (a Admin) find(account string) (*accounts.Account, error) {
	_, d, err := a.load()
	if err != nil {
		return nil, err
	}
	return d.Find(account)
}

// Accounts returns every account in the group, by name.
func (a Admin) Accounts() (all []Account, err error) {
	if a.Group == "" && len(a.Node.Groups()) == 0 {
		return nil, nil
	}
	_, d, err := a.load()
	if err != nil {
		return nil, err
	}
	for _, account := range d.All() {
		all = append(all, describe(account))
	}
	return all, nil
}

// Devices returns an account's devices, revoked ones too.
func (a Admin) Devices(account string) (all []Device, err error) {
	found, err := a.find(account)
	if err != nil {
		return nil, err
	}
	for _, d := range found.SortedDevices() {
		all = append(all, describeDevice(d))
	}
	return all, nil
}

func (a Admin) findDevice(account, device string) (*accounts.Account, *accounts.Device, error) {
	found, err := a.find(account)
	if err != nil {
		return nil, nil, err
	}
	d, err := found.FindDevice(device)
	return found, d, err
}

// Revoke ends all of a device's tokens, and closes its connections on every host.
func (a Admin) Revoke(ctx context.Context, account, device string) (Device, error) {
	found, d, err := a.findDevice(account, device)
	if err != nil {
		return Device{}, err
	}
	revoked := describeDevice(d)
	revoked.Revoked = true
	return revoked, found.Revoke(ctx, a.Node.ID(), d)
}

// IssueToken makes a further token for a device. A zero expires is never.
func (a Admin) IssueToken(ctx context.Context, account, device string, expires time.Time) (Credentials, error) {
	found, d, err := a.findDevice(account, device)
	if err != nil {
		return Credentials{}, err
	}
	token, err := found.IssueToken(ctx, a.Node.ID(), d, expires)
	return Credentials{Account: found.ID, Device: d.ID, Token: token}, err
}

// change makes a change to an account, and returns the account as it then is.
func (a Admin) change(account string, write func(*node.Group, *accounts.Directory, *accounts.Account) error) (Account, error) {
	g, d, err := a.load()
	if err != nil {
		return Account{}, err
	}
	found, err := d.Find(account)
	if err == nil {
		err = write(g, d, found)
	}
	if err == nil {
		d, err = accounts.Open(g)
	}
	if err != nil {
		return Account{}, err
	}
	return describe(cmp.Or(d.Account(found.ID), found)), nil
}

// AcceptContact makes account agree to receive direct messages from other.
func (a Admin) AcceptContact(ctx context.Context, account, other string) (Account, error) {
	return a.change(account, func(_ *node.Group, d *accounts.Directory, found *accounts.Account) error {
		contact, err := d.Find(other)
		if err != nil {
			return err
		}
		return found.Accept(ctx, a.Node.ID(), contact.ID)
	})
}

// RemoveContact withdraws account's consent to receive from other. What other has sent so far stays.
func (a Admin) RemoveContact(ctx context.Context, account, other string) (Account, error) {
	return a.change(account, func(_ *node.Group, d *accounts.Directory, found *accounts.Account) (err error) {
		contact := d.Account(other) // which finds one that has ended
		if contact == nil {
			if contact, err = d.Find(other); err != nil {
				return err
			}
		}
		return found.Withdraw(ctx, a.Node.ID(), contact)
	})
}

// RemoveAccount ends an account for good: its devices are revoked, and its last values deleted. Any of its hosts can.
func (a Admin) RemoveAccount(ctx context.Context, account string) (Account, error) {
	return a.change(account, func(_ *node.Group, _ *accounts.Directory, found *accounts.Account) error {
		return found.Remove(ctx, a.Node.ID())
	})
}

// Bind joins an account's feed to a channel, both ways, and says so in the channel. This node must host the one, and read the other.
func (a Admin) Bind(ctx context.Context, account, channel string) (Account, error) {
	return a.change(account, func(_ *node.Group, _ *accounts.Directory, found *accounts.Account) error {
		return found.Bind(ctx, a.Node.ID(), channel)
	})
}

// Unbind ends what Bind began. The feed's catch-up then has none of the channel's messages.
func (a Admin) Unbind(ctx context.Context, account string) (Account, error) {
	return a.change(account, func(_ *node.Group, _ *accounts.Directory, found *accounts.Account) error {
		return found.Unbind(ctx, a.Node.ID())
	})
}

// SetHost lets a member's edge serve an account, or stops it. Only the node that made the account can.
// A person's name stands for all the devices that they have now.
func (a Admin) SetHost(ctx context.Context, account, who string, hosts bool) (Account, error) {
	return a.change(account, func(g *node.Group, _ *accounts.Directory, found *accounts.Account) error {
		devices, err := g.MembersNamed(who)
		if err != nil {
			var former node.Member
			if hosts || former.ID.UnmarshalText([]byte(who)) != nil { // a former member can be taken away by its ID
				return err
			}
			devices = []node.Member{former}
		}
		due := slices.DeleteFunc(slices.Clone(devices), func(m node.Member) bool { return found.HostedBy(m.ID) == hosts || m.ID == a.Node.ID() })
		if len(due) == 0 {
			due = devices[:1] // for the usual answer
		}
		for _, m := range due {
			if err := found.SetHost(ctx, a.Node.ID(), m.ID, hosts); err != nil {
				return err
			}
		}
		return nil
	})
}
