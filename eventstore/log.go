package eventstore

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/blob"
)

// Callers block once this much waits to be committed.
const (
	queuedWrites     = 2048
	queuedWriteBytes = 4 << 20
	queuedAdds       = 8
)

// A Log is one group's part of the store.
type Log struct {
	// Blobs holds the files that were added to, or fetched in, the group.
	Blobs *blob.Store

	store  *Store
	id     chain.ID
	number uint32

	view      atomic.Pointer[View]
	onWritten atomic.Pointer[func([]*chain.Event)]

	sawDamage, sawDamagedBlob atomic.Bool

	writes     chan *Pending
	writeBytes *semaphore.Weighted
	adds       chan *Pending
	closing    chan struct{}
	stopped    chan struct{}

	// mu is held for each commit. It guards what only commits change.
	mu     sync.Mutex
	pool   pool
	recent recent
}

// A Source says where events came from.
type Source struct {
	Via Via
	// Sender is whose share of the waiting pool the events take.
	Sender chain.Key
	// Trail is kept beside the events, and means nothing to the store.
	Trail []byte
	// Complete links uncounted events too, as a backup must.
	Complete bool
}

// A Pending is a write or an add on its way to the disk.
type Pending struct {
	// Event is what a write became. It is valid once Wait has returned nil.
	Event *chain.Event
	// Stalled reports that an add's events overflowed the waiting pool while
	// some of them lacked a dependency: more of the same is useless until
	// Missing has been fetched. It is valid once Wait has returned.
	Stalled bool

	draft     chain.Draft
	after     *Pending
	extension Extension
	settles   *unfolding
	waiters   []*waiter
	source    *Source
	err       error
	done      chan struct{}
	stopped   <-chan struct{}
}

// Done is closed when Wait would no longer block, unless the store closes first.
func (p *Pending) Done() <-chan struct{} { return p.done }

// Wait returns nil once the events are safe on disk or, for an add, waiting.
func (p *Pending) Wait(ctx context.Context) error {
	select {
	case <-p.done:
	case <-p.stopped:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-p.done:
		return p.err
	default:
		return ErrClosed
	}
}

func (p *Pending) finish(err error) {
	p.err, p.draft, p.waiters, p.after, p.extension = err, chain.Draft{}, nil, nil, Extension{}
	close(p.done)
}

func openLog(s *Store, id chain.ID, number uint32) (*Log, error) {
	room := func(bytes uint64) error { return s.db.room(reserveForActs + bytes) }
	l := &Log{
		store: s, id: id, number: number, Blobs: blob.Open(filepath.Join(s.db.dir, "blobs", id.String()), room),
		writes: make(chan *Pending, queuedWrites), writeBytes: semaphore.NewWeighted(queuedWriteBytes),
		adds: make(chan *Pending, queuedAdds), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	l.pool.reset()
	t, err := l.loadTree()
	if err != nil {
		return nil, err
	}
	l.view.Store(&View{tree: t, log: l, replaced: make(chan struct{})})
	go l.commitLoop()
	return l, nil
}

func (l *Log) loadTree() (tree, error) {
	t := tree{group: l.id, byTenure: map[chain.ID][]int{}, places: map[chain.ID]place{}}
	err := l.store.db.scan(l.key(tableBranches), nil, func(_, value []byte) (bool, error) {
		var b branch
		err := decodeSealed(value, &b)
		t.addBranch(b)
		return true, err
	})
	if err == nil {
		err = l.store.db.scanBack(l.key(tableLog), number(unbounded), func(key, _ []byte) (bool, error) {
			t.cursor = cursorOf(key)
			return false, nil
		})
	}
	if err == nil {
		err = l.loadActs(&t)
	}
	if err != nil {
		return tree{}, err
	}
	t.evaluate()
	return t, nil
}

func decodeSealed(value []byte, into any) error {
	value, err := unseal(value)
	if err != nil {
		return err
	}
	return chain.Decode(value, into)
}

// ID returns the group's ID.
func (l *Log) ID() chain.ID { return l.id }

// View returns the group as of the latest commit.
func (l *Log) View() *View { return l.view.Load() }

// OnWritten sets the function that hears of this node's own events, one
// commit's worth at a time, once they are on disk. It must not wait for a write.
func (l *Log) OnWritten(hear func([]*chain.Event)) { l.onWritten.Store(&hear) }

// SawDamage reports whether a read has met damaged bytes.
func (l *Log) SawDamage() bool { return l.sawDamage.Load() || l.sawDamagedBlob.Load() }

// SawDamagedEvents is SawDamage, leaving blobs aside.
func (l *Log) SawDamagedEvents() bool { return l.sawDamage.Load() }

// NoteDamage makes SawDamage true, for a damaged blob.
func (l *Log) NoteDamage() { l.sawDamagedBlob.Store(true) }

// Write queues a draft to be signed as this node's next event. Drafts are
// written in the order of the calls. The payload must not change until the
// write is done.
func (l *Log) Write(ctx context.Context, draft chain.Draft) (*Pending, error) {
	return l.queueWrite(ctx, &Pending{draft: draft})
}

// WriteAfter is Write for a small payload that names an earlier write, whose ID
// need not be known yet. It fails if that write does.
func (l *Log) WriteAfter(ctx context.Context, earlier *Pending, draft chain.Draft, extension Extension) (*Pending, error) {
	return l.queueWrite(ctx, &Pending{draft: draft, after: earlier, extension: extension})
}

func (l *Log) queueWrite(ctx context.Context, p *Pending) (*Pending, error) {
	if err := p.draft.Check(); err != nil {
		return nil, err
	}
	size := int64(len(p.draft.Payload))
	if err := l.writeBytes.Acquire(ctx, size); err != nil {
		return nil, err
	}
	p, err := l.enqueue(ctx, l.writes, p)
	if err != nil {
		l.writeBytes.Release(size)
	}
	return p, err
}

// Add queues events from elsewhere, whose signatures the caller has verified.
// An error that wraps chain.ErrMalformed is the sender's fault.
func (l *Log) Add(ctx context.Context, source *Source, events ...*chain.Event) (*Pending, error) {
	p := &Pending{source: source, waiters: make([]*waiter, len(events))}
	waiters := make([]waiter, len(events))
	for i, e := range events {
		if e.GroupID() != l.id {
			return nil, fmt.Errorf("%w: an event of another group", chain.ErrMalformed)
		}
		w := &waiters[i]
		w.event, w.source, p.waiters[i] = e, source, w
		var err error
		if group.IsAct(e.Kind) {
			w.event, w.act, err = detach(e)
		} else {
			_, err = group.Parse(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return l.enqueue(ctx, l.adds, p)
}

func (l *Log) enqueue(ctx context.Context, queue chan<- *Pending, p *Pending) (*Pending, error) {
	p.done, p.stopped = make(chan struct{}), l.stopped
	select {
	case <-l.closing:
		return nil, ErrClosed
	default:
	}
	select {
	case queue <- p:
		return p, nil
	case <-l.closing:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Commit writes a draft and waits for it.
func (l *Log) Commit(ctx context.Context, draft chain.Draft) (*chain.Event, error) {
	p, err := l.Write(ctx, draft)
	if err == nil {
		err = p.Wait(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.Event, nil
}

// Take adds events and waits for them.
func (l *Log) Take(ctx context.Context, source *Source, events ...*chain.Event) error {
	p, err := l.Add(ctx, source, events...)
	if err != nil {
		return err
	}
	return p.Wait(ctx)
}

func (l *Log) close() {
	close(l.closing)
	<-l.stopped
}
