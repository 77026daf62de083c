package eventstore

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/internal/format1"
)

// The first release made testdata/format-1.zip, of a random history with forks, retractions, expiring
// payloads and unfoldings. It is never made again. told.txt there is what that release read from it.
func oldStore(t *testing.T) (dir string, options Options) {
	archive, err := zip.OpenReader("testdata/format-1.zip")
	check(t, err)
	dir = t.TempDir()
	check(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	return dir, Options{Now: func() time.Time { return epoch }, Marks: func(e *chain.Event) []Mark {
		return map[string][]Mark{"chat.message": {{Todo: true}}}[e.Kind]
	}}
}

var oldFounder = chain.NewSigner([32]byte{})

func opensAsItWas(t *testing.T, dir string, options Options) *Log {
	t.Helper()
	l := open(t, dir, oldFounder, options).Logs()[0]
	var told bytes.Buffer
	for _, after := range []uint64{0, l.View().Cursor() / 3, 2 * l.View().Cursor() / 3} {
		for _, e := range readAll(t, l, l.Read(after)) {
			fmt.Fprintln(&told, e.Cursor, e.ID.Short(), e.Via, string(e.Trail), len(e.Body), e.Retracted, e.Restored, e.Parts)
		}
	}
	todos, _, err := l.View().Todos(0, 1000)
	for _, e := range todos {
		fmt.Fprintln(&told, "todo", e.Cursor)
	}
	fmt.Fprintln(&told, l.View().Digest())
	memos, unread := l.Scan(nil, nil, 10)
	want, _ := os.ReadFile(filepath.Join(dir, "told.txt"))
	if check(t, errors.Join(err, unread)); told.String() != string(want) || fmt.Sprintf("%s", memos) != "[{a note} {empty }]" || format1.Exists(dir) {
		t.Fatalf("with the notes %s, it reads\n%s", memos, &told)
	}
	return l
}

func TestFormat1MovesOverUnchanged(t *testing.T) {
	dir, options := oldStore(t)
	l := opensAsItWas(t, dir, options)
	verifies(t, l)
	everything, _ := l.View().Everything()
	linked := logOf(t, open(t, t.TempDir(), chain.GenerateSigner(), options), l.id)
	check(t, linked.Take(t.Context(), &Source{Complete: true}, eventsIn(t, l, everything)...))
	for _, e := range readAll(t, l, l.Read(0)) {
		if other, err := linked.View().Get(e.Ref()); err != nil || other.Order() != e.Order() {
			t.Fatalf("the event at %d has another order than on a new node: %v", e.Cursor, err)
		}
	}
	if cited := say(t, l, message("more")).After; len(cited) > 0 {
		t.Fatal("it cites again what it had cited")
	}
}

// The store asks for the free space before each write, so a copy made then is what a kill there would leave.
func TestAMigrationMayBeKilledAnywhere(t *testing.T) {
	dir, options := oldStore(t)
	var killed []string
	watching := options
	watching.FreeSpace = func() (uint64, error) {
		killed = append(killed, t.TempDir())
		copyDir(t, dir, killed[len(killed)-1])
		return 1 << 40, nil
	}
	check(t, migrate(dir, oldFounder, watching.filled(dir)))
	for _, step := range []func() error{
		func() error { return nil },
		func() error { return writeFormat(dir) },
		func() error { return os.Rename(filepath.Join(dir, migratingDir), filepath.Join(dir, groupsDir)) },
		func() error { return os.RemoveAll(filepath.Join(dir, format1.Payloads)) },
		func() error { return os.Remove(filepath.Join(dir, format1.Database, "MANIFEST")) },
	} {
		check(t, step())
		_, _ = watching.FreeSpace()
	}
	for _, dir := range killed {
		check(t, opensAsItWas(t, dir, options).store.Close())
	}
}

func TestAMigrationWithTooLittleRoomChangesNothing(t *testing.T) {
	dir, options := oldStore(t)
	before := readFiles(t, dir)
	options.FreeSpace = func() (uint64, error) { return 30 << 20, nil }
	_, err := Open(dir, oldFounder, options)
	if !errors.Is(err, ErrDiskFull) || !strings.Contains(err.Error(), "needs 41 MiB") || !bytes.Equal(readFiles(t, dir), before) {
		t.Fatal(err)
	}
}

func TestDamageInFormat1KeepsItsPlaceAndHeals(t *testing.T) {
	whole, options := oldStore(t)
	peer := opensAsItWas(t, whole, options)
	dir, _ := oldStore(t)
	path := filepath.Join(dir, format1.Database, "000001.sst")
	table, err := os.ReadFile(path)
	check(t, err)
	for _, text := range []string{"message number", "member.join"} {
		table[bytes.Index(table, []byte(text))] ^= 1
	}
	check(t, os.WriteFile(path, table, 0o600))
	l := open(t, dir, oldFounder, options).Logs()[0]
	if l.Damage().Events != 1 { // an act had a second copy
		t.Fatalf("%+v", l.Damage())
	}
	healFrom(t, l, peer)
	sameAt := func(a, b Entry) bool { return a.ID == b.ID && a.Cursor == b.Cursor && bytes.Equal(a.Body, b.Body) }
	if verifies(t, l); !slices.EqualFunc(readAll(t, l, l.Read(0)), readAll(t, peer, peer.Read(0)), sameAt) {
		t.Fatal("it differs from a store that was never damaged")
	}
}
