package node

import (
	"context"
	"errors"
	"sync"
)

// A lifetime lasts until the node closes or, for a group's, until that is forgotten.
type lifetime struct {
	ctx context.Context
	// cancel is called with the node's mu held, so that no task starts after it.
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
}

// bound returns a context that also ends with the lifetime, and for the same cause.
func (l *lifetime) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	end := func() { cancel(context.Cause(l.ctx)) }
	if l.ctx.Err() != nil {
		end()
	}
	stop := context.AfterFunc(l.ctx, end)
	return ctx, func() { stop(); cancel(nil) }
}

// spawn runs a task that Close waits for, unless the node is closing.
func (n *Node) spawn(task func()) (started bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if started = n.ctx.Err() == nil; started {
		n.tasks.Go(task)
	}
	return started
}

// spawn runs a task that Close and Forget wait for, unless either has begun.
func (g *Group) spawn(task func()) (started bool) {
	n := g.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if started = g.ctx.Err() == nil; started {
		g.tasks.Add(1)
		n.tasks.Go(func() {
			defer g.tasks.Done()
			task()
		})
	}
	return started
}

func (l *lifetime) forgotten() bool { return errors.Is(context.Cause(l.ctx), errForgotten) }
