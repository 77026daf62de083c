package accounts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"idrelay/node"
)

// Records stay in memory, so one member's are bounded in number and size.
const (
	maxRecords = 100_000
	maxRecord  = 4 << 10
)

// A Directory holds a group's accounts.
type Directory struct {
	group *node.Group

	mu       sync.Mutex
	records  map[string]map[node.ID]*signed // by account
	accounts map[string]*Account            // those evaluated since they last changed
	written  map[node.MemberID]int
}

// Load reads a group's accounts as they are now.
func Load(g *node.Group) (*Directory, error) {
	d := &Directory{group: g, records: map[string]map[node.ID]*signed{}, accounts: map[string]*Account{}, written: map[node.MemberID]int{}}
	for entry, err := range g.Records(Prefix) {
		if err != nil {
			return nil, err
		}
		d.Apply(entry)
	}
	return d, nil
}

// Apply takes an entry of the log, perhaps again, and returns the account that it bears on, if any.
func (d *Directory) Apply(entry node.Entry) (account string) {
	r := &signed{kind: entry.Kind, author: entry.Author, position: entry.Position}
	if !strings.HasPrefix(entry.Kind, Prefix) || len(entry.Payload) > maxRecord || cbor.Unmarshal(entry.Payload, &r.record) != nil {
		return ""
	}
	if account = r.Account; r.kind == kindCreate {
		account = idOf(entry.ID)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch known := d.records[account][entry.ID] != nil; {
	case entry.Retracted && known:
		delete(d.records[account], entry.ID)
		d.written[r.author]--
	case !entry.Retracted && !known && d.written[r.author] < maxRecords:
		if d.records[account] == nil {
			d.records[account] = map[node.ID]*signed{}
		}
		d.records[account][entry.ID] = r
		d.written[r.author]++
	}
	delete(d.accounts, account)
	return account
}

// Account returns an account by its whole ID, or nil.
func (d *Directory) Account(id string) *Account {
	d.mu.Lock()
	defer d.mu.Unlock()
	a, known := d.accounts[id]
	if !known && d.records[id] != nil {
		a = evaluate(d.group, id, d.records[id])
		d.accounts[id] = a
	}
	return a
}

// All returns every account, by name.
func (d *Directory) All() (all []*Account) {
	d.mu.Lock()
	ids := slices.Collect(maps.Keys(d.records))
	d.mu.Unlock()
	for _, id := range ids {
		if a := d.Account(id); a != nil {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b *Account) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return all
}

// Find returns an account by its ID, a unique prefix of that, or its name.
func (d *Directory) Find(who string) (*Account, error) {
	if a := d.Account(who); a != nil {
		return a, nil
	}
	return pick(d.All(), who, "account", "idrelay edge account list", func(a *Account) (string, string) { return a.ID, a.Name })
}

// FindDevice is Find for one of an account's devices.
func (a *Account) FindDevice(who string) (*Device, error) {
	if d := a.Devices[who]; d != nil {
		return d, nil
	}
	return pick(a.SortedDevices(), who, "device", "idrelay edge device list "+a.ID, func(d *Device) (string, string) { return d.ID, d.Name })
}

func pick[T any](all []*T, who, noun, listing string, describe func(*T) (id, name string)) (match *T, err error) {
	var lines []string
	for _, candidate := range all {
		if id, name := describe(candidate); who != "" && (name == who || len(who) >= 4 && strings.HasPrefix(id, who)) {
			match, lines = candidate, append(lines, fmt.Sprintf("\n  %s %q", id, name))
		}
	}
	switch len(lines) {
	case 0:
		return nil, fmt.Errorf("%s %q %w; see `%s`", noun, who, node.ErrNotFound, listing)
	case 1:
		return match, nil
	}
	return nil, fmt.Errorf("%q is ambiguous; use one of these IDs:%s", who, strings.Join(lines, ""))
}
