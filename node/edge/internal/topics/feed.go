package topics

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/accounts"
)

const (
	// Horizon is how long messages are kept.
	Horizon = 7 * 24 * time.Hour

	notesName = "edge"

	batchMessages = 1024
	batchBytes    = 512 << 10
	maxLater      = 1024
	retryTime     = 2 * time.Second
	sweepTime     = time.Hour
	// cursorSpacing is how much of the log may have to be read again after a restart.
	cursorSpacing = 10_000
)

// A Config describes a Feed.
type Config struct {
	Group  *node.Group
	Self   node.MemberID
	Now    func() time.Time
	Logger *slog.Logger
	// AccountChanged hears of each change to an account's records.
	AccountChanged func(id string)
	// Dropped hears of each message that is lost to a limit.
	Dropped func(reason string)
}

// A Feed follows a group's log. It keeps the accounts up to date, and gives each
// publish a stamp that is on disk before any client has seen it.
type Feed struct {
	Directory *accounts.Directory

	config Config
	notes  node.Notes
	now    func() time.Time

	// The follower's own.
	judge    Judge
	saved    uint64
	later    []uint64
	reload   bool
	followed map[string]progress
	// changed holds the accounts whose slots are due for review. Nil stands for all.
	changed map[string]bool

	bindings atomic.Pointer[map[string]*binding]
	passed   *lru.Cache[string, *claim]
	life     context.Context
	carrying sync.WaitGroup

	// stamping is held from choosing stamps until their messages are delivered,
	// so no time that is given out can pass a message that is not visible yet.
	stamping    sync.Mutex
	clock       clock
	lastStamps  *simplelru.LRU[string, int64]
	subscribers map[string]map[*Subscription]struct{}
	slots       *slots
	couriers    map[node.MemberID]*courier

	submitted chan *outgoing
	mu        sync.Mutex
	cursor    uint64
	advanced  chan struct{}
	outgoing  map[[16]byte]*outgoing
	claiming  map[string]*outgoing
}

// Open loads a feed. It does nothing until Run, and ends with ctx.
func Open(ctx context.Context, config Config) (_ *Feed, err error) {
	f := &Feed{
		config: config, notes: config.Group.Notes(notesName), now: config.Now, subscribers: map[string]map[*Subscription]struct{}{},
		submitted: make(chan *outgoing, 4*batchMessages), advanced: make(chan struct{}),
		outgoing: map[[16]byte]*outgoing{}, claiming: map[string]*outgoing{},
		life: ctx, followed: map[string]progress{}, couriers: map[node.MemberID]*courier{},
	}
	f.bindings.Store(&map[string]*binding{})
	f.passed, _ = lru.New[string, *claim](maxPassed)
	if f.slots, err = loadSlots(f.notes); err != nil {
		return nil, err
	}
	f.lastStamps, _ = simplelru.NewLRU[string, int64](8192, nil)
	stored := map[byte][]byte{}
	for _, key := range []byte{noteCursor, noteClock, noteLater} {
		if stored[key], err = f.notes.Get([]byte{key}); err != nil {
			return nil, err
		}
	}
	f.cursor, f.saved = numberAtEnd(stored[noteCursor]), numberAtEnd(stored[noteCursor])
	f.clock = clock{given: int64(numberAtEnd(stored[noteClock])), saved: int64(numberAtEnd(stored[noteClock]))}
	_ = chain.Decode(stored[noteLater], &f.later) // there is none at first
	f.Directory, err = accounts.Open(config.Group)
	f.judge.Directory = f.Directory
	if err == nil {
		err = f.followBindings(ctx, 0) // so that the first client finds them
	}
	return f, err
}

// Followed reports whether a feed has left its notes in a group.
func Followed(g *node.Group) (bool, error) {
	notes, err := g.Notes(notesName).Scan(nil, nil, 1)
	return len(notes) > 0, err
}

// Run follows the log.
func (f *Feed) Run() {
	ctx := f.life
	defer func() {
		f.stamping.Lock() // no courier starts after this
		f.couriers = nil
		f.stamping.Unlock()
		f.carrying.Wait()
	}()
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { f.awaitCommits(ctx) })
	helpers.Go(func() { f.keepSweeping(ctx) })
	for lastRetry := time.Now(); ; {
		appended := f.config.Group.Appended()
		var retry <-chan time.Time
		if time.Since(lastRetry) >= retryTime {
			f.reload, lastRetry = true, time.Now()
		}
		err := f.catchUp(ctx)
		if err != nil && ctx.Err() == nil {
			f.config.Logger.Warn("the edge cannot keep up its index", "error", err)
			f.failAll(err)
			appended = nil
		}
		if err != nil || len(f.later) > 0 {
			retry = time.After(retryTime)
		}
		select {
		case <-appended:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) keepSweeping(ctx context.Context) {
	for {
		select {
		case <-time.After(sweepTime):
		case <-ctx.Done():
			return
		}
		if err := f.sweep(ctx.Done()); err != nil {
			f.config.Logger.Warn("the edge could not tidy its index", "error", err)
		}
	}
}

// catchUp indexes the log to its present end.
func (f *Feed) catchUp(ctx context.Context) error {
	end := f.config.Group.Cursor()
	var batch []node.Entry
	size := 0
	for entry, err := range f.config.Group.Read(ctx, node.Query{After: f.cursor, Kind: "edge."}) {
		if err != nil {
			return err
		}
		if end = max(end, entry.Cursor); entry.Kind == chain.KindEdgePublish {
			batch, size = append(batch, entry), size+len(entry.Payload)
		} else if account := f.Directory.Apply(entry); account != "" {
			if f.reload = true; f.changed != nil {
				f.changed[account] = true
			}
			f.config.AccountChanged(account)
		}
		if len(batch) >= batchMessages || size >= batchBytes {
			if err := f.settle(ctx, batch, entry.Cursor); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return f.settle(ctx, batch, end)
}

// settle does all that follows from the log up to a cursor.
func (f *Feed) settle(ctx context.Context, publishes []node.Entry, cursor uint64) error {
	f.Directory.Advance(cursor)
	if err := f.followBindings(ctx, cursor); err != nil {
		return err
	}
	if (f.changed == nil || len(f.changed) > 0) && f.reviewSlots(f.changed) == nil { // on a full disk the next round tries again
		f.changed = map[string]bool{}
	}
	return f.accept(publishes, cursor)
}

func (f *Feed) advance(cursor uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cursor = cursor
	close(f.advanced)
	f.advanced = make(chan struct{})
}

// Sync waits until the feed has seen all that the log holds now.
func (f *Feed) Sync(ctx context.Context) error {
	for end := f.config.Group.Cursor(); ; {
		f.mu.Lock()
		cursor, advanced := f.cursor, f.advanced
		f.mu.Unlock()
		if cursor >= end {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
