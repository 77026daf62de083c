package eventstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

var (
	// ErrClosed is returned once the store has been closed.
	ErrClosed = errors.New("the node is closed")
	// ErrDiskFull is returned while there is too little room to write safely.
	ErrDiskFull = errors.New("the disk is full")
	// ErrNotMember is returned for a write to a group that the node is not in.
	ErrNotMember = link.ErrNotMember
	// ErrBridge is returned for a message in an encrypted group that the node only carries.
	ErrBridge = link.ErrBridge
	// ErrWaiting is returned for a message in an encrypted group that the node does not read yet.
	ErrWaiting = link.ErrWaiting
	// ErrNotFound is returned for an event that is not linked here.
	ErrNotFound = link.ErrNotLinked
	// ErrDamaged is returned for stored bytes that have changed since they were written.
	ErrDamaged = link.ErrDamaged
	// ErrHeld is returned for a write while Damage.Held.
	ErrHeld = errors.New("this node may have lost its own latest events, so it writes nothing until it has synced with a member")
)

// Options adjust a Store. The zero value is valid.
type Options struct {
	// Now is the clock, which stamps own events and expires payloads.
	Now func() time.Time
	// Marks returns the index entries that an event makes or removes.
	Marks func(*chain.Event) []Mark
	// PartIDs returns the IDs of an event's first so many parts.
	PartIDs func(e *chain.Event, parts uint64) []chain.ID
	// ChannelKey returns what the spellings of one channel have in common.
	ChannelKey func(channel string) string
	// IndexVersion must change with any of those three. The index is then made again.
	IndexVersion string
	// Logger hears of long work, and of damage.
	Logger *slog.Logger
	// Dropped is told of each event that the store lets go of, and why.
	Dropped func(reason string)
	// Erased is called when an erasure has left a body for Compact to delete at once. It must not wait.
	Erased func()
	// FreeSpace replaces the file system's account of the free bytes.
	FreeSpace func() (uint64, error)

	// disk replaces the file system for the journals. The index is then in memory.
	disk journal.FS
}

