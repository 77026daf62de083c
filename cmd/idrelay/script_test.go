package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"idrelay": mainOrRelease}) }

// TestScript plays the transcripts in testdata/script. The README there lists their commands.
func TestScript(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/script")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	return testscript.Params{
		Dir: dir, RequireUniqueNames: true, Condition: groupIsOpen(true),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, raceOptions, "XDG_STATE_HOME="+filepath.Join(env.WorkDir, "state"))
			running := background{}
			env.Values[backgroundKey{}] = running
			env.Defer(func() {
				if err := running.stopAll(); err != nil {
					t.Errorf("%s: %v", filepath.Base(env.WorkDir), err)
				}
			})
			return nil
		},
		Cmds: map[string]scriptCommand{
			"on":      cmdOn,
			"exits":   positive(1, cmdExits),
			"await":   positive(3, cmdAwait),
			"start":   positive(1, cmdStart),
			"group":   positive(1, cmdGroup),
			"settle":  positive(2, cmdSettle),
			"spawn":   positive(2, cmdSpawn),
			"feed":    positive(2, cmdFeed),
			"expect":  positive(2, cmdExpect),
			"notices": positive(2, cmdNotices),
			"halt":    positive(1, cmdHalt),
			"ends":    positive(2, cmdEnds),
			"json":    positive(1, cmdJSON),
			"capture": positive(2, cmdCapture),
			"write":   positive(2, cmdWrite),
			"damage":  positive(1, cmdDamage),
			"certify": positive(0, cmdCertify),
			"browse":  positive(1, cmdBrowse),
			"mode":    positive(2, cmdMode),
		},
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// positive makes a command that cannot be negated.
func positive(leastArgs int, run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("takes no ! and at least %d arguments", leastArgs)
		}
		run(ts, args)
	}
}

func must[T any](value T, err error) func(*testscript.TestScript) T {
	return func(ts *testscript.TestScript) T {
		ts.Check(err)
		return value
	}
}

func runExpecting(ts *testscript.TestScript, want int, args ...string) {
	got, err := 0, ts.Exec("idrelay", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

func runOn(ts *testscript.TestScript, node string, args ...string) {
	cmdOn(ts, false, append([]string{node}, args...))
}

func cmdOn(ts *testscript.TestScript, negated bool, args []string) {
	want := 0
	if negated {
		want = exitFailure
	}
	runExpecting(ts, want, append([]string{"--home"}, args...)...)
}

func cmdExits(ts *testscript.TestScript, args []string) {
	runExpecting(ts, must(strconv.Atoi(args[0]))(ts), args[1:]...)
}

// until repeats a check that runs a process, which is all the pacing it needs.
func until(ts *testscript.TestScript, holds func() bool) {
	for began := time.Now(); !holds(); {
		if time.Since(began) > patience {
			ts.Fatalf("it never came true")
		}
	}
}

func pattern(ts *testscript.TestScript, text string) *regexp.Regexp {
	return must(regexp.Compile("(?m)" + text))(ts)
}

func cmdAwait(ts *testscript.TestScript, args []string) {
	wanted := pattern(ts, args[0])
	until(ts, func() bool {
		runOn(ts, args[1], args[2:]...)
		return wanted.MatchString(ts.ReadFile("stdout"))
	})
}

func cmdGroup(ts *testscript.TestScript, nodes []string) {
	create := []string{"group", "create", "team"}
	if ts.Value(encryptedKey{}) != nil {
		create = append(create, "--encrypted")
	}
	runOn(ts, nodes[0], create...)
	for _, joiner := range nodes[1:] {
		runOn(ts, nodes[0], "invite", "--json")
		runOn(ts, joiner, "join", field(ts, "ticket"))
	}
	if ts.Value(encryptedKey{}) != nil {
		saveWords(ts, nodes)
	}
	cmdSettle(ts, nodes)
}

func cmdSettle(ts *testscript.TestScript, nodes []string) {
	until(ts, func() bool {
		digests := map[string]bool{}
		for _, node := range nodes {
			runOn(ts, node, "status", "--json")
			digests[field(ts, "groups.0.digest")] = true
			for _, other := range nodes {
				reached := `"id":"` + ts.Getenv(other+"_id") + `","name":"[^"]*","path":"(direct|bridged)"`
				if other != node && !pattern(ts, reached).MatchString(ts.ReadFile("stdout")) {
					return false
				}
			}
		}
		return len(digests) == 1
	})
}
