//go:build !js

package index

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func openIn(t *testing.T, dir string) (*Index, <-chan error) {
	broke := make(chan error, 16)
	x := Open(Options{Dir: dir, Room: func(uint64) error { return nil }, Broke: func(cause error) { broke <- cause }})
	t.Cleanup(x.Close)
	return x, broke
}

func fill(table Table, round int) error {
	var changes []Change
	for i := range 1000 {
		changes = append(changes, Change{fmt.Appendf(nil, "%03d/%04d", round, i), make([]byte, 1000)})
	}
	return table.Write(changes...)
}

func TestManyRunsLeaveFewTablesAndEveryKey(t *testing.T) {
	dir := t.TempDir()
	const runs = 20
	for run := range runs {
		x, _ := openIn(t, dir)
		table, ok := x.Table("t")
		if run == 0 {
			table, _ = x.Fresh("t")
		} else if !ok {
			t.Fatalf("run %d lost the table", run)
		}
		if err := table.Write(Change{fmt.Append(nil, run), []byte{}}, Change{[]byte("deleted"), nil}); err != nil {
			t.Fatal(err)
		}
		keys := 0
		if err := table.Scan(nil, nil, func(_, _ []byte) bool { keys++; return true }); err != nil || keys != run+1 {
			t.Fatalf("run %d has %d keys: %v", run, keys, err)
		}
		x.Close()
	}
	if tables, _ := filepath.Glob(filepath.Join(dir, "*", "*.sst")); len(tables) > mergeAt+2 {
		t.Fatalf("%d tables", len(tables))
	}
}

// Badger tries a failed flush again for ever, and tells only its logger.
func TestAFailedFlushGivesTheTablesUpAndHangsNobody(t *testing.T) {
	x, broke := openIn(t, t.TempDir())
	table, err := x.Fresh("t")
	// The next tables' names are taken.
	for n := range 3 {
		err = errors.Join(err, os.Mkdir(filepath.Join(table.db.dir, fmt.Sprintf("%06d.sst", n+1)), 0o700))
	}
	for round := 0; err == nil; round++ {
		err = fill(table, round)
	}
	if _, unread := table.Get([]byte("any")); !errors.Is(err, ErrBroken) || !errors.Is(unread, ErrBroken) {
		t.Fatalf("writing gives %v, and reading %v", err, unread)
	}
	t.Log(<-broke)
	if table, err = x.Fresh("t"); err != nil || fill(table, 0) != nil {
		t.Fatalf("a fresh table gives %v", err)
	}
}

func TestDamageToARunningIndexIsNoticed(t *testing.T) {
	x, _ := openIn(t, t.TempDir())
	table, err := x.Fresh("t")
	if err = errors.Join(err, fill(table, 0)); err != nil {
		t.Fatal(err)
	}
	x.Close()
	x, broke := openIn(t, x.options.Dir)
	table, _ = x.Table("t")
	paths, _ := filepath.Glob(filepath.Join(table.db.dir, "*.sst"))
	file, err := os.OpenFile(paths[0], os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteAt(make([]byte, 4096), 8192)
		err = errors.Join(err, file.Close())
	}
	if x.Check(); err != nil || table.Sound() || len(broke) == 0 {
		t.Fatalf("it is still trusted: %v", err)
	}
}

func TestATableThatIsReplacedLeavesNoKeys(t *testing.T) {
	x, _ := openIn(t, t.TempDir())
	for range 3 {
		table, err := x.Fresh("t")
		for round := range 5 {
			err = errors.Join(err, fill(table, round))
		}
		keys := 0
		err = errors.Join(err, Table{db: table.db}.Scan(nil, nil, func(_, _ []byte) bool { keys++; return true }))
		if err != nil || keys != 5000+2 { // with the directory's
			t.Fatalf("%d keys: %v", keys, err)
		}
	}
}

func TestManyMayClearAtOnce(t *testing.T) {
	x, _ := openIn(t, "")
	var work sync.WaitGroup
	for range 4 {
		work.Go(func() {
			for range 10 {
				table, err := x.Fresh("t")
				if x.Clear(); err != nil || table.Sound() {
					t.Errorf("it is still in use: %v", err)
				}
			}
		})
	}
	work.Wait()
}
