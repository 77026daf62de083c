package relay

import (
	"context"
	"sync"
	"time"

	"idrelay/chain"
)

// A quota bounds how much of something each peer, and all together, may hold.
type quota struct {
	each, all int

	mu    sync.Mutex
	held  map[chain.Key]int
	total int
}

func (q *quota) take(peer chain.Key) (release func(), ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held[peer] >= q.each || q.total >= q.all {
		return nil, false
	}
	if q.held == nil {
		q.held = map[chain.Key]int{}
	}
	q.held[peer]++
	q.total++
	return sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.total--
		if q.held[peer]--; q.held[peer] == 0 {
			delete(q.held, peer)
		}
	}), true
}

// A bell wakes one goroutine, however often it has been rung.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// pause waits for d, and reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
