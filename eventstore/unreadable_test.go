package eventstore

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/internal/faultfs"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/journal"
)

// A flakyDisk fails every read of the events' first segment while it is told to.
type flakyDisk struct {
	*faultfs.FS
	failing atomic.Bool
}

type flakyFile struct {
	journal.File
	failing *atomic.Bool
}

func (d *flakyDisk) OpenFile(path string, flag int) (journal.File, error) {
	file, err := d.FS.OpenFile(path, flag)
	if first, _ := filepath.Match("events.*.000001", filepath.Base(path)); first && err == nil {
		file = flakyFile{file, &d.failing}
	}
	return file, err
}

func (f flakyFile) ReadAt(p []byte, at int64) (int, error) {
	if info, _ := f.Stat(); f.failing.Load() && at < info.Size() {
		return 0, errInjected
	}
	return f.File.ReadAt(p, at)
}

// flakyBodySize is the expired message's payload and salt.
const flakyBodySize = 50_016

// flakyStore has a durable message, and a large one that has expired.
func flakyStore(t *testing.T) (*Log, *flakyDisk) {
	dir, now := t.TempDir(), epoch
	disk := &flakyDisk{FS: faultfs.New(dir)}
	_, l := found(t, dir, Options{disk: disk, Now: func() time.Time { return now }})
	expiring := message(strings.Repeat("brief", 10_000))
	expiring.Expires = now.UnixMilli() + 1
	say(t, l, message("durable"))
	say(t, l, expiring)
	now = now.Add(time.Second)
	return l, disk
}

func TestCompactionMakesNoLossOfAPassingReadError(t *testing.T) {
	l, disk := flakyStore(t)
	disk.failing.Store(true)
	_, _, failure := l.store.Compact(t.Context())
	disk.failing.Store(false)
	if removed, freed, err := l.store.Compact(t.Context()); failure == nil || err != nil || removed != 1 || freed != flakyBodySize {
		t.Fatalf("got %v, and then removed %d, of %d bytes: %v", failure, removed, freed, err)
	}
	verifies(t, l)
}

func TestALastingReadErrorKeepsNoExpiredPayload(t *testing.T) {
	l, disk := flakyStore(t)
	disk.failing.Store(true)
	_, _, _ = l.store.Compact(t.Context())
	if removed, freed, err := l.store.Compact(t.Context()); err != nil || removed != 1 || freed != flakyBodySize {
		t.Fatalf("removed %d, of %d bytes: %v", removed, freed, err)
	}
	if strings.Contains(string(readFiles(t, l.store.dir)), "briefbrief") {
		t.Fatal("the payload is still on disk")
	}
}

func TestNothingIsWrittenToASegmentWhoseTableCannotBeRead(t *testing.T) {
	l, disk := flakyStore(t)
	_, _, err := l.store.Compact(t.Context())
	check(t, errors.Join(err, l.store.Close()))
	disk.failing.Store(true)
	s, l := found(t, l.store.dir, l.store.options)
	disk.failing.Store(false)
	check(t, errors.Join(l.Mend(t.Context(), []chain.Ref{l.View().Tips()[0]}, nil), l.Resume(t.Context())))
	last := say(t, l, message("acknowledged"))
	check(t, s.Close())
	_, l = found(t, s.dir, s.options)
	if verifies(t, l); last.Seq != 3 || !l.View().Has(last.Ref()) {
		t.Fatalf("it went on at seq %d, with %+v", last.Seq, l.Damage())
	}
}

func TestAnEndThatCannotBeReadIsNoTornWrite(t *testing.T) {
	dir := t.TempDir()
	disk := faultfs.New(dir)
	_, l := found(t, dir, Options{disk: disk})
	disk.Inject(func(op, path string) (bool, error) { return op != "write" || !strings.HasSuffix(path, ".000000"), nil })
	say(t, l, message("its outline's copy never reaches the disk"))
	after := &flakyDisk{FS: disk.PowerCut(rand.New(rand.NewPCG(1, 1)))}
	after.failing.Store(true)
	_, l = found(t, dir, Options{disk: after})
	if _, err := l.Commit(t.Context(), message("a fork")); !errors.Is(err, ErrHeld) {
		t.Fatalf("got %v, with %+v", err, l.Damage())
	}
}

func TestJournalsThatShrinkUnderARunningStoreAreNoticed(t *testing.T) {
	dir := t.TempDir()
	disk := faultfs.New(dir)
	s, l := found(t, dir, Options{disk: disk})
	check(t, l.Put(Pair{[]byte("note"), bytes.Repeat([]byte("x"), 100)}))
	group := filepath.Join(s.groups, l.id.String())
	files, err := disk.List(group)
	for _, file := range files {
		err = errors.Join(err, disk.Remove(filepath.Join(group, file.Name())))
	}
	check(t, err)
	s.index.Clear()
	if _, err := l.Get([]byte("note")); err != nil || !l.Damage().Memos {
		t.Fatalf("%+v: %v", l.Damage(), err)
	}
	if _, err := l.View().Find(l.id[:]); !errors.Is(err, ErrDamaged) || errors.Is(err, index.ErrBroken) {
		t.Fatal(err)
	}
}
