package home

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files are contents by name. A name that ends in / is a directory, and "-> TARGET" is a link.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func (f files) lay(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, link := strings.CutPrefix(content, "-> "); link {
			check(t, os.Symlink(target, path))
		} else if strings.HasSuffix(name, "/") {
			check(t, os.MkdirAll(path, 0o755))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

// picture returns the mode and content of all that is in a directory.
func picture(t *testing.T, dir string) files {
	found := files{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		content, _ := os.ReadFile(filepath.Join(dir, name))
		found[name] = fmt.Sprint(info.Mode(), string(content))
		return err
	}))
	return found
}

func someKey(t *testing.T) string {
	h, err := Open(t.TempDir())
	check(t, err)
	check(t, h.Close())
	return string(h.peek(keyName))
}

const someSettings = "{\n  \"version\": 1,\n  \"name\": \"ana\"\n}\n"

func usedHome(key string) files {
	return files{"key": key, "lock": "", "settings.json": someSettings, "store/FORMAT": "idrelay store format 1\n", "run/": ""}
}

func TestWhatIsInTheWayIsLeftAsItWas(t *testing.T) {
	key := someKey(t)
	for name, f := range map[string]files{
		"files in run":                   {"run/results.csv": "1,2"},
		"an empty run":                   {"run/": ""},
		"a script named run":             {"run": "#!/bin/sh"},
		"run as a link":                  {"run": "-> jobs", "jobs/": "", "key": key},
		"a name like a spool":            {"run/import20240101": "rows", "lock": ""},
		"files in run, beside a key":     {"run/results.csv": "1,2", "key": key},
		"a file for a socket":            usedHome(key).with(files{"run/control.sock": "notes"}),
		"an editor's settings":           {"settings.json": `{"editor.fontSize": 14}`},
		"settings that look like ours":   {"settings.json": someSettings},
		"the same, with a pid file":      {"settings.json": someSettings, "lock": "4711"},
		"empty settings":                 {"settings.json": ""},
		"settings beside a key":          {"settings.json": `{"version": 1, "theme": "dark"}`, "key": key},
		"settings put in a home":         usedHome(key).with(files{"settings.json": `{"theme": "dark"}`}),
		"settings as a link to nowhere":  {"settings.json": "-> elsewhere"},
		"another kind of key":            {"key": "hunter2"},
		"a folder of keys":               {"key/door": "1234"},
		"a key as a link to nowhere":     {"key": "-> unmounted/key"},
		"a lock as a link to nowhere":    {"lock": "-> host.4711"},
		"a shop":                         {"store/prices.csv": "1,2"},
		"a shop beside a key":            {"store/expiring/0000000001": "milk", "key": key},
		"a store as a link to nowhere":   {"store": "-> unmounted/store"},
		"a restore that has not ended":   {stagingName + "/store/": ""},
		"a file named store, with a key": {"store": "x", "key": key},
	} {
		t.Run(name, func(t *testing.T) {
			dir := f.lay(t)
			before := picture(t, dir)
			if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), dir) {
				t.Errorf("got %v, want a refusal that names the place", err)
			}
			if after := picture(t, dir); !maps.Equal(before, after) {
				t.Errorf("it was %q, and is %q", before, after)
			}
		})
	}
}

func TestAHomeOpensAmongOtherFiles(t *testing.T) {
	key := someKey(t)
	others := files{"notes.txt": "mine", ".draft.1.tmp": "mine", "docs/run/key": "mine"}
	for name, c := range map[string]struct{ home, theirs, leftovers files }{
		"unrelated files alone":     {home: files{}, theirs: files{"lock": "4711"}},
		"a key alone":               {home: files{"key": key}},
		"a key and its settings":    {home: files{"key": key, "settings.json": someSettings}},
		"a first start that failed": {home: files{"lock": "", "run/": "", "settings.json": someSettings}},
		"a store just begun":        {home: files{"key": key, "store/.FORMAT.1.tmp": "", "store/lost+found/": ""}},
		"settings mended by hand":   {home: usedHome(key).with(files{"settings.json": `{"name": "ana"}`})},
		"settings behind a link":    {home: usedHome(key).with(files{"settings.json": "-> real.json", "real.json": someSettings})},
		"a node that was killed": {
			home: usedHome(key), theirs: files{"run/notes.txt": "mine", "run/import1": "mine", "run/old/control.sock": ""},
			leftovers: files{"run/control.sock": "-> /gone/s", "run/import2718281828": "idrelay export", "run/.idrelay.1.tmp/badger/MANIFEST": ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := c.home.with(others).with(c.theirs).with(c.leftovers).lay(t)
			before := picture(t, dir)
			h, err := Open(dir)
			check(t, err)
			check(t, h.ChangeSettings(func(s *Settings) { s.Name = "ben" }))
			if c.home["key"] != "" && h.Signer.Key() != parseKey([]byte(key)).Key() {
				t.Error("the key has changed")
			}
			check(t, h.Discard())
			check(t, h.Close())
			after := picture(t, dir)
			for name := range others.with(c.theirs).with(files{".": ""}) {
				if before[name] != after[name] {
					t.Errorf("%s was %q, and is %q", name, before[name], after[name])
				}
			}
			for name := range c.leftovers {
				if h.has(name) {
					t.Errorf("%s is still there", name)
				}
			}
			if h.has("real.json") && !strings.Contains(after["real.json"], "ben") {
				t.Error("the link was replaced")
			}
		})
	}
}
