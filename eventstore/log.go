package eventstore

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/eventstore/blob"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// MaxBranches is how many branches of one tenure are taken for their own sake.
const MaxBranches = link.MaxBranches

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

	store   *Store
	id      chain.ID
	journal *journal.Journal
	memos   *memos
	damage  damage

	view       atomic.Pointer[View]
	keyChanges atomic.Uint64
	onWritten  atomic.Pointer[func([]*chain.Event)]

	writes     chan *Pending
	writeBytes *semaphore.Weighted
	adds       chan *Pending
	closing    chan struct{}
	stopped    chan struct{}

	// The locks are taken in this order. Only resuming and committing are held across a commit's sync, and no reader takes them.
	resuming sync.Mutex
	// giveUps counts how often own events were given up.
	giveUps int

	committing sync.Mutex
	// chosen holds the key that each circle's next event may use, and revealDue says that some shut runs may open.
	chosen    chosenKeys
	revealDue bool
	unjudged  unjudged

	linking sync.Mutex
	linker  *link.Linker
	// unsaved holds the events that have left the pool and are in no view yet.
	unsaved []link.Link

	indexing sync.RWMutex
	catalog  *catalog // nil once closed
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
	// Event is what a write became, sealed if the group is encrypted. It is valid once Wait has returned nil.
	Event *chain.Event
	// Stalled reports that an add's events overflowed the waiting pool while
	// some of them lacked a dependency: more of the same is useless until
	// Missing has been fetched. It is valid once Wait has returned.
	Stalled bool

	draft     chain.Draft
	after     *Pending
	extension Extension
	settles   *unfolding
	arrival   link.Arrival
	source    link.Source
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
	p.err, p.draft, p.arrival, p.after, p.extension = err, chain.Draft{}, nil, nil, Extension{}
	close(p.done)
}

// ID returns the group's ID.
func (l *Log) ID() chain.ID { return l.id }

// View returns the group as of the latest commit.
func (l *Log) View() *View { return l.view.Load() }

// OnWritten sets the function that hears of this node's own events, one
// commit's worth at a time, once they are on disk. It must not wait for a write.
func (l *Log) OnWritten(hear func([]*chain.Event)) { l.onWritten.Store(&hear) }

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
func (l *Log) Add(ctx context.Context, source *Source, events ...*chain.Event) (_ *Pending, err error) {
	p := &Pending{source: link.Source{Sender: source.Sender, Complete: source.Complete, Origin: source}}
	if p.arrival, err = link.Arrive(l.View().tree, p.source, events); err != nil {
		return nil, err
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

// Waiting returns the number of events in the waiting pool.
func (l *Log) Waiting() int {
	l.linking.Lock()
	defer l.linking.Unlock()
	return l.linker.Waiting()
}

// Missing returns up to limit dependencies that waiting events lack, and that
// are not waiting themselves. With from set, it looks only at that sender's events.
func (l *Log) Missing(from *chain.Key, limit int) []chain.Ref {
	l.linking.Lock()
	defer l.linking.Unlock()
	return l.linker.Missing(from, limit)
}

// WaitingBlobs returns the blobs that events refer to which are in no view yet.
func (l *Log) WaitingBlobs() []chain.BlobRef {
	l.linking.Lock()
	defer l.linking.Unlock()
	blobs := l.linker.WaitingBlobs()
	for _, e := range l.unsaved {
		blobs = append(blobs, e.Blobs...)
	}
	return blobs
}
