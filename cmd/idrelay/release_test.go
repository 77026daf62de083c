package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

var withRelease = flag.Bool("release", false, "build the release from the git history, and test this build against it")

// releaseLink ends the name of a link, beside a home, to the program that runs that home's node and commands.
const releaseLink = ".release"

// mainOrRelease is the idrelay that tests run.
func mainOrRelease() {
	home := os.Getenv("IDRELAY_HOME")
	if i := slices.Index(os.Args[:len(os.Args)-1], "--home"); i >= 0 {
		home = os.Args[i+1]
	}
	if program, err := os.Readlink(home + releaseLink); err == nil {
		panic(syscall.Exec(program, os.Args, os.Environ()))
	}
	main()
}

// A releaseBuild is a checkout of the released commit, and its binary.
type releaseBuild struct{ commit, source, program string }

func buildRelease(t *testing.T) releaseBuild {
	commit, err := os.ReadFile("../../.ci/released-commit")
	check(t, err)
	dir := t.TempDir()
	r := releaseBuild{strings.TrimSpace(string(commit)), filepath.Join(dir, "source"), filepath.Join(dir, "idrelay")}
	for _, args := range [][]string{
		{"git", "clone", "--quiet", "--shared", "--no-checkout", "../..", r.source},
		{"git", "-C", r.source, "checkout", "--quiet", "--detach", r.commit},
		{"go", "-C", r.source, "build", "-buildvcs=true", "-o", r.program, "./cmd/idrelay"},
	} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("the release is built from a clone that has its commit. %s: %v\n%s", args, err, output)
		}
	}
	return r
}

// TestRelease holds this build to what the release promised.
func TestRelease(t *testing.T) {
	if !*withRelease {
		t.Skip("needs -release")
	}
	r := buildRelease(t)
	t.Run("transcripts", r.playItsTranscripts)
	t.Run("mixed", r.playMixedTranscripts)
	t.Run("migration after a stop", func(t *testing.T) { r.migrates(t, syscall.SIGTERM) })
	t.Run("migration after a kill", func(t *testing.T) { r.migrates(t, syscall.SIGKILL) })
	t.Run("the release hosts an edge", r.sharesAnAccount)
	t.Run("the release bridges", func(t *testing.T) { shareEverything(t, r.site, newSite) })
	t.Run("this build bridges", func(t *testing.T) { shareEverything(t, newSite, r.site) })
}

// forPeople matches the lines of a transcript that can check text meant for people.
var forPeople = regexp.MustCompile(`^(! )?(stdout|stderr|expect|notices|await) `).MatchString

// playItsTranscripts plays the release's transcripts on this build.
func (r releaseBuild) playItsTranscripts(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(r.source, "cmd/idrelay/testdata/script"))))
	reword(t, dir)
	testscript.Run(t, scriptParams(t, dir))
}

// reword makes the listed changes to the transcripts in dir.
func reword(t *testing.T, dir string) {
	const list = "testdata/reworded.txt"
	listed, err := txtar.ParseFile(list)
	check(t, err)
	for _, changes := range listed.Files {
		path := filepath.Join(dir, changes.Name)
		content, err := os.ReadFile(path)
		check(t, err)
		script := string(content)
		for pair := range slices.Chunk(slices.Collect(strings.Lines(string(changes.Data))), 2) {
			old, fresh := strings.TrimPrefix(pair[0], "- "), strings.TrimPrefix(pair[len(pair)-1], "+ ")
			if !forPeople(old) || !forPeople(fresh) || !strings.Contains(script, "\n"+old) {
				t.Fatalf("%s: %q is not a line that %s may change, followed by its replacement", changes.Name, pair, list)
			}
			script = strings.ReplaceAll(script, "\n"+old, "\n"+fresh)
		}
		check(t, os.WriteFile(path, []byte(script), 0o600))
	}
}

func (r releaseBuild) playMixedTranscripts(t *testing.T) {
	params := scriptParams(t, "testdata/mixed")
	params.Cmds["release"] = positive(1, func(ts *testscript.TestScript, nodes []string) {
		for _, node := range nodes {
			ts.Check(os.Symlink(r.program, ts.MkAbs(node+releaseLink)))
			runOn(ts, node, "version", "--json")
			cmdJSON(ts, []string{"commit=" + r.commit})
		}
	})
	params.Cmds["upgrade"] = positive(1, func(ts *testscript.TestScript, nodes []string) {
		for _, node := range nodes {
			ts.Check(os.Remove(ts.MkAbs(node + releaseLink)))
		}
	})
	testscript.Run(t, params)
}

// site returns a site that runs the release.
func (r releaseBuild) site(t *testing.T, name string) *site {
	s := newSite(t, name)
	check(t, os.Symlink(r.program, filepath.Join(s.dir, name+releaseLink)))
	if got := answerOf[versionInfo](s, "version").Commit; got != r.commit {
		t.Fatalf("%s runs commit %q, and not the release", name, got)
	}
	return s
}
