package blob

import (
	"errors"
	"io"
	"os"

	"lukechampine.com/blake3/bao"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

const maxDoubts = 256

// Doubts gives the hashes that reading has found damaged or absent, though they may never have been here.
// It is for one goroutine, and drops what that is too slow for.
func (s *Store) Doubts() <-chan chain.ID { return s.doubts }

func (s *Store) doubt(hash chain.ID) {
	select {
	case s.doubts <- hash:
	default:
	}
}

func (s *Store) spoil(hash chain.ID) {
	s.spoiled.Store(hash, true)
	s.doubt(hash)
}

// Check reads all of a blob, and returns ErrMissing or ErrCorrupt unless it is sound. If only its tree is wrong, it makes that
// again and says so. Download takes a damaged blob for absent. pace is told of the bytes read, and its error ends the check.
func (s *Store) Check(hash chain.ID, pace func(bytes int) error) (remade bool, err error) {
	f, err := s.open(hash, whole)
	if errors.Is(err, ErrMissing) {
		if _, absent := os.Stat(s.path(hash, damaged)); absent == nil {
			err = ErrCorrupt
		}
	}
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	if _, err = f.WriteTo(pacer(pace)); errors.Is(err, ErrCorrupt) && f.Size > PieceSize {
		err = s.remakeTree(f, pace)
		remade = err == nil
	}
	if err == nil {
		s.spoiled.Delete(hash)
	} else if errors.Is(err, ErrCorrupt) {
		s.spoiled.Store(hash, true)
	}
	return remade, err
}

type pacer func(bytes int) error

func (pace pacer) Write(p []byte) (int, error) { return len(p), pace(len(p)) }

func (s *Store) remakeTree(f *File, pace pacer) error {
	if f.Size > MaxSize {
		return ErrCorrupt
	}
	hashes := make([]byte, TreeSize(f.Size))
	hash, err := bao.Encode(bytesAt(hashes), io.TeeReader(io.NewSectionReader(f.file, 0, int64(f.Size)), pace), int64(f.Size), baoGroup, true)
	if stopped := pace(0); stopped != nil {
		return stopped
	}
	if err != nil || hash != f.Hash {
		return ErrCorrupt
	}
	return durable.WriteFile(s.path(f.Hash, tree), hashes)
}

// Replace has fetch get a damaged blob again. If that fails the damaged one stays, since most of it may be the only copy.
func (s *Store) Replace(hash chain.ID, fetch func() error) error {
	defer s.hold(hash)()
	s.spoiled.Store(hash, true)
	return fetch()
}
