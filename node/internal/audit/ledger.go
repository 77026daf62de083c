package audit

import (
	"context"
	"maps"
	"slices"
	"sync"

	"idrelay/chain"
)

// Quota is how much of the disk one member's audit blobs may take in a group.
const Quota = 1 << 30

// A Ledger keeps the accounts: whose blobs take how much of the disk, and how many messages still wait for theirs.
// It is safe for concurrent use.
type Ledger struct {
	quota uint64

	mu      sync.Mutex
	used    map[chain.Key]uint64
	backlog Backlog
	// tried is the cursor up to which each blob has been asked for at least once.
	tried    uint64
	advanced chan struct{}
}

// A Backlog counts the messages of the checkpoints up to a cursor whose blobs are not here.
type Backlog struct {
	Cursor uint64
	// Coming are still to be asked for, and Absent are on no member that was asked.
	Coming, Absent uint64
}

// NewLedger returns a ledger with nothing in it.
func NewLedger(quota uint64) *Ledger {
	return &Ledger{quota: quota, used: map[chain.Key]uint64{}, advanced: make(chan struct{})}
}

// Quota returns the ledger's.
func (l *Ledger) Quota() uint64 { return l.quota }

// Charge records that an author's blobs take more.
func (l *Ledger) Charge(author chain.Key, bytes uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[author] += bytes
}

// Refund records that they take less.
func (l *Ledger) Refund(author chain.Key, bytes uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[author] -= min(l.used[author], bytes)
}

// Recount replaces all that was recorded by what was found on the disk.
func (l *Ledger) Recount(used map[chain.Key]uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used = used
}

// Excess returns how much of an author's must go before more fits. It asks for a sixteenth of the
// quota beyond that, so that the search for old blobs is seldom made.
func (l *Ledger) Excess(author chain.Key, more uint64) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if all := l.used[author] + more; all > l.quota {
		return all - l.quota + l.quota/16
	}
	return 0
}

// Crowded returns the authors who are at the quota, or within an eighth of it.
func (l *Ledger) Crowded() []chain.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(l.used), chain.Key.Compare), func(author chain.Key) bool {
		return l.used[author] < l.quota-l.quota/8
	})
}

// Backlog returns the latest that was set.
func (l *Ledger) Backlog() Backlog {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backlog
}

// SetBacklog records how far fetching has come.
func (l *Ledger) SetBacklog(b Backlog) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog = b
}

// Tried records that each blob up to a cursor has been asked for.
func (l *Ledger) Tried(cursor uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tried = cursor
	close(l.advanced)
	l.advanced = make(chan struct{})
}

// Await returns once each blob up to a cursor has been asked for, or ctx ends.
func (l *Ledger) Await(ctx context.Context, cursor uint64) {
	for ctx.Err() == nil {
		l.mu.Lock()
		tried, advanced := l.tried, l.advanced
		l.mu.Unlock()
		if tried >= cursor {
			return
		}
		select {
		case <-advanced:
		case <-ctx.Done():
		}
	}
}
