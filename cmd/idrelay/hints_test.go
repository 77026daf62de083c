package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// A library is what the packages outside cmd say, and the names that the public ones declare.
type library struct {
	// texts holds each string by its place.
	texts map[string]string
	// names are spelled as in a doc link: node.Open, Group.Members, Config.Home.
	names map[string]bool
}

func readLibrary(t *testing.T) library {
	l, files := library{map[string]string{}, map[string]bool{}}, token.NewFileSet()
	for _, top := range []string{"chain", "eventstore", "session", "relay", "media", "node"} {
		err := filepath.WalkDir(filepath.Join("..", "..", top), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "browser" { // only tests use it, and the flags are the browsers'
				return fs.SkipDir
			}
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, 0)
			if err == nil {
				l.addTexts(files, file)
				if top == "node" && !strings.Contains(path, "internal") {
					l.addNames(file)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func (l library) addTexts(files *token.FileSet, file *ast.File) {
	for n := range ast.Preorder(file) {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			l.texts[files.Position(n.Pos()).String()], _ = strconv.Unquote(literal.Value)
		}
	}
}

func (l library) addNames(file *ast.File) {
	add := func(owner *ast.Ident, names ...*ast.Ident) {
		for _, name := range names {
			l.names[owner.Name+"."+name.Name] = true
		}
	}
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.ValueSpec:
			add(file.Name, n.Names...)
		case *ast.TypeSpec:
			if fields, ok := n.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					add(n.Name, field.Names...)
				}
			}
		case *ast.FuncDecl:
			if n.Recv == nil {
				add(file.Name, n.Name)
				continue
			}
			for part := range ast.Preorder(n.Recv.List[0].Type) {
				if owner, ok := part.(*ast.Ident); ok {
					add(owner, n.Name)
				}
			}
		}
	}
}

func TestTheLibraryNamesNoCommandOrFlag(t *testing.T) {
	var commands []string
	for _, command := range new(cli).root().Commands() {
		commands = append(commands, command.Name())
	}
	named := regexp.MustCompile("(^|[^\\w-])--[a-z]|(`|\\bidrelay )(" + strings.Join(commands, "|") + `)\b`)
	// These speak of a format that shares its name with a command.
	format := regexp.MustCompile(`an idrelay (export|backup)|^idrelay (export|backup) %d`)
	for _, text := range []string{"see `idrelay status`", "idrelay edge account list", "--mdns needs a port", "(`live watch`)"} {
		if !named.MatchString(text) {
			t.Errorf("%q would go unnoticed", text)
		}
	}
	for place, text := range readLibrary(t).texts {
		// The browser's program words the steps itself, as hints.go does.
		if !strings.Contains(place, "web/internal/member") && named.MatchString(format.ReplaceAllString(text, "")) {
			t.Errorf("%s: %q speaks of the command line; name the step as in [Group.Members], and word it in hints.go", place, text)
		}
	}
}

func TestEachStepIsInTheGoAPIAndHasAHint(t *testing.T) {
	l, used := readLibrary(t), map[string]bool{}
	steps := regexp.MustCompile(`\[(([A-Za-z]+\.[A-Z]\w*)[\w. ]*?)( for %s)?\]`)
	for place, text := range l.texts {
		for _, match := range steps.FindAllStringSubmatch(text, -1) {
			step, name, hasSubject := match[1], match[2], match[3] != ""
			used[step] = true
			if !l.names[name] {
				t.Errorf("%s: the Go API has no %s", place, name)
			}
			if hint, ok := hints[step]; !ok || strings.Contains(hint, "%s") != hasSubject {
				t.Errorf("%s: hints.go has no fitting words for %s", place, match[0])
			}
		}
	}
	for step := range hints {
		if !used[step] {
			t.Errorf("the library never names [%s]", step)
		}
	}
}

func TestEachHintNamesARealCommandOrFlag(t *testing.T) {
	root := new(cli).root()
	flags := map[string]bool{}
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(commands[0].LocalFlags().FlagUsages(), -1) {
			flags[flag] = true
		}
	}
	for _, hint := range hints {
		if line, quoted := strings.CutPrefix(hint, "`"); quoted {
			line, _, _ = strings.Cut(strings.TrimPrefix(line, "idrelay "), "`")
			if command, _, err := root.Find(strings.Fields(line)); err != nil || command.Args == nil {
				t.Errorf("%s names no command", hint)
			}
		}
		if flag := regexp.MustCompile(`--[a-z-]+`).FindString(hint); flag != "" && !flags[flag] {
			t.Errorf("%s names no flag", hint)
		}
	}
}
