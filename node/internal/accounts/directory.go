package accounts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"idrelay/node"
	"idrelay/node/internal/names"
)

// A Directory holds a group's accounts.
type Directory struct {
	group  *node.Group
	ledger *ledger
	// evaluated is guarded by the ledger's lock.
	evaluated map[string]evaluation
}

type evaluation struct {
	account *Account
	edition *byte
}

// Open returns a group's accounts as they are now. Only the first call for a group reads them all.
func Open(g *node.Group) (*Directory, error) {
	d := &Directory{group: g, ledger: ledgerOf(g), evaluated: map[string]evaluation{}}
	return d, d.ledger.refresh(g)
}

// Apply takes the log's entries in order, from any cursor that was there at
// Open. It returns the account that the entry bears on, if any.
func (d *Directory) Apply(entry node.Entry) (account string) { return d.ledger.apply(entry) }

// Advance notes that all entries up to a cursor have been applied, which spares the next Open reading them.
func (d *Directory) Advance(cursor uint64) { d.ledger.advance(cursor) }

// Empty reports whether the group has no record of any account.
func (d *Directory) Empty() bool {
	d.ledger.mu.Lock()
	defer d.ledger.mu.Unlock()
	return d.ledger.total == 0
}

// WrittenBy reports whether any record is a member's.
func (d *Directory) WrittenBy(member node.MemberID) bool {
	d.ledger.mu.Lock()
	defer d.ledger.mu.Unlock()
	return d.ledger.written[member] > 0
}

// Account returns an account by its whole ID, or nil.
func (d *Directory) Account(id string) *Account {
	d.ledger.mu.Lock()
	defer d.ledger.mu.Unlock()
	f := d.ledger.files[id]
	if f == nil {
		return nil
	}
	e := d.evaluated[id]
	if e.edition != f.edition {
		e = evaluation{evaluate(d.group, id, f.records), f.edition}
		d.evaluated[id] = e
	}
	return e.account
}

// Bound returns the accounts whose feeds are bound to a channel.
func (d *Directory) Bound() []*Account {
	d.ledger.mu.Lock()
	ids := slices.Collect(maps.Keys(d.ledger.bound))
	d.ledger.mu.Unlock()
	return slices.DeleteFunc(d.sorted(ids), func(a *Account) bool { return a.Binding == nil })
}

// All returns every account that has not ended, by name.
func (d *Directory) All() []*Account {
	d.ledger.mu.Lock()
	ids := slices.Collect(maps.Keys(d.ledger.files))
	d.ledger.mu.Unlock()
	return d.sorted(ids)
}

func (d *Directory) sorted(ids []string) (all []*Account) {
	for _, id := range ids {
		if a := d.Account(id); a != nil && !a.Removed {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b *Account) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(all, func(a, b *Account) bool { return a.ID == b.ID })
}

// Find returns an account by its ID, a unique prefix of that, or its name.
func (d *Directory) Find(who string) (*Account, error) {
	key := names.Key(who)
	if a := d.Account(key); a != nil && !a.Removed {
		return a, nil
	}
	d.ledger.mu.Lock()
	ids := slices.Concat(d.ledger.called[key], d.ledger.called[strings.ToLower(key[:min(len(key), shortestPrefix)])])
	d.ledger.mu.Unlock()
	return pick(d.sorted(ids), who, "account", "[Admin.Accounts]", func(a *Account) (string, string) { return a.ID, a.Name })
}

// FindDevice is Find for one of an account's devices.
func (a *Account) FindDevice(who string) (*Device, error) {
	if d := a.Devices[who]; d != nil {
		return d, nil
	}
	return pick(a.SortedDevices(), who, "device", fmt.Sprintf("[Admin.Devices for %s]", a.ID), func(d *Device) (string, string) { return d.ID, d.Name })
}

// pick prefers what was typed to its other forms, so that two names which look the same can both be reached.
func pick[T any](all []*T, who, noun, listing string, describe func(*T) (id, name string)) (match *T, err error) {
	begins := func(id, prefix string) bool { return len(prefix) >= shortestPrefix && strings.HasPrefix(id, prefix) }
	key := names.Key(who)
	for _, matches := range []func(id, name string) bool{
		func(id, name string) bool { return name == who || begins(id, who) },
		func(id, name string) bool { return names.Key(name) == key || begins(id, strings.ToLower(key)) },
	} {
		var lines []string
		for _, candidate := range all {
			if id, name := describe(candidate); key != "" && matches(id, name) {
				match, lines = candidate, append(lines, fmt.Sprintf("\n  %s %q", id, name))
			}
		}
		if len(lines) == 1 {
			return match, nil
		} else if len(lines) > 1 {
			return nil, fmt.Errorf("%q is ambiguous; use one of these IDs:%s", who, strings.Join(lines, ""))
		}
	}
	return nil, fmt.Errorf("%s %q %w; see %s", noun, who, node.ErrNotFound, listing)
}
