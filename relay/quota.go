package relay

import (
	"sync"
)

// A quota bounds how much of something each holder, a peer or an address, and all together, may hold.
type quota struct {
	each, all int

	mu    sync.Mutex
	held  map[any]int
	total int
}

func (q *quota) take(holder any) (release func(), ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held[holder] >= q.each || q.total >= q.all {
		return nil, false
	}
	if q.held == nil {
		q.held = map[any]int{}
	}
	q.held[holder]++
	q.total++
	return sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.total--
		if q.held[holder]--; q.held[holder] == 0 {
			delete(q.held, holder)
		}
	}), true
}