func (o Options) filled(dir string) Options {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Marks == nil {
		o.Marks = func(*chain.Event) []Mark { return nil }
	}
	if o.PartIDs == nil {
		o.PartIDs = func(*chain.Event, uint64) []chain.ID { return nil }
	}
	if o.ChannelKey == nil {
		o.ChannelKey = func(channel string) string { return channel }
	}
	if o.Dropped == nil {
		o.Dropped = func(string) {}
	}
	if o.FreeSpace == nil {
		o.FreeSpace = func() (uint64, error) { return freeSpaceOf(dir) }
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}

// The store's directory holds these.
const (
	groupsDir = "groups"
	indexDir  = "index"
	blobsDir  = "blobs"
	// forgottenEnding is that of a group's directory while it is being deleted.
	forgottenEnding = ".forgotten"
)

// A Store holds the logs of all the groups that one node knows.
type Store struct {
	dir, groups string
	signer      *chain.Signer
	options     Options
	disk        journal.FS
	index       *index.Index
	pages       *lru.Cache[pageKey, []*item]
	runs        *runCache
	secrets     *lru.Cache[secretName, *heldKey]
	tagKey      seal.Secret
	wrapKey     func() *seal.WrapKey
	failure     atomic.Pointer[error]

	compacting *semaphore.Weighted
	usage      usageCache

	// opening is held to add a log or take one away, and mu only to look.
	opening sync.Mutex
	closed  bool
	mu      sync.Mutex
	logs    map[chain.ID]*Log
}

// Open opens the store in dir, making it if need be. The signer is the node's
// own: the store is the only one that may extend its chains.
func Open(dir string, signer *chain.Signer, options Options) (*Store, error) {
	options = options.filled(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := upgrade(dir, signer, options); err != nil {
		return nil, err
	}
	return openIn(dir, groupsDir, signer, options)
}

func openIn(dir, groups string, signer *chain.Signer, options Options) (*Store, error) {
	s := &Store{
		dir: dir, groups: filepath.Join(dir, groups), signer: signer, options: options, disk: cmp.Or(options.disk, journal.Disk),
		runs: newRunCache(), logs: map[chain.ID]*Log{}, compacting: semaphore.NewWeighted(1),
	}
	s.secrets, _ = lru.New[secretName, *heldKey](1024)
	s.tagKey, s.wrapKey = seal.Secret(signer.Seed()).Derive(domainTag), sync.OnceValue(func() *seal.WrapKey { return seal.DeviceKey(signer) })
	s.pages, _ = lru.New[pageKey, []*item](32)
	if err := cmp.Or(s.room(reserveToOpen), s.makeDir(s.groups)); err != nil {
		return nil, err
	}
	indexing := index.Options{
		Version: indexVersion + "." + options.IndexVersion + "." + chain.ID(signer.Key()).Short(), // channels are indexed under the key
		Room:    func(bytes uint64) error { return s.spare(reserveToOpen + bytes) },
		Broke: func(cause error) {
			options.Logger.Warn("the index will be made again from the journal", "cause", cause)
		},
	}
	if options.disk == nil {
		indexing.Dir = filepath.Join(dir, indexDir)
	}
	s.index = index.Open(indexing)
	if err := s.loadLogs(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// makeDir syncs the parent even if the directory is there, since a crash may have come between the two.
func (s *Store) makeDir(dir string) error {
	if files, _ := s.disk.List(dir); len(files) > 0 {
		return nil
	}
	if err := s.disk.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.disk.SyncDir(filepath.Dir(dir))
}

func (s *Store) blobsOf(id chain.ID) string { return filepath.Join(s.dir, blobsDir, id.String()) }

// loadLogs also opens a group that only the index knows, so that the loss of its journal is noticed.
func (s *Store) loadLogs() error {
	files, err := s.disk.List(s.groups)
	names := s.index.Names()
	for _, file := range files {
		names = append(names, file.Name())
	}
	for _, name := range names {
		name, forgotten := strings.CutSuffix(name, forgottenEnding)
		id, invalid := chain.ParseID(name)
		switch {
		case invalid != nil || err != nil:
		case forgotten:
			err = s.deleteForgotten(id)
		default:
			if _, err = s.Log(id); err != nil {
				err = fmt.Errorf("group %s: %w", id.Short(), err)
			}
		}
	}
	return err
}

// Logs returns the log of every group, in order of ID.
func (s *Store) Logs() []*Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.logs), func(a, b *Log) int { return a.id.Compare(b.id) })
}

// Log returns a group's log, starting an empty one if there is none.
func (s *Store) Log(id chain.ID) (*Log, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if log := s.logs[id]; log != nil {
		return log, nil
	}
	if err := s.deleteForgotten(id); err != nil { // later on, that would take the new log's blobs
		return nil, err
	}
	log, err := openLog(s, id)
	if err != nil {
		return nil, s.refusal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logs[id] = log
	return log, nil
}

// Forget closes a group's log and deletes all that the store holds of the group. Once begun, that is finished even after a crash.
func (s *Store) Forget(id chain.ID) (bytesFreed uint64, err error) {
	_ = s.compacting.Acquire(context.Background(), 1) // which cannot fail
	defer s.compacting.Release(1)
	s.opening.Lock()
	defer s.opening.Unlock()
	log, dir := s.logs[id], filepath.Join(s.groups, id.String())
	if s.closed {
		return 0, ErrClosed
	}
	if log != nil { // otherwise an earlier call may have failed further down
		s.mu.Lock()
		delete(s.logs, id)
		s.mu.Unlock()
		log.close()
		s.runs.purge()
		s.secrets.Purge()
		s.index.Clear() // it has the group's acts and memos
	}
	bytesFreed = measure(dir) + measure(s.blobsOf(id))
	if err := cmp.Or(unlessGone(s.disk.Rename(dir, dir+forgottenEnding)), s.disk.SyncDir(s.groups)); err != nil {
		return 0, err
	}
	return bytesFreed, s.deleteForgotten(id)
}

func (s *Store) deleteForgotten(id chain.ID) error {
	dir := filepath.Join(s.groups, id.String()+forgottenEnding)
	files, err := s.disk.List(dir)
	if err != nil {
		return unlessGone(err)
	}
	err = os.RemoveAll(s.blobsOf(id))
	for _, file := range files {
		err = cmp.Or(err, s.disk.Remove(filepath.Join(dir, file.Name())))
	}
	if err != nil {
		return err
	}
	return cmp.Or(s.disk.Remove(dir), s.disk.SyncDir(s.groups))
}

func (s *Store) countMended(id chain.ID, records int) {
	if records > 0 {
		s.options.Logger.Warn("mended damaged records from their second copies; check the disk", "group", id.Short(), "records", records)
	}
}

// progress returns a function that logs how far some work has come, if that takes long.
func (s *Store) progress(work string, id chain.ID) func(done, total uint64) {
	next := time.Now().Add(time.Second / 2)
	return func(done, total uint64) {
		if now := time.Now(); now.After(next) {
			next = now.Add(2 * time.Second)
			s.options.Logger.Info(work, "group", id.Short(), "percent", 100*done/max(total, 1))
		}
	}
}

// Close commits the writes already queued and releases the store.
func (s *Store) Close() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if !s.closed {
		s.closed = true
		for _, log := range s.Logs() {
			log.close()
		}
		s.index.Close()
	}
	return nil
}
