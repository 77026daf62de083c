package eventstore

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"idrelay/eventstore/internal/journal"
)

// Writes stop before the disk is full. Between the first two levels only membership
// can change, which lets an admin remove whoever filled it. Below the last, the index moves to memory.
const (
	reserveForActs = 40 << 20
	reserveFloor   = 24 << 20
	reserveToOpen  = 10 << 20
)

var errNoFiles = errors.New("too many open files, so nothing can be written for the moment; close some connections, or raise the limit (ulimit -n, LimitNOFILE)")

// spare reports whether the disk has so many bytes free.
func (s *Store) spare(reserve uint64) error {
	free, err := s.options.FreeSpace()
	if err == nil && free < reserve {
		err = fmt.Errorf("%w: %d MiB free in %s, and %d MiB must stay free; make room and try again",
			ErrDiskFull, free>>20, s.dir, reserve>>20)
	}
	return err
}

// room reports whether writing is safe for someone who must leave reserve free.
func (s *Store) room(reserve uint64) error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return s.spare(reserve)
}

// refusal explains why a write failed. If nobody knows what reached the disk, the store takes
// no more: writing on could put a second event at a position that already has one.
func (s *Store) refusal(err error) error {
	switch {
	case errors.Is(err, journal.ErrFailed):
		s.failure.Store(&err)
	case errors.Is(err, syscall.EMFILE):
		return errNoFiles
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w; make room in %s and try again", ErrDiskFull, s.dir)
	}
	return err
}

// Writable returns the error that an ordinary write would meet now, if any.
func (s *Store) Writable() error {
	if spare, err := os.Open(os.DevNull); errors.Is(err, syscall.EMFILE) {
		return errNoFiles
	} else if err == nil {
		_ = spare.Close()
	}
	return s.room(reserveForActs)
}
