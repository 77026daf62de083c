package node_test

import (
	"slices"
	"sync"
)

// A tally is what a goroutine collects for a story. synctest.Wait orders a read
// after earlier writes, but not before later ones, so it takes a lock.
type tally[T any] struct {
	mu    sync.Mutex
	items []T
}

func (t *tally[T]) add(item T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items = append(t.items, item)
}

func (t *tally[T]) all() []T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.items)
}

// cut keeps the first n items, and returns the rest.
func (t *tally[T]) cut(n int) (rest []T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items, rest = slices.Clip(t.items[:n]), t.items[n:]
	return rest
}

type logLines struct{ tally[string] }

func (l *logLines) Write(line []byte) (int, error) {
	l.add(string(line))
	return len(line), nil
}
