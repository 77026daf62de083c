package eventstore

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"idrelay/chain"
)

func byText(e *chain.Event) []Mark { return []Mark{{Key: e.Payload()}} }

func marked(t *testing.T, l *Log, prefix string) (n int) {
	check(t, l.View().Marked([]byte(prefix), nil, func(Entry) bool { n++; return true }))
	return n
}

func TestTheIndexIsMadeAgainOnlyWhenItIsInDoubt(t *testing.T) {
	dir := t.TempDir()
	var seen atomic.Int64
	options := Options{Marks: func(e *chain.Event) []Mark { seen.Add(1); return byText(e) }}
	s, l := found(t, dir, options)
	say(t, l, message("marked"))
	killed := t.TempDir()
	copyDir(t, dir, killed)
	check(t, s.Close())
	later := options
	later.IndexVersion = "with another index"
	for _, c := range []struct {
		dir     string
		options Options
		indexed int64
	}{{dir, options, 0}, {dir, options, 0}, {killed, options, 2}, {dir, later, 2}, {dir, later, 0}} {
		seen.Store(0)
		s, l := found(t, c.dir, c.options)
		if marked(t, l, "marked") != 1 || seen.Load() != c.indexed {
			t.Fatalf("%+v: indexed %d events", c, seen.Load())
		}
		check(t, s.Close())
	}
}

func TestReadersAndWritersOutliveTheIndex(t *testing.T) {
	s, l := found(t, t.TempDir(), Options{Marks: byText})
	var work sync.WaitGroup
	done := make(chan struct{})
	work.Go(func() {
		defer close(done)
		for i := range 300 {
			e, text := say(t, l, message(fmt.Sprintf("m%03d", i))), fmt.Append(nil, i)
			check(t, l.Put(Pair{[]byte("note"), text}))
			if i%50 == 0 {
				work.Go(s.index.Clear)
			}
			memo, err := l.Get([]byte("note"))
			if _, unfound := l.View().Find(e.ID[:4]); errors.Join(err, unfound) != nil || !bytes.Equal(memo, text) {
				t.Errorf("at %d the note is %q: %v, %v", i, memo, err, unfound)
			}
		}
	})
	for reader, n := l.Read(1), 0; n < 300; n += len(readAll(t, l, reader)) {
		select {
		case <-l.View().Replaced():
		case <-done:
		}
	}
	if work.Wait(); marked(t, l, "m") != 300 {
		t.Fatalf("%d are marked", marked(t, l, "m"))
	}
}

func TestTheIndexMovesToMemoryWhenTheDiskHasNoRoom(t *testing.T) {
	var free atomic.Uint64
	var log bytes.Buffer
	free.Store(1 << 30)
	s, l := found(t, t.TempDir(), Options{
		Marks: byText, FreeSpace: func() (uint64, error) { return free.Load(), nil }, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	say(t, l, message("marked"))
	free.Store(0)
	s.index.Clear()
	if n := marked(t, l, "marked"); n != 1 || measure(filepath.Join(s.dir, indexDir)) > 0 {
		t.Fatalf("%d are marked, after %s", n, &log)
	}
}

func TestAForgottenGroupLeavesNothingAndSparesTheOthers(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir, Options{Marks: byText})
	h := newHistory(t, 1).grow(50)
	other := logOf(t, s, h.id)
	check(t, errors.Join(other.Take(t.Context(), &Source{Complete: true}, h.events...), l.Put(Pair{[]byte("note"), []byte("a private note")})))
	say(t, l, message("a private word"))
	_, release, err := l.Blobs.Add(strings.NewReader("a private file"))
	check(t, err)
	release()
	want := len(readAll(t, other, other.Read(0)))
	freed, err := s.Forget(l.id)
	if _, closed := l.Commit(t.Context(), message("more")); err != nil || freed == 0 || !errors.Is(closed, ErrClosed) {
		t.Fatalf("freed %d: %v, then %v", freed, err, closed)
	}
	if bytes.Contains(readFiles(t, dir), []byte("a private")) || len(readAll(t, other, other.Read(0))) != want {
		t.Fatal("something is left, or the other group has suffered")
	}
	check(t, s.Close())
	if logs := open(t, dir, s.signer, Options{}).Logs(); len(logs) != 1 || logs[0].id != h.id {
		t.Fatalf("%d groups after a restart", len(logs))
	}
}

func TestMemosThatAreReplacedDoNotPileUp(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir)
	check(t, l.Put(Pair{[]byte("gone"), []byte("an old address")}, Pair{[]byte("empty"), []byte{}}))
	check(t, l.Put(Pair{Key: []byte("gone")}))
	for i := range 100 {
		check(t, l.Put(Pair{[]byte("book"), bytes.Repeat([]byte{byte(i)}, 100_000)}))
	}
	check(t, errors.Join(s.Close(), os.RemoveAll(filepath.Join(dir, indexDir))))
	_, l = found(t, dir)
	memos, err := l.Scan(nil, nil, 10)
	if stored := readFiles(t, filepath.Join(dir, groupsDir)); err != nil || len(memos) != 2 || memos[0].Value[0] != 99 || len(stored) > 3<<20 || bytes.Contains(stored, []byte("an old address")) {
		t.Fatalf("%d notes in %d bytes: %v", len(memos), len(stored), err)
	}
}
