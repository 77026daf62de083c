package eventstore

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/faultfs"
)

var powerCuts = flag.Int("cuts", 100, "how many seeded power cuts to try")

// A witness works a store, and remembers what anybody has been told.
type witness struct {
	*testing.T
	*rand.Rand
	dir     string
	disk    *faultfs.FS
	signer  *chain.Signer
	genesis *chain.Event
	elapsed atomic.Int64
	store   *Store
	log     *Log
	other   *stranger

	// told holds each entry that a reader has seen, and memos each value that a key may have.
	told  map[uint64]*chain.Event
	memos map[string][]string
}

func newWitness(t *testing.T, seed uint64) *witness {
	w := &witness{T: t, Rand: rand.New(rand.NewPCG(seed, 2)), dir: t.TempDir(), signer: chain.NewSigner([32]byte{7})}
	w.disk, w.told, w.memos = faultfs.New(w.dir), map[uint64]*chain.Event{}, map[string][]string{}
	var err error
	w.genesis, err = group.NewGenesis(w.signer, "test", "founder", epoch)
	check(t, errors.Join(err, w.open()))
	w.other = admitStranger(t, w.log)
	t.Cleanup(w.close)
	return w
}

func (w *witness) now() time.Time { return epoch.Add(time.Duration(w.elapsed.Load()) * time.Second) }

func (w *witness) open() (err error) {
	if w.store, err = Open(w.dir, w.signer, Options{disk: w.disk, Now: w.now}); err == nil {
		w.log, err = w.store.Log(w.genesis.ID)
	}
	if err == nil {
		err = w.log.Take(w.Context(), &Source{}, w.genesis)
	}
	return err
}

func (w *witness) close() {
	if w.store != nil {
		check(w.T, w.store.Close())
	}
}

func (w *witness) draft() chain.Draft {
	d := message(fmt.Sprint("message ", w.Uint64(), strings.Repeat(".", w.IntN(2)*w.IntN(1500))))
	if w.IntN(3) == 0 {
		d.Expires = w.now().UnixMilli() + 1000*w.Int64N(8)
	}
	return d
}

// step does one thing, which may fail.
func (w *witness) step() {
	w.elapsed.Add(1)
	switch n := w.IntN(10); {
	case n < 4:
		var queued []*Pending
		for range 1 + w.IntN(5) {
			p, err := w.log.Write(w.Context(), w.draft())
			check(w.T, err)
			queued = append(queued, p)
		}
		for _, p := range queued {
			if p.Wait(w.Context()) == nil && !w.log.View().Has(p.Event.Ref()) {
				w.Fatal("an acknowledged event is not linked")
			}
		}
	case n < 6:
		before := w.other.last
		if w.log.Take(w.Context(), w.other.source(), w.other.write(w.draft()), w.other.write(w.draft())) != nil {
			w.other.last = before
		}
	case n < 9:
		key, value := fmt.Sprint("note ", w.IntN(4)), fmt.Sprint(w.Uint64(), strings.Repeat(".", w.IntN(4000)))
		if w.memos[key] == nil {
			w.memos[key] = []string{""}
		}
		if w.memos[key] = append(w.memos[key], value); w.log.Put(Pair{[]byte(key), []byte(value)}) == nil {
			w.memos[key] = []string{value}
		}
	default:
		_, _, _ = w.store.Compact(w.Context())
	}
	for _, e := range readAll(w.T, w.log, w.log.Read(uint64(len(w.told)))) {
		w.told[e.Cursor] = e.Event
	}
}

