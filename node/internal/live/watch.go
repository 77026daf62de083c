package live

import (
	"context"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

// A watch follows one room's sessions. All but its inbox belongs to the app's goroutine.
type watch struct {
	all      *Sessions
	room     rooms.Room
	ctx      context.Context
	yield    func(session.Update)
	sessions map[chain.ID]*watched
	// ended keeps recent sessions, whose writers could still equivocate.
	ended *simplelru.LRU[chain.ID, *watched]
	tasks sync.WaitGroup

	arrived bell.Bell
	mu      sync.Mutex
	inbox   []delivery
}

// Watch begins to follow a room: a session that opens after the call will come from its first frame.
// run tells of each update until ctx ends or this node may watch no more, and returns why.
func (all *Sessions) Watch(room rooms.Room) (run func(ctx context.Context, tell func(session.Update)) error) {
	reader := all.Log.Tail()
	room = room.Key()
	open, err := openHeaders(reader.Start(), func(e eventstore.Entry) bool { return rooms.Of(e).Key() == room })
	return func(ctx context.Context, tell func(session.Update)) error {
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		w := &watch{all: all, room: room, ctx: ctx, yield: tell, sessions: map[chain.ID]*watched{}, arrived: bell.New()}
		w.ended, _ = simplelru.NewLRU[chain.ID, *watched](256, nil)
		defer w.tasks.Wait()
		defer cancel()
		return w.run(reader, open)
	}
}

func (w *watch) run(reader *eventstore.Reader, open []eventstore.Entry) error {
	view := reader.Start()
	changed, err := w.allowed()
	if err != nil {
		return err
	}
	for _, header := range open {
		if err := w.follow(header.Event, view); err != nil {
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
			view = w.all.Log.View()
			if err := w.readLog(reader, view); err != nil {
				return err
			}
		case <-changed:
			if changed, err = w.allowed(); err != nil {
				return err
			}
		case <-w.ctx.Done():
			return context.Cause(w.ctx)
		}
	}
}

// allowed also returns a channel that is closed when the answer may have changed.
func (w *watch) allowed() (changed <-chan struct{}, err error) {
	changed = w.all.Mesh.Changed()
	return changed, w.all.Allowed(needs(w.room))
}

// readLog picks the room's headers and checkpoints from what is new in the log.
func (w *watch) readLog(reader *eventstore.Reader, view *eventstore.View) error {
	for w.ctx.Err() == nil {
		entries, err := reader.Next(view)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, e := range entries {
			switch {
			case e.Retracted || e.Restored || audit.Unfolded(e) || rooms.Of(e).Key() != w.room:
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
	if err != nil || w.sessions[e.ID] != nil {
		return nil //nolint:nilerr // anyone can sign nonsense, and it is no session
	}
	if !w.makeRoom(e.Author) {
		w.all.Dropped("too_many_sessions")
		return nil
	}
	parties := session.Parties{Writer: e.Author, Watcher: w.all.Self}
	s := &watched{
		watch: w, id: e.ID, author: e.Author, tenure: e.Tenure,
		tracker: session.NewTracker(e.ID, e.Author, w.yield), receiver: session.NewReceiver(e.ID, header, parties, late != nil),
	}
	s.receiver.AcceptLarge()
	if late != nil {
		signed, err := marks.Progress(late, e)
		if err != nil {
			return err
		}
		s.tracker.JoinLate(signed, func(from uint64) (earlier []session.Checkpoint) {
			_ = marks.EachCheckpoint(late, e, from, func(_ eventstore.Entry, c session.Checkpoint) bool { // without them, frames stay provisional
				earlier = append(earlier, c)
				return len(earlier) < session.MaxUnmatched
			})
			return earlier
		})
	}
	ctx, stop := context.WithCancel(w.ctx)
	s.stop, w.sessions[e.ID] = stop, s
	w.tasks.Go(func() { s.run(ctx) })
	return nil
}

// makeRoom bounds one author's sessions. After an absence many arrive at once,
// closed but not yet fetched, and those give way.
func (w *watch) makeRoom(author chain.Key) bool {
	var closed *watched
	n := 0
	for _, s := range w.sessions {
		if s.author == author {
			if n++; s.tracker.Sealed() {
				closed = s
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
	s := w.sessions[c.Session]
	if s == nil {
		s, _ = w.ended.Get(c.Session)
	}
	if err == nil && s != nil && s.tenure == e.Tenure {
		s.tracker.Checkpoint(c, e.ID)
		w.retire(s)
	}
}

// retire stops following a session that has no more to tell.
func (w *watch) retire(s *watched) {
	if s.tracker.Done() && w.sessions[s.id] != nil {
		s.stop()
		delete(w.sessions, s.id)
		w.ended.Add(s.id, s)
	}
}
