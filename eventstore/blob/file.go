package blob

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"lukechampine.com/blake3"
	"lukechampine.com/blake3/bao"

	"idrelay/chain"
)

// A File is an open blob. It never hands out a byte that it has not checked.
type File struct {
	Hash chain.ID
	Size uint64
	// Tree is the blob's Bao outboard encoding.
	Tree []byte

	file   *os.File // nil for a packed blob
	packed []byte
	// store, if set, is told of damage.
	store *Store
}

// Open opens a whole blob.
func (s *Store) Open(hash chain.ID) (*File, error) {
	f, err := s.open(hash, whole)
	switch {
	case errors.Is(err, ErrMissing) || errors.Is(err, ErrCorrupt):
		s.doubt(hash)
	case err == nil && f.file != nil:
		if f.store = s; f.Size > PieceSize && !f.treeFits() {
			s.spoil(hash)
		}
	}
	return f, err
}

func (s *Store) open(hash chain.ID, ending string) (*File, error) {
	// Unlike os.Open, this lets Windows move or delete the file meanwhile, as repair and compaction do.
	file, err := os.OpenInRoot(s.dir, hash.String()+ending)
	if errors.Is(err, fs.ErrNotExist) {
		content, err := s.unpack(hash)
		if err != nil {
			return nil, err
		}
		return &File{Hash: hash, Size: uint64(len(content)), packed: content}, nil
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f := &File{Hash: hash, Size: uint64(info.Size()), file: file}
	f.Tree, _ = os.ReadFile(s.path(hash, tree)) // without it, no piece will pass
	return f, nil
}

func (f *File) treeFits() bool {
	return len(f.Tree) == TreeSize(f.Size) && binary.LittleEndian.Uint64(f.Tree) == f.Size
}

func (f *File) pieceSize(n uint64) uint64 { return min(f.Size-n*PieceSize, PieceSize) }

func (f *File) holds(n uint64, piece []byte) bool {
	switch {
	case n >= Pieces(f.Size) || uint64(len(piece)) != f.pieceSize(n):
		return false
	case f.Size <= PieceSize:
		return blake3.Sum256(piece) == f.Hash
	}
	return f.treeFits() && bao.VerifyChunk(piece, f.Tree, baoGroup, n*PieceSize, f.Hash)
}

// Piece reads the nth piece, into buf if it fits.
func (f *File) Piece(n uint64, buf []byte) ([]byte, error) {
	if n >= Pieces(f.Size) {
		return nil, io.EOF
	}
	if size := int(f.pieceSize(n)); cap(buf) < size {
		buf = make([]byte, size)
	}
	buf = buf[:f.pieceSize(n)]
	source := io.ReaderAt(f.file)
	if f.file == nil {
		source = bytes.NewReader(f.packed)
	}
	_, err := source.ReadAt(buf, int64(n*PieceSize))
	if errors.Is(err, fs.ErrClosed) {
		return nil, err
	}
	if err != nil && len(buf) > 0 || !f.holds(n, buf) { // a sector that cannot be read is damage too
		if f.store != nil {
			f.store.spoil(f.Hash)
		}
		return nil, ErrCorrupt
	}
	return buf, nil
}

// WriteTo copies the blob to w, and stops before a piece that is wrong.
func (f *File) WriteTo(w io.Writer) (written int64, err error) {
	var piece []byte
	for n := uint64(0); n < Pieces(f.Size) && err == nil; n++ {
		if piece, err = f.Piece(n, piece); err == nil {
			_, err = w.Write(piece)
			written += int64(len(piece))
		}
	}
	return written, err
}

// Close releases the file.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// Copy writes a whole blob to w.
func (s *Store) Copy(w io.Writer, hash chain.ID) (int64, error) {
	f, err := s.Open(hash)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	return f.WriteTo(w)
}
