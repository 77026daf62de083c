// Package home is a node's directory: its lock, its key and its settings.
package home

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

const settingsVersion = 1

// ScratchName is the name of the directory that Scratch returns.
const ScratchName = "run"

// A Home is a directory that one node has to itself.
type Home struct {
	Dir      string
	Signer   *chain.Signer
	Settings Settings

	lock  *flock.Flock
	saved []byte
	fresh bool // the key was made by this Open
}

// Settings are what a node remembers of how it was started.
type Settings struct {
	Version      int    `json:"version"`
	Name         string `json:"name,omitempty"`
	PrivacyRelay string `json:"privacy_relay,omitempty"`
	// Ports holds the port picked for each listen address that left it open.
	Ports map[string]int `json:"ports,omitempty"`
}

// Open locks a directory and loads it, making the directory and the key on first use.
func Open(dir string) (_ *Home, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	h := &Home{Dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := h.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("a node is already running in %s; use it, stop it, or choose another --home", dir)
	}
	if err = h.loadSettings(); err == nil {
		err = h.loadKey()
	}
	if err == nil {
		err = errors.Join(os.RemoveAll(h.Scratch()), os.Mkdir(h.Scratch(), 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Path returns a path inside the home.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// Scratch returns a private directory that is emptied at each start.
func (h *Home) Scratch() string { return h.Path(ScratchName) }

func (h *Home) loadSettings() (err error) {
	path := h.Path("settings.json")
	h.Settings = Settings{Version: settingsVersion, Ports: map[string]int{}}
	if h.saved, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(h.saved, &h.Settings); err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or delete it and give `idrelay run` its flags again", path, err)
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
	h.saved = text
	return durable.WriteFile(h.Path("settings.json"), text)
}

func (h *Home) loadKey() error {
	path := h.Path("key")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return h.makeKey(path)
	}
	if err != nil {
		return err
	}
	var parsed any
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return fmt.Errorf("%s is not an Ed25519 key; restore it from a backup", path)
	}
	h.Signer = chain.NewSigner([32]byte(key.Seed()))
	// A copy or a restore may have opened it up.
	return os.Chmod(path, 0o600)
}

func (h *Home) makeKey(path string) error {
	if _, err := os.Stat(h.Path("store")); err == nil {
		return fmt.Errorf("%s has a store but no key; restore %s from a backup, or choose another --home", h.Dir, path)
	}
	h.Signer, h.fresh = chain.GenerateSigner(), true
	seed := h.Signer.Seed()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
	if err != nil {
		return err
	}
	return durable.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// Discard undoes a first use that came to nothing. It leaves an older home alone.
func (h *Home) Discard() error {
	if !h.fresh {
		return nil
	}
	return errors.Join(os.RemoveAll(h.Path("store")), os.Remove(h.Path("key")))
}

// Close gives up the lock.
func (h *Home) Close() error { return h.lock.Close() }
