package eventstore

import (
	"container/heap"
	"slices"

	"idrelay/eventstore/internal/link"
)

// A walk goes through the runs of a stretch of one branch, in either direction.
type walk struct {
	branch    int
	from, to  uint64
	backwards bool
	// ahead begins with the run that holds the next seq.
	ahead []*item
}

// fill makes sure of that run, and reports whether the stretch has one.
func (w *walk) fill(l *Log) (more bool, err error) {
	if w.from >= w.to || len(w.ahead) > 0 {
		return w.from < w.to, nil
	}
	return true, l.consult(func(c *catalog) error {
		seq := w.from
		if w.backwards {
			seq = w.to - 1
		}
		runs, i, err := c.runsAround(link.Spot{Branch: w.branch, Seq: seq})
		if err == nil && w.backwards {
			w.ahead = runs[:i+1]
			slices.Reverse(w.ahead)
		} else if err == nil {
			w.ahead = runs[i:]
		}
		return err
	})
}

// pass moves on beyond the first run ahead.
func (w *walk) pass() {
	if it := w.ahead[0]; w.backwards {
		w.to = it.First
	} else {
		w.from = it.lastSeq() + 1
	}
	w.ahead = w.ahead[1:]
}

// A queue is a heap.
type queue[T any] struct {
	items []T
	less  func(a, b T) bool
}

func (q *queue[T]) Len() int           { return len(q.items) }
func (q *queue[T]) Less(i, j int) bool { return q.less(q.items[i], q.items[j]) }
func (q *queue[T]) Swap(i, j int)      { q.items[i], q.items[j] = q.items[j], q.items[i] }
func (q *queue[T]) Push(item any)      { q.items = append(q.items, item.(T)) }
func (q *queue[T]) Pop() any {
	last := q.items[len(q.items)-1]
	q.items = q.items[:len(q.items)-1]
	return last
}

// merge takes from the least of some sequences until all have ended. ready makes sure of one's next item, and reports whether it has one.
func merge[T any](all []T, less func(a, b T) bool, ready func(T) (bool, error), take func(T) (more bool, err error)) error {
	q := &queue[T]{less: less}
	for _, s := range all {
		if more, err := ready(s); err != nil {
			return err
		} else if more {
			heap.Push(q, s)
		}
	}
	for q.Len() > 0 {
		if more, err := take(q.items[0]); err != nil || !more {
			return err
		}
		if more, err := ready(q.items[0]); err != nil {
			return err
		} else if more {
			heap.Fix(q, 0)
		} else {
			q.Swap(0, q.Len()-1)
			if q.Pop(); q.Len() > 0 {
				heap.Fix(q, 0)
			}
		}
	}
	return nil
}
