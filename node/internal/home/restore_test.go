package home

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"idrelay/eventstore"
	"idrelay/node/internal/backupfile"
)

// pack makes a backup with a right checksum, whatever it holds.
func (f files) pack(t *testing.T) []byte {
	var backup bytes.Buffer
	_, err := backupfile.Write(t.Context(), &backup, func(add backupfile.Visitor) (err error) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			err = errors.Join(err, add(name, int64(len(f[name])), strings.NewReader(f[name])))
		}
		return err
	})
	check(t, err)
	return backup.Bytes()
}

func leastBackup(t *testing.T) files {
	return files{"key": someKey(t), "settings.json": someSettings, "store/FORMAT": "idrelay store format 1\n"}
}

func TestAFaultyBackupLeavesNothing(t *testing.T) {
	good := leastBackup(t)
	whole := good.pack(t)
	withHeader := func(header tar.Header) []byte {
		var extra bytes.Buffer
		check(t, tar.NewWriter(&extra).WriteHeader(&header))
		return slices.Concat(whole[:1024], extra.Bytes(), whole[1024:])
	}
	outside := t.TempDir()
	for name, c := range map[string]struct {
		backup []byte
		words  string
	}{
		"nothing":          {nil, "not an idrelay backup"},
		"an export":        {[]byte("idrelay export 1 group\n"), "[Node.Import]"},
		"cut off":          {whole[:len(whole)-1], "damaged or incomplete"},
		"a later format":   {bytes.Replace(whole, []byte("backup 1"), []byte("backup 2"), 1), "upgrade idrelay"},
		"a later store":    {good.with(files{"store/FORMAT": "idrelay store format 999\n"}).pack(t), "upgrade idrelay"},
		"no store":         {files{"key": good["key"], "settings.json": someSettings}.pack(t), "lacks"},
		"a bad key":        {good.with(files{"key": "x"}).pack(t), "not an Ed25519 key"},
		"a huge key":       {good.with(files{"key": strings.Repeat("x", 2<<20)}).pack(t), "no part of a home"},
		"a stray file":     {good.with(files{"run/x": ""}).pack(t), "no part of a home"},
		"a way up":         {good.with(files{"store/../../../../x": ""}).pack(t), "not a plain file"},
		"a Windows way up": {good.with(files{`store/..\..\x`: ""}).pack(t), "not a plain file"},
		"an absolute path": {good.with(files{filepath.Join(outside, "x"): ""}).pack(t), "not a plain file"},
		"a symbolic link":  {withHeader(tar.Header{Name: "store/blobs", Typeflag: tar.TypeSymlink, Linkname: outside}), "not a plain file"},
		"a hard link":      {withHeader(tar.Header{Name: "store/x", Typeflag: tar.TypeLink, Linkname: "key"}), "not a plain file"},
		"a second key":     {withHeader(tar.Header{Name: "key"}), "exists"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, dir := range []string{outside, filepath.Join(outside, "new", "home")} {
				if _, err := Restore(t.Context(), dir, bytes.NewReader(c.backup), eventstore.Options{}); err == nil || !strings.Contains(err.Error(), c.words) {
					t.Errorf("got %v, want %q", err, c.words)
				}
				if left := picture(t, outside); len(left) != 1 {
					t.Fatalf("it left %q", left)
				}
			}
		})
	}
}

func TestEveryByteOfABackupIsChecked(t *testing.T) {
	whole := leastBackup(t).pack(t)
	passes := func(backup []byte) bool {
		return backupfile.Read(t.Context(), bytes.NewReader(backup), func(string, int64, io.Reader) error { return nil }) == nil
	}
	if !passes(whole) || passes(append(slices.Clone(whole), 0)) {
		t.Fatal("a backup must pass as it is, and not with more after it")
	}
	for i := range whole {
		flipped := slices.Clone(whole)
		if flipped[i] ^= 1; passes(flipped) || passes(whole[:i]) {
			t.Fatalf("a flip or a cut at byte %d passes", i)
		}
	}
}

func TestARestoreTakesOnlyAnEmptyHomeOrItsOwnLeavings(t *testing.T) {
	good := leastBackup(t)
	for name, c := range map[string]struct {
		there files
		ok    bool
	}{
		"a mount point":          {files{"lost+found/": ""}, true},
		"killed while unpacking": {files{"lock": "", stagingName + "/store/x": "", stagingName + "/key": ""}, true},
		"killed while moving":    {files{"lock": "", "store/x": "", "settings.json": "", stagingName + "/key": ""}, true},
		"a home":                 {usedHome(good["key"]), false},
		"a hidden file":          {files{".profile": "mine"}, false},
		"another's lock":         {files{"lock": "4711"}, false},
		"a store put in since":   {files{"store/x": "mine", stagingName + "/store/": "", stagingName + "/key": ""}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := c.there.lay(t)
			before := picture(t, dir)
			id, err := Restore(t.Context(), dir, bytes.NewReader(good.pack(t)), eventstore.Options{})
			if !c.ok {
				if err == nil || !strings.Contains(err.Error(), "not empty") || !maps.Equal(before, picture(t, dir)) {
					t.Fatalf("got %v, and %q", err, picture(t, dir))
				}
				return
			}
			check(t, err)
			h, err := Open(dir)
			check(t, err)
			check(t, h.Close())
			if _, err := os.Stat(h.Path("store/x")); err == nil || h.has(stagingName) || h.Signer.Key() != id || h.Settings().Name != "ana" {
				t.Fatalf("the home is %q", picture(t, dir))
			}
		})
	}
}
