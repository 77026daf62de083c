package eventstore

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"idrelay/chain"
)

// killedAfter is a context that ends once it has been asked so many times, which is after each step of a compaction.
type killedAfter struct {
	context.Context
	steps *atomic.Int64
}

func (k killedAfter) Value(any) any { return nil }
func (k killedAfter) Err() error {
	if k.steps.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCompactionRemovesJustWhatHasExpired(t *testing.T) {
	var removed, killed int
	for seed := range uint64(*histories / 2) {
		h := newHistory(t, seed)
		h.decorate = func(d *chain.Draft) {
			if d.Kind = pick(h, []string{"chat.message", "chat.message", "chat.message", "session.checkpoint", "money.paid"}); chain.MayExpire(d.Kind) && h.IntN(4) > 0 {
				d.Expires = epoch.UnixMilli() + h.Int64N(1000)
			}
		}
		h.grow(300)
		var elapsed atomic.Int64
		options := Options{Now: func() time.Time { return epoch.Add(time.Duration(elapsed.Load()) * time.Millisecond) }}
		dir, events := t.TempDir(), slices.Clone(h.events)
		store := open(t, dir, chain.GenerateSigner(), options)
		l := logOf(t, store, h.id)
		// Nearly in order, so that some wait while compaction runs.
		for part := range slices.Chunk(events, 20) {
			h.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
		}
		for batch := range slices.Chunk(events, 15) {
			check(t, l.Take(t.Context(), &Source{Complete: true}, batch...))
			elapsed.Add(h.Int64N(60))
			digest, ctx := l.View().Digest(), killedAfter{context.Background(), new(atomic.Int64)}
			ctx.steps.Store(h.Int64N(pick(h, []int64{3, 60}))) // most compactions take only a few steps
			n, _, err := store.Compact(ctx)
			if removed += int(n); errors.Is(err, context.Canceled) {
				killed++
			} else {
				check(t, err)
			}
			if l.View().Digest() != digest {
				t.Fatalf("seed %d: the digest changed", seed)
			}
		}
		check(t, store.Close())
		store = open(t, dir, chain.GenerateSigner(), options)
		l = logOf(t, store, h.id)
		// A peer that has not compacted offers everything again.
		_, _, err := store.Compact(t.Context())
		check(t, errors.Join(err, l.Take(t.Context(), &Source{Complete: true}, h.events...)))

		newcomer := logOf(t, open(t, t.TempDir(), chain.GenerateSigner(), options), h.id)
		ranges, _ := l.View().Everything()
		check(t, l.View().Ranges(ranges, func(records []byte) error {
			events, err := chain.Parse(bytes.Clone(records))
			return errors.Join(err, chain.Verify(events...), newcomer.Take(t.Context(), &Source{Complete: true}, events...))
		}))
		onDisk := readFiles(t, dir)
		for _, e := range h.events {
			gone := e.Expires != 0 && e.Expires <= options.Now().UnixMilli()
			for _, log := range []*Log{l, newcomer} {
				if entry, err := log.View().Get(e.Ref()); err != nil || gone != (entry.Body == nil) || !gone && !bytes.Equal(entry.Body, e.Body) {
					t.Fatalf("seed %d: %s (gone: %t) reads as %v, %v", seed, e.Kind, gone, entry.Event, err)
				}
			}
			if gone && bytes.Contains(onDisk, e.Payload()) {
				t.Fatalf("seed %d: %q is still on disk", seed, e.Payload())
			}
		}
		if verifies(t, l); newcomer.View().Digest() != l.View().Digest() {
			t.Fatalf("seed %d: the newcomer's digest differs", seed)
		}
	}
	if removed == 0 || killed == 0 {
		t.Fatalf("%d payloads removed, %d compactions killed", removed, killed)
	}
}

func filesUnder(t *testing.T, dir string) (paths []string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func readFiles(t *testing.T, dir string) (all []byte) {
	for _, path := range filesUnder(t, dir) {
		data, err := os.ReadFile(path)
		check(t, err)
		all = append(all, data...)
	}
	return all
}
