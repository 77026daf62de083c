//go:build !js

package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// An Index hands out tables.
type Index struct {
	options Options

	mu      sync.Mutex
	current *database
	closed  bool
	// closing has a channel for each database that is on its way out, which is closed when it has gone.
	closing []chan struct{}
	// failures counts how often the disk has let the index down in this run.
	failures int
}

// Open opens the files of the last run if they can be trusted, and otherwise deletes them.
func Open(options Options) *Index {
	x := &Index{options: options}
	if options.Dir == "" {
		return x
	}
	dir, err := unseal(options.Dir, options.Version)
	if err == nil {
		x.current, err = x.openDatabase(dir)
	}
	if err != nil {
		if entries, _ := os.ReadDir(options.Dir); len(entries) > 0 {
			options.Broke(err)
		}
		_ = os.RemoveAll(options.Dir) // a fresh database gets a directory of its own
	}
	return x
}

// database returns a sound one. If the disk has no room, or has failed twice, that is in memory until the next start.
func (x *Index) database() (db *database, err error) {
	if x.closed {
		return nil, os.ErrClosed
	}
	if db = x.current; db != nil && db.sound() {
		return db, nil
	}
	if db != nil && !errors.Is(context.Cause(db.life), errCleared) {
		x.failures++
	}
	x.retire()
	if dir := x.options.Dir; dir != "" && x.failures < 2 && x.options.Room(0) == nil && os.MkdirAll(dir, 0o700) == nil {
		if dir, err = os.MkdirTemp(dir, ""); err == nil {
			if x.current, err = x.openDatabase(dir); err == nil {
				return x.current, nil
			}
		}
		x.options.Broke(err)
	}
	x.current, err = x.openDatabase("")
	return x.current, err
}

// retire deletes the current database in the background, since Badger may never finish closing it.
func (x *Index) retire() {
	if db := x.current; db != nil {
		x.current = nil
		x.inBackground(func() {
			if _ = db.close(); db.dir != "" {
				_ = os.RemoveAll(db.dir)
			}
		})
	}
}

func (x *Index) inBackground(finish func()) {
	done := make(chan struct{})
	x.closing = append(x.closing, done)
	go func() {
		defer close(done)
		finish()
	}()
}

var errCleared = errors.New("the index was cleared")

// Clear gives up every table, so that what they held leaves the disk.
func (x *Index) Clear() {
	x.mu.Lock()
	if x.current != nil {
		x.current.end(errCleared)
		x.retire()
	}
	x.mu.Unlock()
	x.awaitRetired()
}

func (x *Index) awaitRetired() {
	x.mu.Lock()
	closing := slices.Clone(x.closing)
	x.mu.Unlock()
	giveUp := time.After(5 * time.Second)
	for _, done := range closing {
		select {
		case <-done:
		case <-giveUp:
			return
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closing = slices.DeleteFunc(x.closing, func(done chan struct{}) bool { return slices.Contains(closing, done) })
}

// Tables are numbered. Table 0 holds their numbers by name, and under the empty name the last one given.
func tableOf(db *database, number []byte) Table { return Table{db, string(number)} }

// Table returns the table of a name as the last run left it. It is not ok if there is none.
func (x *Index) Table(name string) (t Table, ok bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	number, err := tableOf(x.current, make([]byte, 4)).Get([]byte(name))
	return tableOf(x.current, number), number != nil && err == nil
}

// Names returns those of all tables.
func (x *Index) Names() (names []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	_ = tableOf(x.current, make([]byte, 4)).Scan(nil, []byte{0}, func(name, _ []byte) bool {
		names = append(names, string(name))
		return true
	})
	return names
}

// Fresh returns an empty table, in the place of any that had the name. That one must not be used again.
func (x *Index) Fresh(name string) (Table, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	db, err := x.database()
	if err != nil {
		return Table{}, fmt.Errorf("opening the index: %w", err)
	}
	directory := tableOf(db, make([]byte, 4))
	old, err := directory.Get([]byte(name))
	if old != nil {
		err = tableOf(db, old).empty()
	}
	if err != nil {
		return Table{}, err
	}
	last, err := directory.Get(nil)
	if err != nil {
		return Table{}, err
	}
	number := binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(append(last, 0, 0, 0, 0))+1)
	return tableOf(db, number), directory.Write(Change{nil, number}, Change{[]byte(name), number})
}

// Check reads all the index's files, and gives it up if one is damaged. Badger takes a damaged block for an empty one.
func (x *Index) Check() {
	x.mu.Lock()
	db := x.current
	x.mu.Unlock()
	_ = db.use(func() error { return db.badger.VerifyChecksum() }) // use acts on the error
}

// Close leaves the files fit for the next run, if they are.
func (x *Index) Close() {
	x.Check()
	x.mu.Lock()
	if db := x.current; db != nil && db.sound() && db.dir != "" && x.options.Room(0) == nil {
		x.current = nil
		x.inBackground(func() {
			if db.close() == nil {
				_ = seal(x.options.Dir, filepath.Base(db.dir), x.options.Version) // failing that, it is rebuilt
			}
		})
	}
	x.retire()
	x.closed = true
	x.mu.Unlock()
	x.awaitRetired()
}
