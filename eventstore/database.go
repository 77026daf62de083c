package eventstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/shirou/gopsutil/v4/disk"
)

// Badger writes through memory maps, where a full disk kills the process, so
// writes stop early. Between the two levels only membership can change, which
// lets an admin remove whoever filled the disk.
const (
	reserveForActs = 40 << 20
	reserveFloor   = 24 << 20
	reserveToOpen  = 10 << 20
)

// A database is Badger, made safe against a full disk, a failed sync, a lack
// of open files and use after closing.
type database struct {
	dir       string
	freeSpace func() (uint64, error)
	failure   atomic.Pointer[error]
	// commit is a field so that tests can make a sync fail.
	commit func(*badger.Txn) error

	// committing keeps each commit apart. Badger would give one's error to all that it took with it, even those that it wrote.
	committing sync.Mutex
	// starved is set while Badger must be opened again, for having run out of files.
	starved atomic.Bool

	mu     sync.RWMutex
	badger *badger.DB // nil once closed, or while it cannot be opened again
	closed bool
}

// A change sets a key, or deletes it if the value is nil.
type change struct {
	key, value []byte
}

func openDatabase(dir string, freeSpace func() (uint64, error)) (*database, error) {
	db := &database{dir: dir, freeSpace: freeSpace, commit: (*badger.Txn).Commit}
	if freeSpace == nil {
		db.freeSpace = func() (uint64, error) { return freeSpaceOf(dir) }
	}
	if err := db.room(reserveToOpen); err != nil {
		return nil, err
	}
	if err := db.open(); err != nil {
		return nil, err
	}
	return db, nil
}

func (db *database) open() error {
	dir := filepath.Join(db.dir, "badger")
	if err := removeEmptyLogs(dir); err != nil {
		return err
	}
	// Runs stay below the value threshold, in the tree: a commit then writes to one
	// file, and a flipped bit cannot make Badger truncate a value log.
	// A block holds many runs, since Badger copies one that outgrows its buffer, twice.
	opened, err := badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).WithDetectConflicts(false).
		WithMemTableSize(4 << 20).WithNumMemtables(2).
		WithValueThreshold(140 << 10).WithValueLogFileSize(4 << 20).
		WithNumLevelZeroTables(3).WithNumLevelZeroTablesStall(12).WithNumCompactors(2).WithBaseLevelSize(128 << 20).
		WithBaseTableSize(4 << 20).WithBlockSize(512 << 10).WithBlockCacheSize(0).WithCompression(options.None).
		WithMetricsEnabled(false).WithLogger(nil))
	if err != nil {
		return fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	db.badger = opened
	return nil
}

// removeEmptyLogs clears what a kill leaves between creating a file and sizing
// it, which Badger refuses to open.
func removeEmptyLogs(dir string) error {
	entries, _ := os.ReadDir(dir) // a new store has no directory yet
	for _, entry := range entries {
		info, err := entry.Info()
		if ext := filepath.Ext(entry.Name()); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			err = os.Remove(filepath.Join(dir, entry.Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func freeSpaceOf(dir string) (uint64, error) {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0, err
	}
	return usage.Free, nil
}

// room reports whether writing is safe for someone who must leave reserve free.
func (db *database) room(reserve uint64) error {
	if failure := db.failure.Load(); failure != nil {
		return *failure
	}
	free, err := db.freeSpace()
	if err == nil && free < reserve {
		err = fmt.Errorf("%w: %d MiB free in %s, and %d MiB must stay free; make room and try again",
			ErrDiskFull, free>>20, db.dir, reserve>>20)
	}
	return err
}

// use calls f with Badger open and usable.
func (db *database) use(f func() error) error {
	if err := db.revive(); err != nil {
		return err
	}
	db.mu.RLock()
	defer db.mu.RUnlock()
	switch {
	case db.closed:
		return ErrClosed
	case db.starved.Load():
		return errNoFiles
	}
	return f()
}

// write commits changes atomically and syncs them.
func (db *database) write(changes []change) error {
	return db.use(func() error { return db.writeOpen(changes) })
}

func (db *database) writeOpen(changes []change) error {
	db.committing.Lock()
	defer db.committing.Unlock()
	if failure := db.failure.Load(); failure != nil {
		return *failure
	}
	if db.starved.Load() || checkSpareFiles() != nil {
		return errNoFiles
	}
	txn := db.badger.NewTransaction(true)
	defer txn.Discard()
	for _, c := range changes {
		var err error
		if c.value == nil {
			err = txn.Delete(c.key)
		} else {
			err = txn.Set(c.key, c.value)
		}
		if err != nil {
			return err
		}
	}
	if err := db.commit(txn); outOfFiles(err) {
		db.starved.Store(true)
		return errNoFiles
	} else if err != nil {
		// Nobody knows now what reached the disk. Writing on could put a second
		// event at a position that already has one.
		err = fmt.Errorf("a write to the disk failed, so the node writes no more; check the disk and restart it: %w", err)
		db.failure.Store(&err)
		return err
	}
	return nil
}

func (db *database) view(read func(*badger.Txn) error) error {
	return db.use(func() error { return db.badger.View(read) })
}

// get returns a key's value, or nil.
func (db *database) get(key []byte) (value []byte, err error) {
	err = db.view(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err == nil {
			value, err = item.ValueCopy([]byte{})
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		err = nil
	}
	return value, err
}

// scan visits the keys under prefix, in order, from prefix+from. Keys come
// without the prefix. visit may neither keep its arguments nor use the database.
func (db *database) scan(prefix, from []byte, visit func(key, value []byte) (more bool, err error)) error {
	return db.iterate(badger.IteratorOptions{Prefix: prefix}, from, visit)
}

// scanBack is scan in the other direction.
func (db *database) scanBack(prefix, from []byte, visit func(key, value []byte) (more bool, err error)) error {
	return db.iterate(badger.IteratorOptions{Prefix: prefix, Reverse: true}, from, visit)
}

func (db *database) iterate(opts badger.IteratorOptions, from []byte, visit func(key, value []byte) (bool, error)) error {
	return db.view(func(txn *badger.Txn) (err error) {
		it := txn.NewIterator(opts)
		defer it.Close()
		more := true
		for it.Seek(slices.Concat(opts.Prefix, from)); it.Valid(); it.Next() {
			err = it.Item().Value(func(value []byte) (err error) {
				more, err = visit(it.Item().Key()[len(opts.Prefix):], value)
				return err
			})
			if err != nil || !more {
				break
			}
		}
		return err
	})
}

func (db *database) close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	open := db.badger
	db.badger, db.closed = nil, true
	if free, err := db.freeSpace(); open == nil || err == nil && free < reserveToOpen || checkSpareFiles() != nil {
		// Closing writes a table. All is in Badger's log, which the next open replays.
		return nil
	}
	return open.Close()
}
