package eventstore

import (
	"errors"
	"slices"
	"time"

	"idrelay/chain"
)

// commitBytes leaves room, within Badger's limit of 15% of a memtable, for the
// last event and for the shifts that it may cause.
const commitBytes = 280 << 10

// A batch is one commit in the making. It works on its own copy of the tree,
// so giving up on it undoes everything.
type batch struct {
	tree
	log  *Log
	base *View
	now  time.Time

	// cramped is why only membership may be written, and full why nothing may.
	cramped, full error
	refused       map[*Source]bool

	unshared bool
	stale    bool // acts were linked since the last evaluation
	size     int
	runs     []*draftRun
	dirty    map[int]bool
	fills    []fill
	written  []*Pending
	settled  []*Pending
	// allCited saves searching for heads to cite, between one own event and the next.
	allCited bool
}

func (l *Log) commitLoop() {
	defer close(l.stopped)
	var adds []*Pending
	for {
		var first *Pending
		if len(l.pool.ready) == 0 {
			var expiry <-chan time.Time
			if len(l.pool.all) > 0 {
				expiry = time.After(waitingTime)
			}
			select {
			case first = <-l.writes:
			case add := <-l.adds:
				adds = append(adds, add)
			case <-expiry:
			case <-l.closing:
				if len(l.writes) == 0 {
					return
				}
			}
			for range len(l.adds) {
				adds = append(adds, <-l.adds)
			}
			for _, add := range adds {
				l.pool.ready = append(l.pool.ready, add.waiters...)
			}
		}
		adds = l.commit(first, adds)
	}
}

// commit makes one batch durable, and returns the adds that need another.
func (l *Log) commit(first *Pending, adds []*Pending) []*Pending {
	l.mu.Lock()
	b := l.newBatch()
	b.takeWrites(first)
	err := b.drain()
	if err == nil {
		err = b.save()
	}
	if err != nil {
		// The pool's bookkeeping assumes links that were never made.
		l.pool.reset()
		l.recent = recent{}
	}
	finished := len(l.pool.ready) == 0
	if finished {
		stalled := l.pool.tidy(time.Now(), l.store.options.Dropped)
		for _, add := range adds {
			add.Stalled = stalled[add.source]
		}
	}
	l.mu.Unlock()

	b.answerWrites(err)
	if !finished {
		return adds
	}
	for _, add := range adds {
		add.finish(errors.Join(err, add.source.refusal(b)))
	}
	return nil
}

// refusal reports whether a lack of room made the batch pass over any of the source's events.
func (s *Source) refusal(b *batch) error {
	if b.refused[s] {
		return b.cramped
	}
	return nil
}

func (l *Log) newBatch() *batch {
	base := l.View()
	b := &batch{tree: base.tree, log: l, base: base, now: l.store.options.Now(), dirty: map[int]bool{}, refused: map[*Source]bool{}}
	b.branches = slices.Clone(b.branches)
	if b.cramped = l.store.db.room(reserveForActs); b.cramped != nil {
		b.full = l.store.db.room(reserveFloor)
	}
	l.recent.age()
	return b
}

func (b *batch) unshareOnce() {
	if !b.unshared {
		b.unshare()
		b.unshared = true
	}
}

func (b *batch) refresh() {
	if b.stale {
		b.evaluate()
		b.stale = false
		b.log.pool.unsettled = true
	}
}

// save signs, writes and syncs the batch, then publishes its view.
func (b *batch) save() error {
	if len(b.runs)+len(b.fills)+len(b.settled) == 0 {
		return nil
	}
	b.refresh()
	b.log.store.signer.SignEvents(b.ownEvents()...)
	b.log.store.payloads.committing.RLock()
	defer b.log.store.payloads.committing.RUnlock()
	changes, err := b.encode()
	if err == nil {
		err = b.log.store.db.write(changes)
	}
	if err != nil {
		return err
	}
	b.log.view.Store(&View{tree: b.tree, log: b.log, replaced: make(chan struct{})})
	close(b.base.replaced)
	return nil
}

func (b *batch) ownEvents() []*chain.Event {
	events := make([]*chain.Event, len(b.written))
	for i, p := range b.written {
		events[i] = p.Event
	}
	return events
}

func (b *batch) answerWrites(err error) {
	if hear := b.log.onWritten.Load(); hear != nil && err == nil && len(b.written) > 0 {
		(*hear)(b.ownEvents())
	}
	for _, p := range append(b.written, b.settled...) {
		if err != nil {
			p.Event = nil
		}
		p.finish(err)
	}
}
