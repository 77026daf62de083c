package main

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
)

// A stage owns what one measurement starts, and ends it all afterwards.
type stage struct {
	ctx  context.Context
	fail context.CancelCauseFunc
	// finish is set by a system that has work left after its last delivery, which is timed too.
	finish func()

	mu       sync.Mutex
	cleanups []func()
	tasks    sync.WaitGroup
}

// Any error makes a measurement worthless, so check and must abandon the stage.
type abandoned struct{ error }

func check(err error) {
	if err != nil {
		panic(abandoned{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// perform plays on a new stage, and returns the first error from before the play ended.
func perform(ctx context.Context, play func(*stage)) error {
	s := &stage{finish: func() {}}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.guard(func() { play(s) })
	err := context.Cause(s.ctx)
	s.fail(nil)
	for _, clean := range slices.Backward(s.cleanups) {
		clean()
	}
	s.tasks.Wait()
	return err
}

func (s *stage) guard(task func()) {
	defer func() {
		switch why := recover().(type) {
		case nil:
		case abandoned:
			s.fail(why.error)
		default:
			panic(why)
		}
	}()
	task()
}

// spawn runs a task that must end when the stage does.
func (s *stage) spawn(task func()) { s.tasks.Go(func() { s.guard(task) }) }

func (s *stage) atEnd(clean func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, clean)
}

func (s *stage) close(c io.Closer) { s.atEnd(func() { _ = c.Close() }) }

func (s *stage) dir() string {
	dir := must(os.MkdirTemp("", "idrelay-bench"))
	s.atEnd(func() { _ = os.RemoveAll(dir) })
	return dir
}

func await[T any](s *stage, c <-chan T) (value T) {
	select {
	case value = <-c:
	case <-s.ctx.Done():
		check(context.Cause(s.ctx))
	}
	return value
}
