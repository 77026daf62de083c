// Package durable replaces files so that a crash leaves the old one or the new one.
//
// This package is a part of the node. Apps use [idrelay/node].
package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// WriteFile replaces path with data, readable by its owner only.
func WriteFile(path string, data []byte) error {
	return Replace(path, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// Replace replaces path with what fill writes, readable by its owner only, or leaves it alone if fill fails.
func Replace(path string, fill func(*os.File) error) error {
	// The name is cut, since it may already be as long as the file system allows.
	dir, name := filepath.Split(path)
	f, err := createPrivate(fmt.Sprintf("%s.%s.%d.tmp", dir, strings.ToValidUTF8(name[:min(len(name), 100)], ""), rand.Uint64()))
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

var temporary = regexp.MustCompile(`^\..+\.\d+\.tmp$`)

// Tidy deletes the temporary files that a crash has left in a directory of the store's. They are named .NAME.NUMBER.tmp.
func Tidy(dir string) {
	leftovers, _ := fs.Glob(os.DirFS(dir), ".*.tmp")
	for _, name := range leftovers {
		if temporary.MatchString(name) {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}
