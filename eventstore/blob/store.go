// Package blob keeps files by their BLAKE3 hash.
//
// A blob is read and fetched in pieces, each of which is checked against the
// hash by itself, with the blob's Bao tree. So a bad source or a bad disk is
// noticed at the first wrong piece, and memory does not grow with a file.
//
// This package is a part of the node. Apps use [idrelay/node].
package blob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"lukechampine.com/blake3/bao"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

const (
	// PieceSize is the size of all pieces but a blob's last.
	PieceSize = 1 << 10 << baoGroup
	// MaxSize is the size of the largest blob, whose tree just fits one message.
	MaxSize = 64 << 30

	baoGroup = 8
)

// A blob is a few files, named by its hash and these endings.
const (
	whole   = ""
	partial = ".part"
	damaged = ".damaged" // left by a repair of version 1.0.0 that was cut off
	tree    = ".tree"    // absent for a blob of one piece
)

var (
	// ErrMissing is returned for a blob that is not here, or not whole.
	ErrMissing = errors.New("the file is not on this node")
	// ErrCorrupt is returned for a piece or a tree that does not match its hash.
	ErrCorrupt = errors.New("the file's bytes do not match its hash")
)

// A Store is the blobs of one group.
type Store struct {
	dir  string
	room func(bytes uint64) error

	packs [64]sync.RWMutex

	mu       sync.Mutex
	holds    map[chain.ID]int
	fetching map[chain.ID]chan struct{}

	// spoiled has a key for each file that was found damaged. It stays in place until it is replaced, since most of it may be the only copy.
	spoiled sync.Map
	doubts  chan chain.ID
}

// Open returns the store in dir, which is made when it is first needed. room is
// asked before writing whether the disk can take so many more bytes.
func Open(dir string, room func(bytes uint64) error) *Store {
	durable.Tidy(dir)
	return &Store{dir: dir, room: room, holds: map[chain.ID]int{}, fetching: map[chain.ID]chan struct{}{}, doubts: make(chan chain.ID, maxDoubts)}
}

func (s *Store) path(hash chain.ID, ending string) string {
	return filepath.Join(s.dir, hash.String()+ending)
}

func (s *Store) prepare() error {
	if _, err := os.Stat(s.dir); err == nil {
		return s.room(0)
	}
	return errors.Join(os.MkdirAll(s.dir, 0o700), durable.SyncDir(filepath.Dir(s.dir)), durable.SyncDir(filepath.Dir(filepath.Dir(s.dir))), s.room(0))
}

// hold keeps a blob from being removed until release, such as while the event that refers to it is written.
func (s *Store) hold(hash chain.ID) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[hash]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.holds[hash]--; s.holds[hash] == 0 {
			delete(s.holds, hash)
		}
	})
}

// Has reports whether a blob is here and whole, and not known to be damaged.
func (s *Store) Has(hash chain.ID) bool {
	if _, err := os.Stat(s.path(hash, whole)); err == nil {
		_, spoiled := s.spoiled.Load(hash)
		return !spoiled
	}
	_, err := s.unpack(hash)
	return err == nil
}

// Stored returns how many bytes of a blob are in files of its own, whole or not.
func (s *Store) Stored(hash chain.ID) (bytes uint64) {
	for _, ending := range []string{whole, partial} {
		if info, err := os.Stat(s.path(hash, ending)); err == nil {
			bytes += uint64(info.Size())
		}
	}
	return bytes
}

// Add stores all of content, and returns once it is safe on disk. The blob is held until release.
func (s *Store) Add(content io.Reader) (ref chain.BlobRef, release func(), err error) {
	if err := s.prepare(); err != nil {
		return ref, nil, err
	}
	file, err := os.CreateTemp(s.dir, ".add.*.tmp")
	if err != nil {
		return ref, nil, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	size, err := io.Copy(&guardedWriter{file: file, room: s.room}, io.LimitReader(content, MaxSize+1))
	if err == nil && size > MaxSize {
		err = fmt.Errorf("%w: a file holds at most 64 GiB", chain.ErrTooLarge)
	}
	if err != nil {
		return ref, nil, err
	}
	hash, hashes, err := hashFile(file, size)
	if err != nil {
		return ref, nil, err
	}
	release = s.hold(hash)
	if err := s.settle(file, hash, hashes); err != nil {
		release()
		return ref, nil, err
	}
	return chain.BlobRef{Hash: hash, Size: uint64(size)}, release, nil
}

type bytesAt []byte

func (b bytesAt) WriteAt(p []byte, at int64) (int, error) { return copy(b[at:], p), nil }

// TreeSize returns the size of the tree of a blob of this size.
func TreeSize(size uint64) int { return 8 + 64*(int(Pieces(size))-1) }

// Pieces returns how many pieces a blob of this size has. An empty blob has one.
func Pieces(size uint64) uint64 { return max((size+PieceSize-1)/PieceSize, 1) }

func hashFile(file *os.File, size int64) (hash chain.ID, hashes []byte, err error) {
	hashes = make([]byte, TreeSize(uint64(size)))
	hash, err = bao.Encode(bytesAt(hashes), io.NewSectionReader(file, 0, size), size, baoGroup, true)
	return hash, hashes, err
}

// settle syncs and closes a complete file, and gives it its name. The tree goes
// first, so a blob that has its name is whole.
func (s *Store) settle(file *os.File, hash chain.ID, hashes []byte) (err error) {
	if len(hashes) > TreeSize(0) {
		err = durable.WriteFile(s.path(hash, tree), hashes)
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	err = durable.Rename(file.Name(), s.path(hash, whole))
	if errors.As(err, new(*os.LinkError)) && s.Has(hash) {
		return nil // Windows replaces no file that is being read, and that one has the same hash
	}
	if err == nil {
		s.spoiled.Delete(hash)
		_ = os.Remove(s.path(hash, damaged)) // compaction would, in the end
	}
	return err
}

// Each visits the hash of every blob, whole or not, in no order. A hash may come more than once.
func (s *Store) Each(visit func(chain.ID) error) error {
	dir, err := os.Open(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for {
		names, err := dir.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, name := range names {
			text, ending, _ := strings.Cut(name, ".")
			if hash, invalid := chain.ParseID(text); invalid == nil && err == nil && (ending == whole || !s.Has(hash)) {
				err = visit(hash)
			} else if err == nil && "."+ending == packEnding {
				err = s.eachPacked(name, visit)
			}
		}
		if err != nil {
			return err
		}
	}
}

// RemoveUnless deletes a blob that is neither held nor needed, and returns the bytes freed.
func (s *Store) RemoveUnless(hash chain.ID, needed func() (bool, error)) (removed bool, freed uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holds[hash] > 0 {
		return false, 0, nil
	}
	if keep, err := needed(); keep || err != nil {
		return false, 0, err
	}
	if freed, err = s.repack(hash, nil); err != nil {
		return false, 0, err
	}
	removed = freed > 0
	for _, ending := range []string{whole, partial, damaged, tree} {
		if info, err := os.Stat(s.path(hash, ending)); err == nil {
			if err := os.Remove(s.path(hash, ending)); err != nil {
				return removed, freed, err
			}
			removed, freed = true, freed+uint64(info.Size())
		}
	}
	s.spoiled.Delete(hash)
	return removed, freed, nil
}
