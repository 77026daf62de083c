package link

import (
	"errors"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
)

var (
	// ErrNotLinked is returned for an event that is not in the tree.
	ErrNotLinked = errors.New("no such event")
	// ErrDamaged is what an archive returns for an event that it has lost.
	ErrDamaged = errors.New("the store is damaged")
	// ErrNotMember is returned for a draft of someone who is not a member.
	ErrNotMember = errors.New("this node is not a member of the group")
	// ErrBridge is returned to a bridge for a draft that only a reader of an encrypted group may write.
	ErrBridge = fmt.Errorf("%w: this node is a bridge, which carries the group's messages and can neither read nor write them", group.ErrNotAllowed)
	// ErrWaiting is returned for such a draft to someone who is not welcomed yet.
	ErrWaiting = fmt.Errorf("%w yet: this node waits for a reader to come online and welcome it, or for an admin to approve it", group.ErrNotAllowed)
)

// An Archive knows every linked event.
type Archive interface {
	At(Spot) (chain.ID, Order, error)
}

// At returns the event at a spot.
func (t *Tree) At(at Spot, past Archive) (chain.Ref, Order, error) {
	b := t.Branch(at.Branch)
	if at.Seq == b.End-1 {
		return b.Ref(), b.Order, nil
	}
	id, order, err := past.At(at)
	return chain.Ref{Tenure: b.Tenure, Seq: at.Seq, ID: id}, order, err
}

// Locate returns where a linked event is, or ErrNotLinked.
func (t *Tree) Locate(ref chain.Ref, past Archive) (Spot, Order, error) {
	failure := ErrNotLinked
	for _, n := range t.BranchesOf(ref.Tenure) {
		if b := t.Branch(n); ref.Seq >= b.Start && ref.Seq < b.End {
			if there, order, err := t.At(Spot{n, ref.Seq}, past); err != nil {
				failure = err
			} else if there == ref {
				return Spot{n, ref.Seq}, order, nil
			}
		}
	}
	return Spot{}, Order{}, failure
}

// A Source says where events came from.
type Source struct {
	// Sender is whose share of the waiting pool the events take.
	Sender chain.Key
	// Complete links uncounted events too.
	Complete bool
	// Origin is the caller's, and must be comparable. It is nil for the node's own drafts.
	Origin any
}

// An Arrival is events from elsewhere, ready for a linker.
type Arrival []waiter

// Arrive takes events whose signatures have been verified. An error that wraps chain.ErrMalformed is the sender's fault.
func Arrive(t *Tree, source Source, events []*chain.Event) (arrival Arrival, err error) {
	arrival = make(Arrival, len(events))
	rules, founded := t.Rules()
	for i, e := range events {
		if e.GroupID() != t.Group {
			return nil, fmt.Errorf("%w: an event of another group", chain.ErrMalformed)
		}
		w := &arrival[i]
		w.event, w.source, w.provisional = e, source, !founded
		if err = w.read(rules); err != nil && !founded && w.read(!rules) == nil {
			err = nil
		}
		if err != nil {
			return nil, err
		}
	}
	return arrival, nil
}

func (w *waiter) read(rules group.Rules) (err error) {
	if rules.IsAct(w.event.Kind) {
		w.event = Detach(w.event)
	}
	w.act, w.needs, err = rules.Parse(w.event)
	return err
}

// Detach copies an event out of the buffer that it came in, before it is kept.
func Detach(e *chain.Event) *chain.Event {
	if events, err := chain.Load(chain.Append(make([]byte, 0, e.Size()), e)); err == nil {
		return events[0]
	}
	return e
}

// A Linker holds what waits between one batch and the next. It is for one goroutine at a time.
type Linker struct {
	pool    pool
	recent  recent
	dropped func(reason string)
}

// NewLinker returns a linker that tells dropped of each event that it lets go of, and why.
func NewLinker(dropped func(reason string)) *Linker {
	l := &Linker{dropped: dropped}
	l.Reset()
	return l
}

// Reset forgets all. It is for when a batch was not stored, since the linker counts on its links.
func (l *Linker) Reset() {
	l.pool.reset()
	l.recent = recent{}
}

// Offer queues events for the next batch.
func (l *Linker) Offer(arrival Arrival) {
	for i := range arrival {
		l.pool.ready = append(l.pool.ready, &arrival[i])
	}
}

// Ready reports whether events are queued.
func (l *Linker) Ready() bool { return len(l.pool.ready) > 0 }

// Tidy enforces the pool's limits, once no event is queued. It returns the
// sources that lost events while others of theirs lack a dependency.
func (l *Linker) Tidy(now time.Time) (stalled map[Source]bool) { return l.pool.tidy(now, l.dropped) }

// recent remembers where the last few thousand events went, the current batch's
// included. Nearly every dependency is among them.
type recent struct {
	young, old map[chain.ID]whereabouts
}

// whereabouts says where a linked event is, in the tree and in the shared order.
type whereabouts struct {
	at    Spot
	order Order
}

func (r *recent) age() {
	if r.young == nil || len(r.young) > 2048 {
		r.young, r.old = map[chain.ID]whereabouts{}, r.young
	}
}

func (r *recent) find(id chain.ID) (whereabouts, bool) {
	p, ok := r.young[id]
	if !ok {
		p, ok = r.old[id]
	}
	return p, ok
}
