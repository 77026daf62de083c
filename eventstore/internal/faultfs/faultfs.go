// Package faultfs is a file system in memory, for tests. It can fail any operation, and lose power.
package faultfs

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"idrelay/eventstore/internal/journal"
)

const blockSize = 512

// A Fault says what becomes of an operation that changes something: whether it takes effect, and what it returns.
type Fault func(op, path string) (effect bool, err error)

// An FS keeps, beside what programs see, what has reached the disk.
type FS struct {
	mu    sync.Mutex
	fault Fault
	root  *node
	clock int64
}

type node struct {
	data, synced []byte
	changed      int64
	// lost has a 1 for each byte that was pending when a sync failed. Linux takes those for written, and never writes them.
	lost []byte
	// A directory has names, and the changes to them since its last sync.
	names, syncedNames map[string]*node
	pending            []func(map[string]*node)
}

func newDir() *node { return &node{names: map[string]*node{}, syncedNames: map[string]*node{}} }

// New returns one in which only a directory and those above it exist.
func New(dir string) *FS {
	f := &FS{root: newDir()}
	at := f.root
	for _, name := range split(dir) {
		at.names[name] = newDir()
		at.syncedNames[name], at = at.names[name], at.names[name]
	}
	return f
}

func split(path string) (names []string) {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		names = append(names, filepath.Base(path))
	}
	slices.Reverse(names)
	return names
}

// Inject sets what happens to each later operation. Nil lets all work.
func (f *FS) Inject(fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

func (f *FS) change(op, path string, do func() error) error {
	f.mu.Lock()
	fault := f.fault
	f.mu.Unlock()
	effect, err := true, error(nil)
	if fault != nil {
		effect, err = fault(op, path)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clock++; effect {
		if failure := do(); failure != nil {
			return &fs.PathError{Op: op, Path: path, Err: failure}
		}
	}
	return err
}

// PowerCut returns the file system as a restart would find it. Any of the blocks, sizes and names that were not synced may have reached the disk.
func (f *FS) PowerCut(r *rand.Rand) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	return &FS{root: f.root.survivor(r, r.Float64()*1.4-0.2), clock: f.clock}
}

func (n *node) survivor(r *rand.Rand, share float64) *node {
	if n.names == nil {
		sizes := []int{len(n.synced), len(n.data), len(n.data), min(len(n.synced), len(n.data)) + r.IntN(max(len(n.data)-len(n.synced), 0)+1)}
		data := make([]byte, sizes[r.IntN(len(sizes))])
		copy(data, n.synced)
		for at := 0; at < min(len(data), len(n.data)); at += blockSize {
			if r.Float64() < share {
				copy(data[at:min(at+blockSize, len(data))], n.data[at:])
			}
		}
		return &node{data: data, synced: bytes.Clone(data), changed: n.changed}
	}
	names := maps.Clone(n.syncedNames)
	for _, change := range n.pending {
		if r.Float64() < share {
			change(names)
		}
	}
	dir := newDir()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		dir.names[name] = names[name].survivor(r, share)
	}
	dir.syncedNames = maps.Clone(dir.names)
	return dir
}

func (f *FS) find(path string) *node {
	at := f.root
	for _, name := range split(path) {
		if at = at.names[name]; at == nil {
			return nil
		}
	}
	return at
}

func (f *FS) edit(path string, change func(names map[string]*node)) error {
	dir := f.find(filepath.Dir(path))
	if dir == nil {
		return fs.ErrNotExist
	}
	change(dir.names)
	dir.pending = append(dir.pending, change)
	return nil
}

func (f *FS) add(path string, n *node) error {
	if f.find(path) != nil {
		return fs.ErrExist
	}
	return f.edit(path, func(names map[string]*node) { names[filepath.Base(path)] = n })
}

// Mkdir implements journal.FS.
func (f *FS) Mkdir(dir string) error {
	return f.change("mkdir", dir, func() error { return f.add(dir, newDir()) })
}

