package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"idrelay/eventstore/durable"
)

// An FS is the file system. Tests have one that fails, and that loses what was not synced.
type FS interface {
	OpenFile(path string, flag int) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	// List returns what is in a directory.
	List(dir string) ([]fs.FileInfo, error)
	Mkdir(dir string) error
	SyncDir(dir string) error
}

// A File is as os.File.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

// Disk is the operating system's FS. Its Sync is FlushFileBuffers on Windows, and F_FULLFSYNC on macOS.
var Disk FS = disk{}

type disk struct{}

func (disk) OpenFile(path string, flag int) (File, error) { return os.OpenFile(path, flag, 0o600) }
func (disk) Rename(from, to string) error                 { return os.Rename(from, to) }
func (disk) Remove(path string) error                     { return os.Remove(path) }
func (disk) Mkdir(dir string) error                       { return os.Mkdir(dir, 0o700) }
func (disk) SyncDir(dir string) error                     { return durable.SyncDir(dir) }

func (disk) List(dir string) (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, failure := entry.Info(); failure == nil {
			files = append(files, info)
		} else if !errors.Is(failure, fs.ErrNotExist) {
			return nil, failure
		}
	}
	return files, err
}
