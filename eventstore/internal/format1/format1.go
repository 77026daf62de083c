// Package format1 reads the store of the first release, in which Badger held the events.
//
// A key is a group's number (4 bytes), a table's letter, and numbers of 8 bytes. Most values end in a CRC-32C.
package format1

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"idrelay/chain"
)

// The store's directories.
const (
	Database = "badger"
	Payloads = "expiring"
)

const (
	tableGroups    = 'g' // with no group's number before it: group ID → number
	tableLog       = 'L' // last cursor → run
	tableActs      = 'a' // cursor → a second copy of an act
	tableBranches  = 'b' // branch → Branch
	tableMarks     = 'k' // under 0xff: cursor → a checkpoint that is not settled
	tablePositions = 'p' // branch, last seq → a run's last cursor and its IDs
	tableMemos     = 'u'
	tableSlots     = 'x' // a run's last cursor → where its expiring payloads are
)

// ErrUnreadable is returned for damage that leaves the shape of a history unknown.
var ErrUnreadable = errors.New("the old store is too damaged to read; restore the home from a backup, " +
	"or move its store directory aside and get the groups back from a member with [Node.Connect]")

// Exists reports whether a directory holds such a store, or a part of one.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, Database))
	return err == nil
}

// Delete removes it, and the part that Exists looks for last.
func Delete(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, Payloads)); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(dir, Database))
}

// A Group is one group's part of the store.
type Group struct {
	ID       chain.ID
	Branches []Branch
	// Cursor is the end of the log.
	Cursor uint64
	// Todos holds the cursors of the checkpoints whose audit blobs are still to be fetched.
	Todos map[uint64]bool

	dir     string
	txn     *badger.Txn
	prefix  []byte
	indexed []indexedRun
}

// A Branch is an unbroken stretch of one tenure's chain.
type Branch struct {
	_          struct{} `cbor:",toarray"`
	Tenure     chain.ID
	Parent     int
	Start, End uint64
	Tip        chain.ID
	Acts       int
	Touched    uint64
	Cited      bool
}

// EachGroup opens the store, however its node ended, and visits each group.
func EachGroup(dir string, visit func(*Group) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", ErrUnreadable, cause)
		}
	}()
	db, err := open(filepath.Join(dir, Database))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // nothing was written
	return db.View(func(txn *badger.Txn) error {
		return scan(txn, []byte{tableGroups}, func(id, number []byte) error {
			g := &Group{ID: chain.ID(id), Todos: map[uint64]bool{}, dir: dir, txn: txn, prefix: number}
			if err := g.load(); err != nil {
				return err
			}
			return visit(g)
		})
	})
}

func open(dir string) (*badger.DB, error) {
	// A kill between making a log and sizing it leaves one that Badger refuses to open.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if ext := filepath.Ext(entry.Name()); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // failing that, Badger says so
		}
	}
	db, err := badger.Open(badger.DefaultOptions(dir).WithSyncWrites(true).WithDetectConflicts(false).
		WithMemTableSize(4 << 20).WithValueThreshold(140 << 10).WithValueLogFileSize(4 << 20).
		WithNumCompactors(0).WithNumLevelZeroTablesStall(1 << 10).WithBlockSize(512 << 10).
		WithBlockCacheSize(0).WithCompression(options.None).WithMetricsEnabled(false).WithLogger(nil))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrUnreadable, err)
	}
	return db, nil
}

func scan(txn *badger.Txn, prefix []byte, visit func(key, value []byte) error) error {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		value, err := it.Item().ValueCopy([]byte{})
		if err == nil {
			err = visit(it.Item().KeyCopy(nil)[len(prefix):], value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) key(rest ...byte) []byte { return slices.Concat(g.prefix, rest) }

// get decodes a sealed value, and reports whether there is a sound one.
func (g *Group) get(table byte, number uint64, into any) bool {
	item, err := g.txn.Get(binary.BigEndian.AppendUint64(g.key(table), number))
	if err != nil {
		return false
	}
	value, _ := item.ValueCopy(nil)
	value, ok := unseal(value)
	return ok && chain.Decode(value, into) == nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func unseal(value []byte) (_ []byte, ok bool) {
	n := len(value) - crc32.Size
	if n < 0 || crc32.Checksum(value[:n], castagnoli) != binary.BigEndian.Uint32(value[n:]) {
		return nil, false
	}
	return value[:n], true
}

func (g *Group) load() error {
	err := scan(g.txn, g.key(tableBranches), func(_, value []byte) error {
		var b Branch
		if value, ok := unseal(value); !ok || chain.Decode(value, &b) != nil {
			return ErrUnreadable
		}
		g.Branches, g.Cursor = append(g.Branches, b), max(g.Cursor, b.Touched)
		return nil
	})
	if err != nil {
		return err
	}
	return scan(g.txn, g.key(tableMarks, 0xff), func(key, _ []byte) error {
		g.Todos[binary.BigEndian.Uint64(key)] = true
		return nil
	})
}

// A Memo is one of the node's own.
type Memo struct{ Key, Value []byte }

// EachMemos visits the group's memos, some at a time.
func (g *Group) EachMemos(visit func([]Memo) error) error {
	var some []Memo
	size := 0
	err := scan(g.txn, g.key(tableMemos), func(key, value []byte) (err error) {
		if size += len(key) + len(value); size > 256<<10 && len(some) > 0 {
			some, size, err = nil, len(key)+len(value), visit(some)
		}
		some = append(some, Memo{key, value})
		return err
	})
	if err != nil {
		return err
	}
	return visit(some)
}