// Remove implements journal.FS.
func (f *FS) Remove(path string) error {
	return f.change("remove", path, func() error {
		return f.edit(path, func(names map[string]*node) { delete(names, filepath.Base(path)) })
	})
}

// Rename implements journal.FS, within one directory.
func (f *FS) Rename(from, to string) error {
	return f.change("rename", from, func() error {
		n := f.find(from)
		if n == nil {
			return fs.ErrNotExist
		}
		return f.edit(from, func(names map[string]*node) {
			delete(names, filepath.Base(from))
			names[filepath.Base(to)] = n
		})
	})
}

// SyncDir implements journal.FS.
func (f *FS) SyncDir(path string) error {
	return f.change("syncdir", path, func() error {
		dir := f.find(path)
		if dir == nil {
			return fs.ErrNotExist
		}
		dir.syncedNames, dir.pending = maps.Clone(dir.names), nil
		return nil
	})
}

// List implements journal.FS.
func (f *FS) List(path string) (files []fs.FileInfo, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	dir := f.find(path)
	if dir == nil {
		return nil, fs.ErrNotExist
	}
	for _, name := range slices.Sorted(maps.Keys(dir.names)) {
		files = append(files, dir.names[name].info(name))
	}
	return files, nil
}

// OpenFile implements journal.FS.
func (f *FS) OpenFile(path string, flag int) (journal.File, error) {
	lookUp := func() *node {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.find(path)
	}
	if lookUp() == nil && flag&os.O_CREATE != 0 {
		if err := f.change("create", path, func() error { return f.add(path, new(node)) }); err != nil {
			return nil, err
		}
	}
	opened := file{f, lookUp(), path}
	if opened.node == nil {
		return nil, fs.ErrNotExist
	}
	if flag&os.O_TRUNC != 0 {
		return opened, opened.Truncate(0)
	}
	return opened, nil
}

type file struct {
	fs   *FS
	node *node
	path string
}

func (f file) Close() error { return nil }

func (f file) Stat() (fs.FileInfo, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return f.node.info(filepath.Base(f.path)), nil
}

func (f file) ReadAt(p []byte, at int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	n := copy(p, f.node.data[min(at, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (n *node) resize(size int) {
	n.data = append(n.data[:min(size, len(n.data))], make([]byte, max(size-len(n.data), 0))...)
	n.lost = append(n.lost[:min(size, len(n.lost))], make([]byte, max(size-len(n.lost), 0))...)
}

func (f file) WriteAt(p []byte, at int64) (int, error) {
	return len(p), f.fs.change("write", f.path, func() error {
		f.node.resize(max(len(f.node.data), int(at)+len(p)))
		copy(f.node.data[at:], p)
		clear(f.node.lost[at:][:len(p)])
		f.node.changed = f.fs.clock
		return nil
	})
}

func (f file) Truncate(size int64) error {
	return f.fs.change("truncate", f.path, func() error {
		f.node.resize(int(size))
		f.node.changed = f.fs.clock
		return nil
	})
}

func (f file) Sync() error {
	n, done := f.node, false
	err := f.fs.change("sync", f.path, func() error {
		old := n.synced
		n.synced, done = bytes.Clone(n.data), true
		for i := 0; bytes.IndexByte(n.lost[i:], 1) >= 0; i++ {
			if i += bytes.IndexByte(n.lost[i:], 1); i < len(old) {
				n.synced[i] = old[i]
			} else {
				n.synced[i] = 0
			}
		}
		return nil
	})
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if n.resize(len(n.data)); !done {
		for i := range n.data {
			if i >= len(n.synced) || n.data[i] != n.synced[i] {
				n.lost[i] = 1
			}
		}
	}
	return err
}

type info struct {
	fs.FileInfo
	name          string
	size, changed int64
}

func (n *node) info(name string) info {
	return info{name: name, size: int64(len(n.data)), changed: n.changed}
}
func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) ModTime() time.Time { return time.Unix(0, i.changed) }
