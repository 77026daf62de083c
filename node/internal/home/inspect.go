package home

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSmallFile is more than a key or the settings ever hold.
const maxSmallFile = 1 << 20

// A survey is what a directory shows of a node's work. Homes carry no marker, so it goes by their contents.
type survey struct {
	*Home
	hasKey, hasStore, hasLock bool
}

// inspect changes nothing, and returns an error if a node would have to change what it did not make.
func (h *Home) inspect() error {
	for _, name := range []string{keyName, lockName, settingsName, StoreName, ScratchName} {
		if !fits(h.Path(name), name == StoreName || name == ScratchName) {
			return h.inTheWay(name)
		}
	}
	s := survey{Home: h, hasKey: parseKey(h.peek(keyName)) != nil, hasStore: h.holdsStore(), hasLock: h.holdsLock()}
	switch {
	case !h.has(keyName) && h.has(stagingName):
		return fmt.Errorf("a restore into %s has not finished; let it end, or run [node.Restore] again", h.Dir)
	case h.has(keyName) && !s.hasKey && !s.hasStore && h.peek(keyName) != nil:
		return fmt.Errorf("%s is not an Ed25519 key, and is left alone; restore it from a backup, or choose another [Config.Home]", h.Path(keyName))
	case !s.hasStore && slices.ContainsFunc(h.list(StoreName), outsideAStore):
		return h.inTheWay(StoreName)
	case h.has(settingsName) && !s.ownsSettings():
		return h.inTheWay(settingsName)
	}
	return s.checkScratch()
}

func (s survey) checkScratch() error {
	if info, err := os.Lstat(s.Scratch()); err == nil && (!info.IsDir() || !s.hasKey && !s.hasStore && !s.hasLock) {
		return s.inTheWay(ScratchName)
	}
	used := s.hasStore || s.hasLock && (s.hasKey || s.has(settingsName))
	for _, entry := range s.list(ScratchName) {
		// In a directory that a node made, whatever else has been put there can simply stay.
		if !used || entry.Name() == socketName && !isLeftover(entry) {
			return s.inTheWay(filepath.Join(ScratchName, entry.Name()))
		}
	}
	return nil
}

func (h *Home) inTheWay(name string) error {
	top, _, _ := strings.Cut(filepath.ToSlash(name), "/")
	return fmt.Errorf("%s was not made by idrelay, which needs %q in its home for itself; nothing was changed. Choose another [Config.Home], such as %s, or move that away",
		h.Path(name), top, h.Path("idrelay"))
}

// fits reports whether a path is free, or leads to a directory or a plain file as wanted.
func fits(path string, dir bool) bool {
	if _, err := os.Lstat(path); err != nil {
		return true // if it cannot be looked at, using it gives the reason
	}
	info, err := os.Stat(path)
	return err == nil && (dir && info.IsDir() || !dir && info.Mode().IsRegular())
}

func (h *Home) has(name string) bool {
	_, err := os.Lstat(h.Path(name))
	return err == nil
}

func (h *Home) list(name string) []fs.DirEntry {
	entries, _ := os.ReadDir(h.Path(name))
	return entries
}

// peek returns the start of a plain file, or nil if it cannot be read.
func (h *Home) peek(name string) []byte {
	if !fits(h.Path(name), false) {
		return nil
	}
	file, err := os.Open(h.Path(name))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return text
}

// holdsLock is true of an empty file only, since a node never writes to its lock.
func (h *Home) holdsLock() bool {
	info, err := os.Lstat(h.Path(lockName))
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// holdsStore also knows a store whose FORMAT is damaged or lost.
func (h *Home) holdsStore() bool {
	return bytes.HasPrefix(h.peek("store/FORMAT"), []byte("idrelay store format ")) || h.has("store/badger/MANIFEST") && h.has("store/expiring") ||
		h.has("store/groups") && h.has("store/index")
}

// outsideAStore is false for what may be there before FORMAT is: a mount point's own, and a kill's leavings.
func outsideAStore(entry fs.DirEntry) bool {
	return entry.Name() != lostAndFound && !strings.HasPrefix(entry.Name(), ".FORMAT.")
}

const lostAndFound = "lost+found"

// ownsSettings asks for more proof the less else there is of a home, since many programs have a settings.json.
func (s survey) ownsSettings() bool {
	text := s.peek(settingsName)
	var loose, exact Settings
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	parses, onlyOurs := json.Unmarshal(text, &loose) == nil, strict.Decode(&exact) == nil
	switch {
	case text == nil:
		return true // loading says why it cannot be read
	case s.hasStore:
		return !parses || onlyOurs || loose.Version > 0 // loading refuses one that is damaged
	}
	// A first start that failed leaves its lock and its settings, but no key.
	return (s.hasKey || s.hasLock) && parses && onlyOurs && exact.Version > 0
}
