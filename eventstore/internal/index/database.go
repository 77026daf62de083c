//go:build !js

package index

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// mergeAt is how many tables may lie in Badger's first level, each of which every lookup must try.
const mergeAt = 6

// A database is one Badger. Its life ends at the first fault.
type database struct {
	dir     string
	options Options
	life    context.Context
	end     context.CancelCauseFunc

	// users is held for reading by each use, so that closing waits for them.
	users  sync.RWMutex
	badger *badger.DB
	closed bool

	// writing keeps a write from following one that failed, which Badger answers by ending the process.
	writing sync.Mutex
	version uint64
	written int
	merging atomic.Bool
	merges  sync.WaitGroup
}

func (x *Index) openDatabase(dir string) (*database, error) {
	db := &database{dir: dir, options: x.options}
	db.life, db.end = context.WithCancelCause(context.Background())
	err := db.guard(func() (err error) {
		// Badger's compactors poll twenty times a second, so there are none, and merge does their work when there is some.
		// With versions of our own, no read waits for a write that is stuck.
		db.badger, err = badger.OpenManaged(defaults(dir).WithInMemory(dir == "").
			WithDetectConflicts(false).WithMemTableSize(4 << 20).WithNumMemtables(2).
			WithValueThreshold(560 << 10).WithValueLogFileSize(8 << 20).
			WithNumCompactors(0).WithNumLevelZeroTables(2).WithNumLevelZeroTablesStall(1 << 10).
			WithBlockCacheSize(0).WithCompression(options.None).WithMetricsEnabled(false).WithLogger(complaints{db}))
		return err
	})
	if err != nil {
		return nil, err
	}
	db.version = db.badger.MaxVersion()
	db.mergeIfDue()
	return db, nil
}

// Badger builds a table in a buffer of twice the base table size. In a 32-bit program its allocator writes over
// that buffer once it is full, so there every table must fit: all levels get one size, and large blocks waste little.
func defaults(dir string) badger.Options {
	o := badger.DefaultOptions(dir)
	if bits.UintSize == 32 {
		o.BaseTableSize, o.TableSizeMultiplier, o.BlockSize = 4<<20, 1, 256<<10
	}
	return o
}

func (db *database) sound() bool { return db != nil && db.life.Err() == nil }

func (db *database) fail(cause error) error {
	if db.sound() {
		db.end(cause)
		db.options.Broke(cause)
	}
	return fmt.Errorf("%w: %w", ErrBroken, context.Cause(db.life))
}

// guard turns a panic, or a fault in mapped memory, into an error.
func (db *database) guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return f()
}

// use gives the database up if f fails.
func (db *database) use(f func() error) error {
	if db == nil {
		return ErrBroken
	}
	db.users.RLock()
	defer db.users.RUnlock()
	if db.closed || !db.sound() {
		return ErrBroken
	}
	if err := db.guard(f); err != nil {
		return db.fail(err)
	}
	return nil
}

// commit returns early if the database is given up meanwhile: Badger tries a failed flush again for ever.
func (db *database) commit(txn *badger.Txn, size int) error {
	if db.dir != "" {
		if err := db.options.Room(0); err != nil {
			return err
		}
	}
	done := make(chan error, 1)
	db.version++
	if err := txn.CommitAt(db.version, func(err error) { done <- err }); err != nil {
		return err
	}
	select {
	case err := <-done:
		if db.written += size; db.written > 1<<20 && err == nil {
			db.written = 0
			db.mergeIfDue()
		}
		return err
	case <-db.life.Done():
		return context.Cause(db.life)
	}
}

func (db *database) mergeIfDue() {
	levels, size := db.badger.Levels(), uint64(0)
	for _, level := range levels {
		size += uint64(level.Size)
	}
	if levels[0].NumTables < mergeAt || db.dir != "" && db.options.Room(size) != nil || db.merging.Swap(true) {
		return
	}
	db.badger.SetDiscardTs(db.version)
	db.merges.Go(func() {
		defer db.merging.Store(false)
		_ = db.use(func() error { return db.badger.Flatten(1) }) // use acts on the error
	})
}

func (db *database) close() error {
	db.writing.Lock() // so that no write begins a merge during the wait
	db.merges.Wait()
	db.writing.Unlock()
	db.users.Lock()
	db.closed = true
	db.users.Unlock()
	if db.dir != "" {
		if err := db.options.Room(0); err != nil {
			if db.guard(db.badger.DropAll) == nil { // closing would otherwise write a table
				_ = db.guard(db.badger.Close)
			}
			return err
		}
	}
	return cmp.Or(db.guard(db.badger.Close), context.Cause(db.life))
}

// complaints hears what Badger's own goroutines tell nobody else.
type complaints struct{ db *database }

func (c complaints) Errorf(format string, args ...any) { _ = c.db.fail(fmt.Errorf(format, args...)) }
func (complaints) Warningf(string, ...any)             {}
func (complaints) Infof(string, ...any)                {}
func (complaints) Debugf(string, ...any)               {}
