package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// ScratchPattern is the pattern, for os.CreateTemp or os.MkdirTemp, of all that is put in Scratch for a while.
const ScratchPattern = ".idrelay.*.tmp"

// Scratch returns a private directory. Each start clears what an earlier one left there.
func (h *Home) Scratch() string { return h.Path(ScratchName) }

func (h *Home) prepareScratch() error {
	err := makePrivate(h.Scratch())
	entries, _ := os.ReadDir(h.Scratch())
	for _, entry := range entries {
		if isLeftover(entry) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(h.Scratch(), entry.Name())))
		}
	}
	return err
}

const socketName = "control.sock"

// spool matches what version 1.0.0 named the copy of a file that it was importing.
var spool = regexp.MustCompile(`^import\d{6,10}$`)

// isLeftover reports whether something in Scratch is what a node that is killed leaves there.
func isLeftover(entry fs.DirEntry) bool {
	if entry.Name() == socketName {
		// A home with a long path has a link, and some tools copy a socket as an empty file.
		info, err := entry.Info()
		return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || info.Size() == 0)
	}
	temporary, _ := filepath.Match(ScratchPattern, entry.Name())
	return temporary || entry.Type().IsRegular() && spool.MatchString(entry.Name())
}
