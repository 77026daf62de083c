// Package vectortest holds each format to its file in docs/vectors.
//
// It serves this module's tests, and is not an API for apps.
package vectortest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the files in docs/vectors")

// Pinned returns what a vector file holds, which must be what this code makes.
func Pinned[T any](t *testing.T, name string, made T) (stored T) {
	t.Helper()
	path := filepath.Join(root(t), "docs", "vectors", name)
	want, err := json.MarshalIndent(made, "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(path, want, 0o644)
	}
	got, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr, json.Unmarshal(got, &stored)); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("the format no longer matches %s; if that is meant, run with -update", name)
	}
	return stored
}

func root(t *testing.T) string {
	for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the module")
	return ""
}

// Hex is bytes that a vector file holds as hex.
type Hex []byte

// MarshalText implements [encoding.TextMarshaler].
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}
