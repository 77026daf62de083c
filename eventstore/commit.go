package eventstore

import (
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// commitBytes is about how much one sync takes to the disk at most.
const commitBytes = 1 << 20

var ownSource = &Source{Via: Local}

// A batch is one commit: what was linked, and who waits for it.
type batch struct {
	*link.Batch
	log  *Log
	base *View
	room link.Room
	now  time.Time

	written, settled []*Pending
	// own holds the events of written, and the keys and shares that those needed.
	own     []*chain.Event
	drafted map[*chain.Event]drafted
}

func (l *Log) commitLoop() {
	defer close(l.stopped)
	l.committing.Lock()
	l.revealDue, l.unjudged.all = true, true // a crash may have come between a commit and what follows from it
	l.judgeErasures()
	l.reveal()
	l.committing.Unlock()
	var adds []*Pending
	for idle, waiting := true, 0; ; {
		var first *Pending
		if idle {
			var expiry <-chan time.Time
			if waiting > 0 {
				expiry = time.After(link.WaitingTime)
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
		}
		if idle, waiting = l.commit(first, adds); idle {
			adds = nil
		}
	}
}

// commit makes one batch durable. It reports whether that was the last of the adds, and how many events wait.
func (l *Log) commit(first *Pending, adds []*Pending) (finished bool, waiting int) {
	l.committing.Lock()
	b, err := l.linkBatch(first, adds)
	if err == nil {
		err = b.save()
	}
	l.linking.Lock()
	if l.unsaved = nil; err != nil {
		l.linker.Reset()
		l.chosen = chosenKeys{}
	}
	var stalled map[link.Source]bool
	if finished = !l.linker.Ready(); finished {
		stalled = l.linker.Tidy(time.Now())
	}
	waiting = l.linker.Waiting()
	l.linking.Unlock()
	l.judgeErasures()
	l.reveal()
	l.committing.Unlock()

	b.answerWrites(err)
	for _, add := range adds {
		if b.Refused[add.source] {
			add.err = b.room.Cramped
		}
		if finished {
			add.Stalled = stalled[add.source]
			add.finish(errors.Join(err, add.err))
		}
	}
	return finished, waiting
}

func (l *Log) linkBatch(first *Pending, adds []*Pending) (*batch, error) {
	b := &batch{log: l, base: l.View(), now: l.store.options.Now()}
	if b.room.Cramped = l.store.room(reserveForActs); b.room.Cramped != nil {
		b.room.Full = l.store.room(reserveFloor)
	}
	l.linking.Lock()
	defer l.linking.Unlock()
	for _, add := range adds {
		l.linker.Offer(add.arrival)
		add.arrival = nil
	}
	b.Batch = l.linker.Begin(b.base.tree, archive{l}, b.room, 1+len(l.writes))
	b.takeWrites(first)
	err := b.Drain(commitBytes)
	l.unsaved = b.Linked
	return b, err
}

// takeWrites turns queued drafts into events. It leaves part of the batch for
// other members' events, as they leave the first turn to these.
func (b *batch) takeWrites(p *Pending) {
	l, budget := b.log, commitBytes
	if l.linker.Ready() {
		budget /= 2
	}
	held := l.damage.holds(b.base)
	for ; p != nil || len(l.writes) > 0 && b.Size < budget && len(b.settled) < queuedWrites; p = nil {
		if p == nil {
			p = <-l.writes
		}
		l.writeBytes.Release(int64(len(p.draft.Payload)))
		var err error
		switch {
		case p.settles != nil && b.room.Full == nil:
			b.settled = append(b.settled, p)
		case p.settles != nil:
			err = b.room.Full
		case held:
			err = ErrHeld
		default:
			err = b.write(p)
		}
		if err != nil {
			p.finish(err)
		}
	}
}

func (b *batch) write(p *Pending) (err error) {
	if p.after != nil {
		if p.after.Event == nil {
			return p.after.err
		}
		p.draft.Payload = p.extension.Payload(p.after.Event.ID)
	}
	d, label, err := b.seal(p.draft)
	if err == nil {
		p.Event, err = b.writeOwn(d)
	}
	if err != nil {
		return err
	}
	if b.written = append(b.written, p); p.extension.Parts > 0 || label != nil {
		if b.drafted == nil {
			b.drafted = map[*chain.Event]drafted{}
		}
		b.drafted[p.Event] = drafted{p.extension.Parts, label}
	}
	return nil
}

func (b *batch) writeOwn(d chain.Draft) (*chain.Event, error) {
	e, err := b.Write(b.log.store.signer.Key(), d, b.now)
	if err == nil {
		b.own = append(b.own, e)
	}
	return e, err
}

// save signs, writes and syncs the batch, then publishes its view. In the log, what counts again goes
// before the new events, which may follow from it; what no longer counts goes after the event that caused that.
func (b *batch) save() error {
	if len(b.Linked)+len(b.Bodies)+len(b.settled) == 0 {
		return nil
	}
	tree, d := b.Finish(), &draft{cursor: b.base.cursor, content: make([]byte, 0, b.Size), now: b.now}
	b.log.store.signer.SignEvents(b.own...)
	restored, retracted := tree.ShiftsSince(b.base.tree)
	arrivals := b.arrivals(tree)
	if err := b.takeKeys(d, arrivals); err != nil {
		return err
	}
	d.addShifts(restored, true)
	d.addEvents(arrivals)
	for _, p := range b.settled {
		d.addUnfolding(p.settles.cursor, p.settles.parts)
		d.add(&item{Kind: itemSettled, Of: p.settles.cursor})
	}
	d.addShifts(retracted, false)
	if err := b.log.addMissingBodies(d, b.Bodies, b.now); err != nil || len(d.items) == 0 {
		return err
	}
	if err := b.log.record(d); err != nil {
		return err
	}
	b.log.publish(tree, d.cursor)
	b.log.unjudged.note(b.Linked, tree.State != b.base.State(), len(restored)+len(retracted) > 0)
	return nil
}

func (b *batch) arrivals(tree *link.Tree) []arrived {
	all, now := make([]arrived, len(b.Linked)), b.now.UnixMilli()
	for i, l := range b.Linked {
		a := &all[i]
		*a = arrived{Link: l, from: ownSource, hidden: !tree.Counts(l.At, l.ID), drafted: b.drafted[l.Event]}
		if from, ok := l.Source.Origin.(*Source); ok {
			a.from = from
		}
		if branch := tree.Branch(l.At.Branch); l.Seq == branch.Start {
			a.opens = &opening{Tenure: branch.Tenure, Parent: branch.Parent}
		}
		if l.Expires != 0 && l.Expires <= now {
			a.Event = l.WithBody(nil)
		}
	}
	return all
}

func (b *batch) answerWrites(err error) {
	if hear := b.log.onWritten.Load(); hear != nil && err == nil && len(b.own) > 0 {
		(*hear)(b.own)
	}
	for _, p := range append(b.written, b.settled...) {
		if err != nil {
			p.Event = nil
		}
		p.finish(err)
	}
}

// record makes a draft durable, and indexes it. The caller holds committing.
func (l *Log) record(d *draft) error {
	content, err := l.journal.Append(encode(d.items), d.content)
	if err != nil {
		return l.store.refusal(err)
	}
	place(d.items, content)
	for _, r := range d.runs {
		l.store.runs.add(l, r)
	}
	l.indexing.Lock()
	defer l.indexing.Unlock()
	c := l.catalog
	if c.end = l.journal.End(); c.sound() {
		c.stale = errors.Join(c.apply(d.items, reading{}), c.flush()) != nil
	}
	return nil
}

func (l *Log) publish(tree *link.Tree, cursor uint64) {
	if old := l.view.Swap(&View{tree: tree, cursor: cursor, log: l, keyChanges: l.keyChanges.Load(), replaced: make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}

// amend records items that take no cursors.
func (l *Log) amend(d *draft) error {
	select {
	case <-l.closing:
		return ErrClosed
	default:
	}
	if err := l.store.room(reserveFloor); err != nil || len(d.items) == 0 {
		return err
	}
	return l.record(d)
}
