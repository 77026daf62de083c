package eventstore

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// alone runs a test again in a process of its own, since the limit on files is the process's.
func alone(t *testing.T) bool {
	if os.Getenv("TEST_ALONE") != "" {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TEST_ALONE=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func TestRunningOutOfFilesStopsWritesOnlyMeanwhile(t *testing.T) {
	if !alone(t) {
		return
	}
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	limit := func(files uint64) {
		check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: files, Max: usual.Max}))
	}
	dir := t.TempDir()
	s, l := found(t, dir)
	big, entries := message(strings.Repeat("x", 60<<10)), 1
	fill := func() (err error) {
		for range 200 { // three memtables
			if _, err = l.Commit(t.Context(), big); err != nil {
				return err
			}
			entries++
		}
		return nil
	}

	limit(0)
	refused, warning := fill(), s.Writable()
	limit(usual.Cur)
	if !errors.Is(refused, errNoFiles) || !errors.Is(warning, errNoFiles) {
		t.Fatalf("got %v, and the warning %v", refused, warning)
	}
	check(t, s.Writable())

	if got := len(readAll(t, l, l.Read(0))); got != entries {
		t.Fatalf("read %d entries of %d", got, entries)
	}
	check(t, fill())
	check(t, s.Close())

	_, l = found(t, dir)
	if got := len(readAll(t, l, l.Read(0))); got != entries || l.View().Branches(l.id) != 1 {
		t.Fatalf("after a restart: %d entries of %d, in %d branches", got, entries, l.View().Branches(l.id))
	}
	verifies(t, l)
}
