package accounts

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/fxamacker/cbor/v2"

	"idrelay/node"
	"idrelay/node/internal/names"
)

// Records stay in memory, so one member's are bounded in number and size.
const (
	maxRecords = 100_000
	maxRecord  = 4 << 10
	// shortestPrefix is how much of an ID will do for it.
	shortestPrefix = 4
)

// ledgers holds a *ledger for each weak.Pointer[node.Group], for as long as that group is in use.
// Hubs and admins share them, since an Admin is a plain value with nowhere to keep one.
var ledgers sync.Map

// A ledger is a group's records up to a cursor. It must not refer to the group, which it would keep alive.
type ledger struct {
	refreshing sync.Mutex

	mu     sync.Mutex
	cursor uint64
	index
}

// An index holds records by what they are looked up by.
type index struct {
	files   map[string]*file // by account
	written map[node.MemberID]int
	total   int
	// called lists the accounts that have a name, or an ID that begins so.
	called map[string][]string
	// bound holds the accounts whose feeds have ever been bound.
	bound map[string]bool
}

// A file is one account's records. A change gives it a new edition.
type file struct {
	records map[node.ID]*signed
	edition *byte
}

func newIndex() index {
	return index{files: map[string]*file{}, written: map[node.MemberID]int{}, called: map[string][]string{}, bound: map[string]bool{}}
}

func ledgerOf(g *node.Group) *ledger {
	key := weak.Make(g)
	l, known := ledgers.LoadOrStore(key, &ledger{})
	if !known {
		runtime.AddCleanup(g, func(key weak.Pointer[node.Group]) { ledgers.Delete(key) }, key)
	}
	return l.(*ledger)
}

// refresh brings the ledger to the log's end, by reading what is new there or all records, whichever is less.
func (l *ledger) refresh(g *node.Group) error {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	l.mu.Lock()
	end, cursor, total, loaded := g.Cursor(), l.cursor, l.total, l.files != nil
	l.mu.Unlock()
	if !loaded || end-cursor > uint64(total) {
		return l.reload(g)
	}
	for entry, err := range g.Read(context.Background(), node.Query{After: cursor, Kind: Prefix}) {
		if err != nil {
			return err
		}
		l.apply(entry)
	}
	l.advance(end)
	return nil
}

// reload holds the lock throughout, or it could undo what a follower applied meanwhile.
func (l *ledger) reload(g *node.Group) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	end, fresh := g.Cursor(), newIndex()
	for entry, err := range g.Records(Prefix) {
		if err != nil {
			return err
		}
		if account, r := parse(entry); r != nil {
			fresh.add(account, r)
		}
	}
	l.cursor, l.index = end, fresh
	return nil
}

func (l *ledger) advance(cursor uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cursor = max(l.cursor, cursor)
}

func (l *ledger) apply(entry node.Entry) (account string) {
	account, r := parse(entry)
	if r == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case entry.Cursor < l.cursor: // another reader was here first
	case entry.Retracted:
		l.remove(account, r)
	default:
		l.add(account, r)
	}
	l.cursor = max(l.cursor, entry.Cursor)
	return account
}

func parse(entry node.Entry) (account string, r *signed) {
	if !strings.HasPrefix(entry.Kind, Prefix) || len(entry.Payload) > maxRecord {
		return "", nil
	}
	r = &signed{kind: entry.Kind, author: entry.Author, position: entry.Position, byBridge: entry.ByBridge}
	if cbor.Unmarshal(entry.Payload, &r.record) != nil {
		return "", nil
	}
	if r.kind == kindCreate {
		return idOf(entry.ID), r
	}
	return r.Account, r
}

func (x *index) add(account string, r *signed) {
	f := x.files[account]
	if f != nil && f.records[r.position.ID] != nil || x.written[r.author] >= maxRecords {
		return
	}
	if f == nil {
		f = &file{records: map[node.ID]*signed{}}
		x.files[account] = f
	}
	f.records[r.position.ID], f.edition = r, new(byte)
	x.written[r.author]++
	if x.total++; r.kind == kindBind {
		x.bound[account] = true
	}
	for _, key := range callings(account, r) {
		x.called[key] = append(x.called[key], account)
	}
}

func (x *index) remove(account string, r *signed) {
	f := x.files[account]
	if f == nil || f.records[r.position.ID] == nil {
		return
	}
	delete(f.records, r.position.ID)
	f.edition = new(byte)
	x.written[r.author]--
	x.total--
	for _, key := range callings(account, r) {
		x.called[key] = slices.DeleteFunc(x.called[key], func(id string) bool { return id == account })
	}
}

func callings(account string, r *signed) []string {
	if r.kind != kindCreate {
		return nil
	}
	return []string{names.Key(r.Name), account[:shortestPrefix]}
}
