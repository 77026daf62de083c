package relay

import (
	"context"
	"sync"
)

// A scope is the life of a host or of one of its groups, and the tasks that run for that long.
type scope struct {
	ctx    context.Context
	cancel context.CancelFunc
	// outer, if there is one, ends this scope too, and waits for its tasks.
	outer *scope

	entering sync.Mutex
	tasks    sync.WaitGroup
}

func newScope(outer *scope) *scope {
	s, parent := &scope{outer: outer}, context.Background()
	if outer != nil {
		parent = outer.ctx
	}
	s.ctx, s.cancel = context.WithCancel(parent)
	return s
}

// enter registers a task, unless the scope has ended. The task must call exit.
func (s *scope) enter() bool {
	s.entering.Lock()
	defer s.entering.Unlock()
	if s.ctx.Err() != nil || s.outer != nil && !s.outer.enter() {
		return false
	}
	s.tasks.Add(1)
	return true
}

func (s *scope) exit() {
	if s.tasks.Done(); s.outer != nil {
		s.outer.exit()
	}
}

func (s *scope) spawn(task func()) (started bool) {
	if started = s.enter(); started {
		go func() {
			defer s.exit()
			task()
		}()
	}
	return started
}

// end tells the tasks to stop, and lets no more in.
func (s *scope) end() {
	s.entering.Lock()
	defer s.entering.Unlock()
	s.cancel()
}
