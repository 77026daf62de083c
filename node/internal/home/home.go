// Package home is a node's directory: its lock, its key and its settings.
package home

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

// The names that a node needs in its home.
const (
	// ScratchName is the directory that Scratch returns.
	ScratchName = "run"
	// StoreName is the event store's directory.
	StoreName = "store"

	keyName      = "key"
	lockName     = "lock"
	settingsName = "settings.json"
)

// A Home is a directory that one node has to itself.
type Home struct {
	Dir    string
	Signer *chain.Signer

	recovering sync.Mutex

	// saving is held across a write of the settings, which readers need not wait for.
	saving   sync.Mutex
	settings atomic.Pointer[Settings]
	saved    []byte

	lock  io.Closer
	fresh bool // this Open made the key, and found no store
}

// Open locks a directory and loads it, making the directory and the key on first use.
// It refuses one in which something that no node made has a name that the node needs.
func Open(dir string) (_ *Home, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	h := &Home{Dir: dir}
	if err := h.inspect(); err != nil {
		return nil, err
	}
	if err := h.take(); err != nil {
		return nil, err
	}
	if err = h.loadSettings(); err == nil {
		err = h.loadKey()
	}
	if err == nil {
		err = h.prepareScratch()
	}
	if err == nil && runtime.GOOS == "windows" { // where the mode that the store asks for means nothing
		err = makePrivate(h.Path(StoreName))
	}
	if err != nil {
		return nil, errors.Join(err, h.Discard(), h.Close())
	}
	return h, nil
}

// take makes the directory if there is none, and locks it.
func (h *Home) take() error {
	if _, err := os.Stat(h.Dir); err != nil {
		if err := makePrivate(h.Dir); err != nil {
			return err
		}
	}
	var err error
	h.lock, err = lock(h.Dir)
	return err
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return durable.Restrict(dir)
}

// Path returns a path inside the home.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

func (h *Home) loadKey() error {
	path := h.Path(keyName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return h.makeKey(path)
	}
	if err != nil {
		return err
	}
	if h.Signer = parseKey(text); h.Signer == nil {
		return fmt.Errorf("%s is not an Ed25519 key; restore it from a backup, or choose another [Config.Home]", path)
	}
	// A copy or a restore may have opened it up.
	return durable.Restrict(path)
}

func (h *Home) makeKey(path string) error {
	if _, err := os.Lstat(h.Path(StoreName)); err == nil {
		return fmt.Errorf("%s has a store but no key; restore %s from a backup, or choose another [Config.Home]", h.Dir, path)
	}
	h.Signer = chain.GenerateSigner()
	text, err := formatKey(h.Signer)
	if err == nil {
		err = durable.WriteFile(path, text)
	}
	h.fresh = err == nil
	return err
}

// Discard undoes a first use that came to nothing. It leaves an older home alone.
func (h *Home) Discard() error {
	if !h.fresh {
		return nil
	}
	return errors.Join(os.RemoveAll(h.Path(StoreName)), os.Remove(h.Path(keyName)))
}

// Close gives up the lock.
func (h *Home) Close() error { return h.lock.Close() }
