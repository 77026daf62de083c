package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/words"
	"idrelay/eventstore/durable"
)

const (
	recoveryName    = "recovery.json"
	recoveryVersion = 1
)

// A Recovery is what a node keeps of its owner's words. It has one for all its encrypted groups.
type Recovery struct {
	Version int       `json:"version"`
	Key     chain.Key `json:"key"`
	WrapKey []byte    `json:"wrap_key"`
	Check   chain.ID  `json:"check"`
	// Words is there only until the owner has confirmed having saved them.
	Words []byte `json:"words,omitempty"`
}

// Public returns all but the words.
func (r *Recovery) Public() people.Recovery {
	return people.Recovery{Key: r.Key, WrapKey: r.WrapKey, Check: r.Check}
}

func (h *Home) loadRecovery() (r *Recovery, err error) {
	path := h.Path(recoveryName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &r); err != nil || r == nil || r.Version > recoveryVersion || len(r.WrapKey) != people.WrapKeySize {
		return nil, fmt.Errorf("%s is damaged, or from a newer idrelay; restore it from a backup, or upgrade", path)
	}
	return r, nil
}

func (h *Home) saveRecovery(public people.Recovery, unsaved []byte) (*Recovery, error) {
	r := &Recovery{Version: recoveryVersion, Key: public.Key, WrapKey: public.WrapKey, Check: public.Check, Words: unsaved}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return r, durable.WriteFile(h.Path(recoveryName), append(text, '\n'))
}

// EnsureRecovery returns the node's, and first makes new words if it has none.
func (h *Home) EnsureRecovery() (*Recovery, error) {
	h.recovering.Lock()
	defer h.recovering.Unlock()
	if r, err := h.loadRecovery(); r != nil || err != nil {
		return r, err
	}
	w := words.New()
	return h.saveRecovery(w.Recovery(), w[:])
}

// Recovery returns nil for a node that has never been in an encrypted group.
func (h *Home) Recovery() (*Recovery, error) {
	h.recovering.Lock()
	defer h.recovering.Unlock()
	return h.loadRecovery()
}

// KeepRecovery makes the node keep all but the words of a recovery key. Unless approve
// refuses, that replaces what it had, and wipes any words. approve is not asked if it had nothing.
func (h *Home) KeepRecovery(public people.Recovery, approve func(old *Recovery) (replace bool, err error)) error {
	h.recovering.Lock()
	defer h.recovering.Unlock()
	old, err := h.loadRecovery()
	replace := old == nil
	if old != nil {
		replace, err = approve(old)
	}
	if err == nil && replace {
		_, err = h.saveRecovery(public, nil)
	}
	return err
}
