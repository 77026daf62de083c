package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var allEncrypted = flag.Bool("all-encrypted", false, "play every transcript that has the command group in an encrypted group, and not just a few")

// encryptedKey is set among a transcript's values if its group is to be encrypted.
type encryptedKey struct{}

// TestOpenScriptsInAnEncryptedGroup plays transcripts that were written for an open group.
func TestOpenScriptsInAnEncryptedGroup(t *testing.T) {
	params := scriptParams(t, "")
	paths, err := filepath.Glob("testdata/script/*.txtar")
	check(t, err)
	for _, path := range paths {
		script, err := os.ReadFile(path)
		check(t, err)
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		if strings.Contains(string(script), "\ngroup ") && (*allEncrypted || slices.Contains([]string{"members", "log", "save", "sessions", "states"}, name)) {
			params.Files = append(params.Files, path)
		}
	}
	setup := params.Setup
	params.Condition = groupIsOpen(false)
	params.Setup = func(env *testscript.Env) error {
		env.Values[encryptedKey{}] = true
		return setup(env)
	}
	testscript.Run(t, params)
}

// saveWords ends the warning that such a transcript does not expect.
func saveWords(ts *testscript.TestScript, nodes []string) {
	for _, node := range nodes {
		runOn(ts, node, "recovery", "show", "--json")
		confirm := exec.Command("idrelay", "--home", ts.MkAbs(node), "recovery", "confirm") //nolint:noctx // a transcript has no context
		confirm.Stdin = strings.NewReader(field(ts, "words"))
		ts.Check(confirm.Run())
	}
}

// groupIsOpen gives transcripts the condition [open], for lines that count events, since keys and shares are events too.
func groupIsOpen(open bool) func(string) (bool, error) {
	return func(condition string) (bool, error) {
		if condition != "open" {
			return false, fmt.Errorf("there is no condition %q", condition)
		}
		return open, nil
	}
}
