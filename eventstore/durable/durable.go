// Package durable replaces files so that a crash leaves the old one or the new one.
//
// This package is a part of the node, and may change in any release. Apps use [idrelay/node].
package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces path with data, readable by its owner only.
func WriteFile(path string, data []byte) error {
	return Replace(path, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// Replace replaces path with what fill writes, or leaves it alone if fill fails.
func Replace(path string, fill func(*os.File) error) error {
	// The file's own name may be as long as a name can be.
	f, err := os.CreateTemp(filepath.Dir(path), fmt.Sprintf(".%.32s.*.tmp", filepath.Base(path)))
	if err != nil {
		return err
	}
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Rename moves a file that has been synced, and makes the move last.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// SyncDir makes a directory's entries last.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a directory
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Tidy deletes the temporary files that a crash has left in a directory. They are named .*.tmp.
func Tidy(dir string) {
	leftovers, _ := fs.Glob(os.DirFS(dir), ".*.tmp")
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(dir, name))
	}
}
