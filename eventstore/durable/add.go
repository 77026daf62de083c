package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Add writes a new file in a directory, as Replace does, and returns its path. It never replaces
// anything, nor follows a link: if "a.txt" is taken it writes "a (2).txt", and so on.
func Add(dir, name string, fill func(*os.File) error) (path string, err error) {
	ending := filepath.Ext(name)
	for n := 1; ; n++ {
		if path = filepath.Join(dir, name); n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, ending), n, ending))
		}
		if _, err := os.Lstat(path); err == nil { // Windows refuses a folder's name in other words
			continue
		}
		place, err := createPrivate(path)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return path, err
		}
		if err = place.Close(); err == nil {
			err = Replace(path, fill)
		}
		if err != nil {
			_ = os.Remove(path)
		}
		return path, err
	}
}
