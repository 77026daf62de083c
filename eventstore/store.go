package eventstore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
)

var (
	// ErrClosed is returned once the store has been closed.
	ErrClosed = errors.New("the node is closed")
	// ErrDiskFull is returned while there is too little room to write safely.
	ErrDiskFull = errors.New("the disk is full")
	// ErrNotMember is returned for a write to a group that the node is not in.
	ErrNotMember = errors.New("this node is not a member of the group")
	// ErrNotFound is returned for an event that is not linked here.
	ErrNotFound = errors.New("no such event")
	// ErrDamaged is returned for stored bytes that have changed since they were written.
	ErrDamaged = errors.New("the store is damaged")
)

// Options adjust a Store. The zero value is valid.
type Options struct {
	// Now is the clock, which stamps own events and expires payloads.
	Now func() time.Time
	// Marks returns the index entries that an event makes or removes. They are
	// committed with it. Keys are stored, so the function may never change.
	Marks func(*chain.Event) []Mark
	// Dropped is told of each event that the store lets go of, and why.
	Dropped func(reason string)
	// FreeSpace replaces the file system's account of the free bytes.
	FreeSpace func() (uint64, error)
}

// A Store holds the logs of all the groups that one node knows.
type Store struct {
	signer   *chain.Signer
	options  Options
	db       *database
	payloads *payloadFiles

	compacting *semaphore.Weighted
	usage      usageCache

	mu   sync.Mutex
	logs map[chain.ID]*Log
	// numbers has every group on the disk, also one whose log failed to open.
	numbers map[chain.ID]uint32
	closed  bool
}

// Open opens the store in dir, making it if need be. The signer is the node's
// own: the store is the only one that may extend its chains.
func Open(dir string, signer *chain.Signer, options Options) (_ *Store, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Marks == nil {
		options.Marks = func(*chain.Event) []Mark { return nil }
	}
	if options.Dropped == nil {
		options.Dropped = func(string) {}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	s := &Store{signer: signer, options: options, logs: map[chain.ID]*Log{}, compacting: semaphore.NewWeighted(1)}
	if s.payloads, err = openPayloadFiles(filepath.Join(dir, "expiring")); err != nil {
		return nil, err
	}
	if s.db, err = openDatabase(dir, options.FreeSpace); err != nil {
		return nil, err
	}
	if err := s.loadLogs(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) loadLogs() error {
	s.numbers = map[chain.ID]uint32{}
	err := s.db.scan([]byte{tableGroups}, nil, func(key, value []byte) (bool, error) {
		s.numbers[chain.ID(key)] = binary.BigEndian.Uint32(value)
		return true, nil
	})
	if err != nil {
		return err
	}
	for id, number := range s.numbers {
		log, err := openLog(s, id, number)
		if err != nil {
			return fmt.Errorf("group %s: %w", id.Short(), err)
		}
		s.logs[id] = log
	}
	return nil
}

// Logs returns the log of every group, in order of ID.
func (s *Store) Logs() []*Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.logs), func(a, b *Log) int { return a.id.Compare(b.id) })
}

// Log returns a group's log, starting an empty one if there is none.
func (s *Store) Log(id chain.ID) (*Log, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if log := s.logs[id]; log != nil {
		return log, nil
	}
	number, known := s.numbers[id]
	for _, taken := range s.numbers {
		if !known {
			number = max(number, taken+1)
		}
	}
	if err := s.db.room(reserveFloor); err != nil {
		return nil, err
	}
	if err := s.db.write([]change{{append([]byte{tableGroups}, id[:]...), binary.BigEndian.AppendUint32(nil, number)}}); err != nil {
		return nil, err
	}
	s.numbers[id] = number
	log, err := openLog(s, id, number)
	if err == nil {
		s.logs[id] = log
	}
	return log, err
}

// Writable returns the error that an ordinary write would meet now, if any.
func (s *Store) Writable() error { return cmp.Or(s.db.room(reserveForActs), checkSpareFiles()) }

// Close commits the writes already queued and releases the store.
func (s *Store) Close() error {
	s.mu.Lock()
	already := s.closed
	s.closed = true
	s.mu.Unlock()
	if already {
		return nil
	}
	for _, log := range s.Logs() {
		log.close()
	}
	return errors.Join(s.payloads.close(), s.db.close())
}
