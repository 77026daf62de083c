package eventstore

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
)

// Snapshot passes to add the files of a store that holds all that this one did when Snapshot
// was called. Names are relative, with slashes. Writing and compaction go on meanwhile. The index is left out.
func (s *Store) Snapshot(add func(name string, size int64, content io.Reader) error) error {
	live := snapshot{s.dir, add}
	err := live.addSmall(formatFile)
	for _, l := range s.Logs() {
		inGroup := func(name string, size int64, content io.Reader) error {
			return add(path.Join(groupsDir, l.id.String(), name), size, content)
		}
		// Memos speak of events, and events of blobs, so each is copied before what it speaks of.
		if err == nil {
			err = l.memos.copy(inGroup)
		}
		if err == nil {
			err = l.journal.Copy(inGroup)
		}
		if err == nil {
			err = live.each(path.Join(blobsDir, l.id.String()), live.addBlob)
		}
	}
	return err
}

// copy reads all first, so that a slow reader holds no write up.
func (m *memos) copy(add func(name string, size int64, content io.Reader) error) (err error) {
	files := map[string][]byte{}
	m.writing.Lock()
	if m.journal != nil {
		err = m.journal.Copy(func(name string, _ int64, content io.Reader) (err error) {
			files[name], err = io.ReadAll(content)
			return err
		})
	}
	m.writing.Unlock()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err == nil {
			err = add(name, int64(len(files[name])), bytes.NewReader(files[name]))
		}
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

var storeName = regexp.MustCompile(`^([0-9a-f]{64}|[0-9a-f]{3}\.pack)$`)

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
