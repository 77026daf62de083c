package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"idrelay/chain"
	"idrelay/eventstore/durable"
)

const settingsVersion = 1

// Settings are what a node remembers of its owner's choices.
type Settings struct {
	Version      int    `json:"version"`
	Name         string `json:"name,omitempty"`
	PrivacyRelay string `json:"privacy_relay,omitempty"`
	KeepFiles    uint64 `json:"keep_files,omitempty"`
	// Group is the one to take when none is named.
	Group chain.ID `json:"group,omitzero"`
	// Ports holds the port picked for each listen address that left it open.
	Ports map[string]int `json:"ports,omitempty"`
	// Forgotten holds the tags of the groups that the node was told to forget.
	Forgotten []chain.ID `json:"forgotten,omitempty"`
}

// Settings returns a copy of the current ones.
func (h *Home) Settings() Settings {
	s := *h.settings.Load()
	s.Ports = maps.Clone(s.Ports)
	return s
}

func (h *Home) loadSettings() (err error) {
	path, s := h.Path(settingsName), &Settings{Version: settingsVersion, Ports: map[string]int{}}
	h.settings.Store(s)
	if h.saved, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(h.saved, s); err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or delete it and give [node.Open its Config] again", path, err)
	}
	if s.Version > settingsVersion {
		return fmt.Errorf("%s is from a newer idrelay than this one; upgrade idrelay", path)
	}
	return nil
}

// ChangeSettings makes a change once it is on disk. It writes nothing if all is as before.
func (h *Home) ChangeSettings(change func(*Settings)) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	s := h.Settings()
	change(&s)
	text, err := json.MarshalIndent(s, "", "  ")
	if text = append(text, '\n'); err != nil || string(text) == string(h.saved) {
		return err
	}
	path := h.Path(settingsName)
	target, _ := filepath.EvalSymlinks(path) // a link is the user's, and stays
	if err = durable.WriteFile(cmp.Or(target, path), text); err == nil {
		h.saved = text
		h.settings.Store(&s)
	}
	return err
}
