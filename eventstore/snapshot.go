package eventstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
)

// Snapshot passes to add the files of a store that holds all that this one did
// when Snapshot was called. Names are relative, with slashes. Writing and
// compaction go on meanwhile. It copies the history into scratch, an empty
// directory that the caller deletes.
func (s *Store) Snapshot(ctx context.Context, scratch string, add func(name string, size int64, content io.Reader) error) error {
	if err := s.db.copyTo(ctx, scratch, s.options.FreeSpace); err != nil {
		return err
	}
	// Payloads and blobs are on disk before the commit that points to them, and leave it
	// only when nothing needs them. So all that the copy needs is there from now on.
	live, copied := snapshot{s.db.dir, add}, snapshot{scratch, add}
	err := live.addSmall("FORMAT")
	if err == nil {
		err = copied.each("badger", copied.addLarge)
	}
	if err == nil {
		err = live.each("expiring", live.addSmall)
	}
	if err == nil {
		err = live.each("blobs", func(group string) error { return live.each(group, live.addBlob) })
	}
	return err
}

// copyTo makes a database of one moment's keys. Badger's own files cannot be copied while it is open.
func (db *database) copyTo(ctx context.Context, dir string, freeSpace func() (uint64, error)) error {
	// Both are well within what one transaction holds.
	const batchBytes, batchKeys = 256 << 10, 1024
	// The copy must not take the room that writing needs.
	const reserve = reserveForActs + 8<<20
	target, err := openDatabase(dir, freeSpace)
	if err != nil {
		return err
	}
	var batch []change
	var size int
	flush := func() error {
		changes := batch
		batch, size = nil, 0
		if err := errors.Join(context.Cause(ctx), target.room(reserve)); err != nil {
			return err
		}
		return target.write(changes)
	}
	err = db.scan(nil, nil, func(key, value []byte) (bool, error) {
		batch = append(batch, change{slices.Clone(key), append([]byte{}, value...)})
		if size += len(key) + len(value); size < batchBytes && len(batch) < batchKeys {
			return true, nil
		}
		return true, flush()
	})
	if err == nil {
		err = flush()
	}
	copied := target.badger
	if err = errors.Join(err, target.close()); err == nil && !copied.IsClosed() {
		return errors.New("the copy of the history could not be closed, for lack of disk space or of open files; try again")
	}
	return err
}

// A snapshot passes on the files of one directory.
type snapshot struct {
	root string
	add  func(name string, size int64, content io.Reader) error
}

// each visits what the store has named in a directory: no temporary file, and no unfinished download.
func (s snapshot) each(dir string, visit func(name string) error) error {
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if err == nil && storeName.MatchString(entry.Name()) {
			err = visit(path.Join(dir, entry.Name()))
		}
	}
	return err
}

var storeName = regexp.MustCompile(`^(\d{10}|[0-9a-f]{64}|[0-9a-f]{3}\.pack|\d+\.(sst|vlog|mem)|MANIFEST|KEYREGISTRY|DISCARD)$`)

// addSmall holds a file open only briefly, since on Windows that keeps the store from replacing it.
func (s snapshot) addSmall(name string) error {
	data, err := os.ReadFile(filepath.Join(s.root, name))
	if err != nil {
		return unlessGone(err)
	}
	return s.add(name, int64(len(data)), bytes.NewReader(data))
}

func (s snapshot) addLarge(name string) error {
	file, err := os.OpenInRoot(filepath.Join(s.root, path.Dir(name)), path.Base(name)) // which lets Windows delete it meanwhile
	if err != nil {
		return unlessGone(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return s.add(name, info.Size(), file)
}

// addBlob takes the tree first. Compaction deletes it last, so no blob is passed on without its tree.
func (s snapshot) addBlob(name string) error {
	if path.Ext(name) == ".pack" {
		return s.addSmall(name)
	}
	if err := s.addSmall(name + ".tree"); err != nil {
		return err
	}
	return s.addLarge(name)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
