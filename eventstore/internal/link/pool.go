package link

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

// The waiting pool's limits. An event takes its own size and waiterCost.
const (
	SenderShare = 4 << 20
	poolBytes   = 32 << 20
	waiterCost  = 512
	WaitingTime = 2 * time.Minute
)

// A waiter is a verified event that is not linked yet.
type waiter struct {
	event  *chain.Event
	act    *group.Act
	source Source
	// needs is what an ordinary event's payload depends on.
	needs []chain.Ref
	// A provisional event came before the genesis, and is read again once that says by which rules.
	provisional bool
	// An insistent event has what it lacks of its own tenure linked too, whether or not that counts.
	insistent bool

	missing []chain.Ref
	// A parked event would not count, so it waits for that to change or for
	// another event to need it. Any other waits for missing[0].
	parked bool
	urgent bool      // a removal by someone who may remove
	since  time.Time // zero until it has outlasted its own commit
}

func (w *waiter) cost() int { return w.event.Size() + waiterCost }

type pool struct {
	all     map[chain.ID]*waiter
	ready   []*waiter
	blocked map[chain.ID][]*waiter
	// wanted holds, for each tenure, how many of its events those of other
	// tenures are waiting for.
	wanted map[chain.ID]uint64
	// unsettled is set when parked events deserve another look.
	unsettled    bool
	removalWaits bool
}

func (p *pool) reset() {
	*p = pool{all: map[chain.ID]*waiter{}, blocked: map[chain.ID][]*waiter{}, wanted: map[chain.ID]uint64{}}
}

// merge reports whether w is a second copy of a waiting event. A better copy
// replaces the first instead.
func (p *pool) merge(w *waiter) bool {
	first := p.all[w.event.ID]
	if first == nil || first == w {
		return false
	}
	if w.source.Complete || first.event.Body == nil && w.event.Body != nil {
		delete(p.all, w.event.ID)
		return false
	}
	return true
}

func (p *pool) remove(w *waiter) { delete(p.all, w.event.ID) }

func (p *pool) wants(e *chain.Event) bool { return e.Seq < p.wanted[e.Ref().Tenure] }

func (p *pool) park(w *waiter) { p.all[w.event.ID], w.parked = w, true }

func (p *pool) block(w *waiter) {
	p.all[w.event.ID], w.parked = w, false
	p.blocked[w.missing[0].ID] = append(p.blocked[w.missing[0].ID], w)
	p.removalWaits = p.removalWaits || w.urgent
	p.want(w)
}

func (p *pool) want(w *waiter) {
	for _, ref := range w.missing {
		if (w.insistent || ref.Tenure != w.event.Tenure) && ref.Seq >= p.wanted[ref.Tenure] {
			p.wanted[ref.Tenure], p.unsettled = ref.Seq+1, true
		}
	}
}

// linked wakes the events that were waiting for w.
func (p *pool) linked(w *waiter) {
	if len(p.all) == 0 {
		return
	}
	p.remove(w)
	p.ready = append(p.ready, p.blocked[w.event.ID]...)
	delete(p.blocked, w.event.ID)
}

// unpark makes the parked events ready if anything has changed for them.
func (p *pool) unpark() (any bool) {
	if !p.unsettled {
		return false
	}
	p.unsettled = false
	for _, w := range p.all {
		if w.parked {
			p.ready = append(p.ready, w)
		}
	}
	slices.SortFunc(p.ready, bySeq)
	return len(p.ready) > 0
}

func bySeq(a, b *waiter) int { return cmp.Compare(a.event.Seq, b.event.Seq) }

func (p *pool) tidy(now time.Time, dropped func(string)) (stalled map[Source]bool) {
	if len(p.all) == 0 && len(p.blocked) == 0 && len(p.wanted) == 0 && !p.removalWaits {
		return nil
	}
	bySender, usage, total := map[chain.Key][]*waiter{}, map[chain.Key]int{}, 0
	for _, w := range p.all {
		if !w.since.IsZero() && now.Sub(w.since) >= WaitingTime {
			dropped("waited_too_long")
			continue
		}
		bySender[w.source.Sender] = append(bySender[w.source.Sender], w)
		usage[w.source.Sender] += w.cost()
		total += w.cost()
	}
	share := SenderShare
	if total > poolBytes {
		share = min(share, poolBytes/len(bySender))
	}
	p.reset()
	overflowed, stalled := map[Source]bool{}, map[Source]bool{}
	for sender, waiters := range bySender {
		if usage[sender] > share {
			var evicted []*waiter
			waiters, evicted = trim(waiters, share*3/4)
			for _, w := range evicted {
				overflowed[w.source] = true
				dropped("waiting_pool_full")
			}
		}
		for _, w := range waiters {
			p.keep(w, now)
			stalled[w.source] = stalled[w.source] || overflowed[w.source] && !w.parked
		}
	}
	p.unsettled = false
	return stalled
}

func (p *pool) keep(w *waiter, now time.Time) {
	if w.since.IsZero() {
		w.since = now
		if w.act == nil {
			w.event = Detach(w.event)
		}
	}
	if w.parked {
		p.park(w)
	} else {
		p.block(w)
	}
}

// trim keeps the earliest events of each tenure, in turn, that fit in room. So
// one long backlog cannot push out the few events that would unblock it.
func trim(waiters []*waiter, room int) (kept, evicted []*waiter) {
	slices.SortFunc(waiters, bySeq)
	rank, seen := make(map[*waiter]int, len(waiters)), map[chain.ID]int{}
	for _, w := range waiters {
		rank[w] = seen[w.event.Tenure]
		seen[w.event.Tenure]++
	}
	slices.SortStableFunc(waiters, func(a, b *waiter) int { return cmp.Compare(rank[a], rank[b]) })
	n := 0
	for ; n < len(waiters) && room >= waiters[n].cost(); n++ {
		room -= waiters[n].cost()
	}
	return waiters[:n], waiters[n:]
}

// Waiting returns the number of events in the waiting pool.
func (l *Linker) Waiting() int {
	return len(l.pool.all)
}

// Missing returns up to limit dependencies that waiting events lack, and that
// are not waiting themselves. With from set, it looks only at that sender's events.
func (l *Linker) Missing(from *chain.Key, limit int) []chain.Ref {
	missing := map[chain.Ref]bool{}
	for _, w := range l.pool.all {
		if w.parked || from != nil && w.source.Sender != *from {
			continue
		}
		for _, ref := range w.missing {
			if l.pool.all[ref.ID] == nil && len(missing) < limit {
				missing[ref] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(missing), func(a, b chain.Ref) int { return a.ID.Compare(b.ID) })
}

// WaitingBlobs returns the blobs that waiting events refer to.
func (l *Linker) WaitingBlobs() (blobs []chain.BlobRef) {
	for _, w := range l.pool.all {
		blobs = append(blobs, w.event.Blobs...)
	}
	return blobs
}
