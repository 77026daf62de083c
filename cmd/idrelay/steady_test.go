package main

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileThatChangesWhileItIsReadNeverEnds(t *testing.T) {
	content := bytes.Repeat([]byte("a"), 1000)
	other := bytes.ToUpper(content)
	for _, c := range []struct {
		name, want string
		change     func(path string, before fs.FileInfo) error
	}{
		{"left alone", "", func(string, fs.FileInfo) error { return nil }},
		{"made read-only", "", func(path string, _ fs.FileInfo) error { return os.Chmod(path, 0o400) }},
		{"truncated", "was truncated", func(path string, _ fs.FileInfo) error { return os.Truncate(path, 600) }},
		{"grown", "grew", func(path string, _ fs.FileInfo) error { return os.Truncate(path, 1001) }},
		{"rewritten", "was rewritten", func(path string, _ fs.FileInfo) error { return os.WriteFile(path, other, 0o600) }},
		{"rewritten under its old time", "was rewritten", func(path string, before fs.FileInfo) error {
			if err := os.WriteFile(path, other, 0o600); err != nil {
				return err
			}
			return os.Chtimes(path, before.ModTime(), before.ModTime())
		}},
		{"replaced", "was replaced", func(path string, _ fs.FileInfo) error {
			if err := os.WriteFile(path+".new", other, 0o600); err != nil {
				return err
			}
			return os.Rename(path+".new", path)
		}},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		err := openInput(path, func(file *os.File, info fs.FileInfo) error {
			reader := steady(file, file, info, path)
			if _, err := io.CopyN(io.Discard, reader, 500); err != nil {
				t.Fatal(err)
			}
			if err := c.change(path, info); err != nil {
				t.Fatal(err)
			}
			_, err := io.ReadAll(reader)
			return err
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), path+" "+c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
