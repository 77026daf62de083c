package node

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/session"
)

// An Update is one thing that has happened in a live session. It always has a
// Type, a Session and an Author; the constants say what else each Type holds.
type Update = session.Update

// The types of Update.
const (
	// UpdateFrame holds Index and Payload. It is provisional until its checkpoint.
	UpdateFrame = session.Frame
	// UpdateState holds in Payload the app's state before frame Index.
	UpdateState = session.State
	// UpdateCheckpoint says whether Count frames from Index are Verified as the writer
	// signed them, or are a Mismatch. With neither, some were missed.
	UpdateCheckpoint = session.Confirmation
	// UpdateGap says that Count frames from Index will not come.
	UpdateGap = session.Gap
	// UpdateEquivocation says that the writer has signed a second checkpoint for Segment.
	UpdateEquivocation = session.Equivocation
	// UpdateClosed says that the session has ended, and whether it is Clean.
	UpdateClosed = session.End
)

// A watch follows one channel's sessions. All but its inbox belongs to the app's goroutine.
type watch struct {
	group   *Group
	channel string
	ctx     context.Context
	yield   func(Update)
	feeds   map[ID]*feed
	// ended keeps recent sessions, whose writers could still equivocate.
	ended *simplelru.LRU[ID, *feed]
	tasks sync.WaitGroup

	arrived chan struct{}
	mu      sync.Mutex
	inbox   []delivery
}

// Watch follows every live session on a channel. One that opens after the call
// comes from its first frame; one already open comes from its latest state or,
// without states, its latest checkpoint. A watcher that is too slow holds nobody
// up, and gets a gap. An error is the last item.
func (g *Group) Watch(ctx context.Context, channel string) iter.Seq2[Update, error] {
	channel = cmp.Or(channel, DefaultChannel)
	reader := g.log.Tail()
	open, err := openSessions(reader.Start(), func(e *chain.Event) bool { return names.Same(string(e.Channel), channel) })
	return func(yield func(Update, error) bool) {
		ctx, cancel := g.bound(ctx)
		stopped := false
		w := &watch{group: g, channel: channel, ctx: ctx, feeds: map[ID]*feed{}, arrived: make(chan struct{}, 1)}
		w.ended, _ = simplelru.NewLRU[ID, *feed](256, nil)
		w.yield = func(u Update) {
			if !stopped && !yield(u, nil) {
				stopped = true
				cancel()
			}
		}
		defer w.tasks.Wait()
		defer cancel()
		if err == nil {
			err = w.run(reader, open)
		}
		if !stopped {
			yield(Update{}, err)
		}
	}
}

func (w *watch) run(reader *eventstore.Reader, open []*chain.Event) error {
	view, changed := reader.Start(), w.group.mesh.Changed()
	if err := w.group.membership(); err != nil {
		return err
	}
	for _, header := range open {
		if err := w.follow(header, view); err != nil {
			return err
		}
	}
	var batch []delivery
	for {
		select {
		case <-w.arrived:
			w.mu.Lock()
			batch, w.inbox = w.inbox, batch[:0]
			w.mu.Unlock()
			for _, d := range batch {
				w.deliver(d)
			}
			clear(batch)
		case <-view.Replaced():
			view = w.group.log.View()
			if err := w.readLog(reader, view); err != nil {
				return err
			}
		case <-changed:
			changed = w.group.mesh.Changed()
			if err := w.group.membership(); err != nil {
				return err
			}
		case <-w.ctx.Done():
			return context.Cause(w.ctx)
		}
	}
}

func (w *watch) readLog(reader *eventstore.Reader, view *eventstore.View) error {
	for w.ctx.Err() == nil {
		entries, err := reader.Next(view)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, e := range entries {
			switch {
			case e.Retracted || e.Restored || e.Parts > 0 || !names.Same(string(e.Channel), w.channel):
			case e.Kind == session.KindHeader:
				if err := w.follow(e.Event, nil); err != nil {
					return err
				}
			case e.Kind == session.KindCheckpoint:
				w.checkpoint(e.Event)
			}
		}
	}
	return nil
}

// follow starts on a session: late, if it was already open in a view.
func (w *watch) follow(e *chain.Event, late *eventstore.View) error {
	header, err := session.ParseHeader(e)
	if err != nil || w.feeds[e.ID] != nil {
		return nil //nolint:nilerr // anyone can sign nonsense, and it is no session
	}
	if !w.makeRoom(e.Author) {
		w.group.node.dropped("too_many_sessions")
		return nil
	}
	parties := session.Parties{Writer: e.Author, Watcher: w.group.node.ID()}
	f := &feed{
		watch: w, id: e.ID, author: e.Author, tenure: e.Tenure,
		tracker: session.NewTracker(e.ID, e.Author, w.yield), receiver: session.NewReceiver(e.ID, header, parties, late != nil),
	}
	f.receiver.AcceptLarge()
	if late != nil {
		signed, err := progressOf(late, e)
		if err != nil {
			return err
		}
		f.tracker.JoinLate(signed, func(from uint64) (earlier []session.Checkpoint) {
			_ = eachCheckpoint(late, e, from, func(_ *chain.Event, c session.Checkpoint) bool { // without them, frames stay provisional
				earlier = append(earlier, c)
				return len(earlier) < session.MaxUnmatched
			})
			return earlier
		})
	}
	ctx, stop := context.WithCancel(w.ctx)
	f.stop, w.feeds[e.ID] = stop, f
	w.tasks.Go(func() { f.run(ctx) })
	return nil
}

// makeRoom bounds one author's sessions. After an absence many arrive at once,
// closed but not yet fetched, and those give way.
func (w *watch) makeRoom(author MemberID) bool {
	var closed *feed
	n := 0
	for _, f := range w.feeds {
		if f.author == author {
			if n++; f.tracker.Sealed() {
				closed = f
			}
		}
	}
	if n >= maxSessions && closed != nil {
		closed.tracker.Silent()
		w.retire(closed)
		n--
	}
	return n < maxSessions
}

func (w *watch) checkpoint(e *chain.Event) {
	c, err := session.ParseCheckpoint(e)
	f := w.feeds[c.Session]
	if f == nil {
		f, _ = w.ended.Get(c.Session)
	}
	if err == nil && f != nil && f.tenure == e.Tenure {
		f.tracker.Checkpoint(c, e.ID)
		w.retire(f)
	}
}

func (w *watch) retire(f *feed) {
	if f.tracker.Done() && w.feeds[f.id] != nil {
		f.stop()
		delete(w.feeds, f.id)
		w.ended.Add(f.id, f)
	}
}
