package eventstore

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// spareFiles is what a commit may need to open: a log, a table and their directory.
const spareFiles = 3

var errNoFiles = errors.New("too many open files, so nothing can be written for the moment; close some connections, or raise the limit (ulimit -n, LimitNOFILE)")

// outOfFiles goes by the text, since Badger keeps no more of a cause.
func outOfFiles(err error) bool {
	return err != nil && strings.Contains(err.Error(), syscall.EMFILE.Error())
}

// checkSpareFiles keeps a commit from starting when it could not open its files.
func checkSpareFiles() error {
	for range spareFiles {
		f, err := os.Open(os.DevNull)
		if outOfFiles(err) {
			return errNoFiles
		} else if err == nil {
			defer func() { _ = f.Close() }()
		}
	}
	return nil
}

// revive opens Badger again, if it has failed to open a file. It opens them before it writes any
// part of a commit, so nothing is in doubt; but it is then left without a memtable, and unusable.
func (db *database) revive() error {
	if !db.starved.Load() {
		return nil
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed || !db.starved.Load() {
		return nil
	}
	// Closing waits for a table to be written.
	if err := checkSpareFiles(); err != nil {
		return err
	}
	if db.badger != nil {
		_ = db.badger.Close() // what it did not finish, opening replays
		db.badger = nil
	}
	if err := db.open(); outOfFiles(err) {
		return errNoFiles
	} else if err != nil {
		return fmt.Errorf("after it ran out of open files: %w", err)
	}
	db.starved.Store(false)
	return nil
}
