// Package home is a node's directory: its lock, its key and its settings.
package home

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gofrs/flock"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

const settingsVersion = 1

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
	Dir      string
	Signer   *chain.Signer
	Settings Settings

	recovering sync.Mutex

	lock  *flock.Flock
	saved []byte
	fresh bool // this Open made the key, and found no store
}

// Settings are what a node remembers of how it was started.
type Settings struct {
	Version      int    `json:"version"`
	Name         string `json:"name,omitempty"`
	PrivacyRelay string `json:"privacy_relay,omitempty"`
	KeepFiles    uint64 `json:"keep_files,omitempty"`
	// Ports holds the port picked for each listen address that left it open.
	Ports map[string]int `json:"ports,omitempty"`
	// Forgotten holds the tags of the groups that the node was told to forget.
	Forgotten []chain.ID `json:"forgotten,omitempty"`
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
	h.lock = flock.New(h.Path(lockName))
	locked, err := h.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("a node is already running in %s; use it, stop it, or choose another [Config.Home]", h.Dir)
	}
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

func (h *Home) loadSettings() (err error) {
	path := h.Path(settingsName)
	h.Settings = Settings{Version: settingsVersion, Ports: map[string]int{}}
	if h.saved, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(h.saved, &h.Settings); err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or delete it and give [node.Open its Config] again", path, err)
	}
	if h.Settings.Version > settingsVersion {
		return fmt.Errorf("%s is from a newer idrelay than this one; upgrade idrelay", path)
	}
	return nil
}

// SaveSettings writes the settings if they have changed.
func (h *Home) SaveSettings() error {
	text, err := json.MarshalIndent(h.Settings, "", "  ")
	if text = append(text, '\n'); err != nil || string(text) == string(h.saved) {
		return err
	}
	path := h.Path(settingsName)
	target, _ := filepath.EvalSymlinks(path) // a link is the user's, and stays
	if err = durable.WriteFile(cmp.Or(target, path), text); err == nil {
		h.saved = text
	}
	return err
}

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

func parseKey(text []byte) *chain.Signer {
	var parsed any
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil
	}
	return chain.NewSigner([32]byte(key.Seed()))
}

func (h *Home) makeKey(path string) error {
	if _, err := os.Lstat(h.Path(StoreName)); err == nil {
		return fmt.Errorf("%s has a store but no key; restore %s from a backup, or choose another [Config.Home]", h.Dir, path)
	}
	h.Signer = chain.GenerateSigner()
	seed := h.Signer.Seed()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
	if err != nil {
		return err
	}
	err = durable.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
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