// restart fails the test if the store has lost or changed anything that was told, or takes a crash for damage.
func (w *witness) restart(disk *faultfs.FS, story string) {
	w.Helper()
	w.close()
	w.disk = disk
	if err := w.open(); err != nil {
		w.Fatalf("%s: %v", story, err)
	}
	entries := readAll(w.T, w.log, w.log.Read(0))
	if len(entries) < len(w.told) || w.log.Damage() != (Damage{}) || w.log.View().Branches(w.genesis.ID) != 1 {
		w.Fatalf("%s: %d of %d entries, %+v, %d branches", story, len(entries), len(w.told), w.log.Damage(), w.log.View().Branches(w.genesis.ID))
	}
	for _, e := range entries {
		if was := w.told[e.Cursor]; was != nil && (was.ID != e.ID || (e.Expires == 0 || e.Expires > w.now().UnixMilli()) && !bytes.Equal(was.Body, e.Body)) {
			w.Fatalf("%s: cursor %d has changed", story, e.Cursor)
		}
		if w.told[e.Cursor] = e.Event; e.Author == w.other.signer.Key() {
			w.other.last = e.Event
		}
	}
	for key, values := range w.memos {
		value, err := w.log.Get([]byte(key))
		if check(w.T, err); !slices.Contains(values, string(value)) {
			w.Fatalf("%s: %s is %.20q", story, key, value)
		}
		w.memos[key] = []string{string(value)}
	}
}

var errInjected = errors.New("input/output error")

// cutAfter loses power just before an operation. It returns the disk as that leaves it, or nil until then.
func (w *witness) cutAfter(operations int) func() *faultfs.FS {
	var mu sync.Mutex
	var left *faultfs.FS
	disk, chance := w.disk, rand.New(rand.NewPCG(w.Uint64(), 3))
	disk.Inject(func(string, string) (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		if operations--; operations >= 0 {
			return true, nil
		} else if left == nil {
			left = disk.PowerCut(chance)
		}
		return false, errInjected
	})
	return func() *faultfs.FS {
		mu.Lock()
		defer mu.Unlock()
		return left
	}
}

func TestPowerCutsLoseNothingAcknowledgedAndForkNothing(t *testing.T) {
	const cutsPerSeed = 10
	for seed := range uint64(*powerCuts / cutsPerSeed) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWitness(t, seed)
			for cut := range cutsPerSeed {
				left := w.cutAfter(w.IntN(60))
				for left() == nil {
					w.step()
				}
				disk := left()
				if w.IntN(3) == 0 { // and again while it recovers
					w.close()
					w.disk = disk
					left = w.cutAfter(w.IntN(12))
					_ = w.open()
					disk = cmp.Or(left(), disk.PowerCut(w.Rand))
				}
				w.restart(disk, fmt.Sprint("cut ", cut))
			}
			verifies(t, w.log)
		})
	}
}

// Each kind is counted by itself: how writes are batched varies, so a count of them all could step over the only rename.
func TestEachOperationMayFailBeforeOrAfterItTakesEffect(t *testing.T) {
	for _, kind := range []string{"create", "write", "truncate", "sync", "syncdir", "rename", "remove"} {
		for _, effect := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ",effect=", effect), func(t *testing.T) {
				t.Parallel()
				var victim int64
				for failOne(t, kind, victim, effect) {
					victim++
				}
				if victim == 0 {
					t.Errorf("no %s was failed", kind)
				}
			})
		}
	}
}

// failOne fails one operation of a workload and checks the store. It reports whether the workload came that far.
func failOne(t *testing.T, kind string, victim int64, effect bool) (reached bool) {
	w := newWitness(t, 5)
	defer w.close()
	var count atomic.Int64
	w.disk.Inject(func(op, _ string) (bool, error) {
		if op != kind || count.Add(1)-1 != victim {
			return true, nil
		}
		return effect, errInjected
	})
	for range 24 {
		w.step()
	}
	reached = count.Load() > victim
	w.disk.Inject(nil)
	// The process starts again on what the system still holds, and only then is the power lost.
	w.restart(w.disk, fmt.Sprint("operation ", victim))
	w.step()
	w.restart(w.disk.PowerCut(w.Rand), fmt.Sprint("a cut after operation ", victim))
	return reached
}
