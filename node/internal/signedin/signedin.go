// Package signedin remembers the browsers that may use a node's console.
//
// Each is one small file, named by the hash of the browser's token. So the home holds nothing
// to sign in with, several consoles of one node agree, and deleting the file signs the browser out.
package signedin

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"idrelay/eventstore/durable"
)

const (
	// Max is how many browsers can be signed in. The one that was seen longest ago makes way.
	Max     = 32
	maxName = 64
	version = 1
)

// A Browser is one that is signed in. Its Name is its own claim.
type Browser struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	SinceMs int64  `json:"since_ms"`
	// ID is the file's name, and SeenMs its time.
	ID     string `json:"id,omitempty"`
	SeenMs int64  `json:"seen_ms,omitempty"`
}

// A Register is the directory that holds them.
type Register string

// In returns the register of a node's home.
func In(home string) Register { return Register(filepath.Join(home, "browsers")) }

// IDOf returns the ID of the browser that has a token.
func IDOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

var isID = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

func (r Register) path(id string) string { return filepath.Join(string(r), id) }

// Add signs a browser in, and returns the token that it is to keep.
func (r Register) Add(name string) (token string, err error) {
	letters := []rune(name)
	text, err := json.Marshal(Browser{Version: version, Name: string(letters[:min(len(letters), maxName)]), SinceMs: time.Now().UnixMilli()})
	if err = cmp.Or(err, os.MkdirAll(string(r), 0o700)); err != nil {
		return "", err
	}
	for all := r.List(); len(all) >= Max && err == nil; all = all[:len(all)-1] {
		err = r.Remove(all[len(all)-1].ID)
	}
	if err != nil {
		return "", err
	}
	token = strings.ToLower(rand.Text())
	return token, durable.WriteFile(r.path(IDOf(token)), text)
}

// Has reports whether a browser is signed in.
func (r Register) Has(id string) bool {
	_, err := os.Stat(r.path(id))
	return isID(id) && err == nil
}

// Touch notes that a browser has connected.
func (r Register) Touch(id string) {
	_ = os.Chtimes(r.path(id), time.Time{}, time.Now()) // the time is only shown
}

// Remove signs a browser out, for good.
func (r Register) Remove(id string) error {
	if !isID(id) {
		return errors.New("no browser has that ID")
	}
	if err := os.Remove(r.path(id)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.SyncDir(string(r))
}

// List returns the browsers, the last seen first. One whose file is damaged has no name, and can still be signed out.
func (r Register) List() []Browser {
	all := []Browser{}
	files, _ := os.ReadDir(string(r))
	for _, file := range files {
		if info, err := file.Info(); err == nil && isID(file.Name()) {
			var b Browser
			text, _ := os.ReadFile(r.path(file.Name()))
			_ = json.Unmarshal(text, &b)
			b.ID, b.SeenMs = file.Name(), info.ModTime().UnixMilli()
			all = append(all, b)
		}
	}
	slices.SortStableFunc(all, func(a, b Browser) int { return cmp.Compare(b.SeenMs, a.SeenMs) })
	return all
}
