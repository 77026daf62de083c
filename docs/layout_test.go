// Package docs holds the tests that keep the manual true.
package docs

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// tree is the whole repository.
var tree = os.DirFS("..")

// files lists those with an extension, outside dot-folders and built releases.
func files(t *testing.T, extension string) (names []string) {
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if dir := path.Dir(name); dir == "dist" || dir != "." && dir[0] == '.' {
			return fs.SkipDir
		}
		if path.Ext(name) == extension {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found no %s files: %v", extension, err)
	}
	return names
}

// rows are those of the table in architecture.md, from the top.
var rows = []string{"chain", "eventstore", "session", "relay", "media", "node", "cmd", "docs"}

func rowOf(name string) int {
	top, _, _ := strings.Cut(name, "/")
	return slices.Index(rows, top)
}

func under(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}

func TestImportsPointOneWay(t *testing.T) {
	for _, name := range files(t, ".go") {
		if rowOf(name) < 0 {
			t.Errorf("%s is outside the layout's folders", name)
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		product := !strings.HasSuffix(name, "_test.go")
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imported, ours := strings.CutPrefix(imported, "idrelay/")
			switch {
			case !ours:
			case rowOf(imported) > rowOf(name):
				t.Errorf("%s imports %s, from a row below its own", name, imported)
			case name == "node/internal/page/ticket.go" && imported == "relay": // reads a ticket, which apps have no need to
			case product && under(name, "node/control", "node/edge", "node/console", "node/web", "node/internal/page") && !under(imported, "node", "chain"):
				t.Errorf("%s imports %s, and must use the API of package node instead", name, imported)
			case product && imported == "chain/vectortest":
				t.Errorf("%s imports %s, which is for tests", name, imported)
			}
		}
	}
}
