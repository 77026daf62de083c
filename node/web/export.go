package web

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Export writes the page into a directory for a static host, and returns the files' names there. The copy works
// with any member that serves browsers. The directory must be new, empty, or hold an earlier copy, which is written over.
//
// The program is written three times: plain, and as .br and .gz for hosts that serve those in its place.
func Export(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A static host's directory may have hidden files of its own, such as .git.
	foreign := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] != '.' })
	if _, err := os.Stat(filepath.Join(dir, program)); foreign && err != nil {
		return nil, fmt.Errorf("%s holds other files, which the page could overwrite; give a new or empty directory", dir)
	}
	contents := map[string][]byte{program + ".br": site()[program].brotli, program + ".gz": site()[program].gzipped()}
	for name, f := range site() {
		contents[name] = f.plain()
	}
	names := slices.Sorted(maps.Keys(contents))
	// The program marks a copy, so it goes first. Browsers update when the service worker changes, so it goes last.
	for _, name := range slices.Concat([]string{program}, slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == program || n == serviceWorker }), []string{serviceWorker}) {
		target := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(target, contents[name], 0o644); err != nil {
			return nil, err
		}
	}
	return names, nil
}
