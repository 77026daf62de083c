package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

// A Download is a blob being fetched, in order, from one source after another.
// What it has survives a restart.
type Download struct {
	store  *Store
	file   File
	next   uint64
	writer guardedWriter
	// mixed is set once pieces have been checked against different trees, neither of which need be wholly right.
	mixed bool
	saved []byte
	// begun is set at the first good piece. Until then the size is only a member's
	// claim, and must not cost what an earlier download got.
	begun bool
	end   func()
}

// Download begins or resumes fetching a blob, once nobody else is. It returns nil if the blob is already here.
func (s *Store) Download(ctx context.Context, ref chain.BlobRef) (_ *Download, err error) {
	end, err := s.claim(ctx, ref.Hash)
	if err != nil {
		return nil, err
	}
	d := &Download{store: s, file: File{Hash: ref.Hash, Size: ref.Size}, end: end}
	if s.Has(ref.Hash) {
		end()
		return nil, nil
	}
	if err = s.prepare(); err == nil && ref.Size > MaxSize {
		err = chain.ErrTooLarge
	}
	if err == nil {
		// Not O_APPEND: Windows refuses to truncate such a handle.
		d.file.file, err = os.OpenFile(s.path(ref.Hash, partial), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		end()
		return nil, err
	}
	d.writer = guardedWriter{file: d.file.file, room: s.room}
	if err := d.resume(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (s *Store) claim(ctx context.Context, hash chain.ID) (end func(), err error) {
	for {
		s.mu.Lock()
		busy, mine := s.fetching[hash], make(chan struct{})
		if busy == nil {
			s.fetching[hash] = mine
		}
		s.mu.Unlock()
		if busy == nil {
			release := s.hold(hash)
			return func() {
				release()
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.fetching, hash)
				close(mine)
			}, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// resume keeps the pieces that are still good. A crash may have torn the last ones.
func (d *Download) resume(ctx context.Context) error {
	d.saved, _ = os.ReadFile(d.store.path(d.file.Hash, tree))
	d.file.Tree = d.saved
	for piece := []byte(nil); ctx.Err() == nil; d.next++ {
		var err error
		if piece, err = d.file.Piece(d.next, piece); err != nil {
			break
		}
	}
	if err := d.borrow(ctx); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// borrow goes on with the pieces of a damaged copy, up to its next bad one.
func (d *Download) borrow(ctx context.Context) error {
	old, err := d.store.open(d.file.Hash, whole)
	if err != nil {
		if old, err = d.store.open(d.file.Hash, damaged); err != nil {
			return nil // there is nothing to borrow
		}
	}
	defer func() { _ = old.Close() }()
	old.Size, old.Tree = d.file.Size, d.saved
	for piece := []byte(nil); ctx.Err() == nil && err == nil; {
		var bad error
		if piece, bad = old.Piece(d.next, piece); bad != nil {
			break
		}
		err = d.Put(piece)
	}
	return err
}

// begin drops what follows the good pieces. It refuses a blob that would fill the disk and still not be whole.
func (d *Download) begin() error {
	if d.begun {
		return nil
	}
	err := d.rewind()
	if err == nil {
		err = d.store.room(d.file.Size - d.Have())
	}
	d.begun = err == nil
	return err
}

// rewind cuts the file after the good pieces, and has the next write go there.
func (d *Download) rewind() error {
	end := int64(d.Have())
	_, err := d.file.file.Seek(end, io.SeekStart)
	return errors.Join(err, d.file.file.Truncate(end))
}

// Next returns the piece that is needed next, and whether there is one.
func (d *Download) Next() (piece uint64, needed bool) { return d.next, d.next < Pieces(d.file.Size) }

// Have returns how many bytes are here.
func (d *Download) Have() uint64 { return min(d.next*PieceSize, d.file.Size) }

// UseTree sets the tree that a source says the next pieces belong to.
func (d *Download) UseTree(hashes []byte) { d.file.Tree = hashes }

// Put takes the next piece, if it is right.
func (d *Download) Put(piece []byte) error {
	if !d.file.holds(d.next, piece) {
		return ErrCorrupt
	}
	if err := d.begin(); err != nil {
		return err
	}
	if hashes := d.file.Tree; d.file.Size > PieceSize && (len(d.saved) == 0 || &hashes[0] != &d.saved[0]) {
		if !bytes.Equal(hashes, d.saved) {
			if err := durable.WriteFile(d.store.path(d.file.Hash, tree), hashes); err != nil {
				return err
			}
			d.mixed = d.next > 0
		}
		d.saved = hashes
	}
	if _, err := d.writer.Write(piece); err != nil {
		return errors.Join(err, d.rewind())
	}
	d.next++
	return nil
}

// Finish makes a download that needs nothing more a whole blob, safe on disk.
func (d *Download) Finish() (err error) {
	if err := d.begin(); err != nil {
		return err
	}
	var hashes []byte
	if d.mixed {
		if _, hashes, err = hashFile(d.file.file, int64(d.file.Size)); err != nil {
			return err
		}
	}
	return d.store.settle(d.file.file, d.file.Hash, hashes)
}

// Close ends the download, finished or not.
func (d *Download) Close() {
	_ = d.file.Close()
	if info, err := os.Stat(d.file.file.Name()); err == nil && info.Size() == 0 {
		_ = os.Remove(d.file.file.Name())
	}
	d.end()
}
