package live

import (
	"context"
	"errors"
	"time"

	"idrelay/chain"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

const (
	// watchSilence is how long a stream may carry not even a heartbeat before another route is tried.
	watchSilence = 4 * heartbeat
	// lostTime is how long a writer may be out of reach before its session is reported as ended.
	lostTime      = 12 * time.Second
	firstRedial   = 20 * time.Millisecond
	slowestRedial = 4 * time.Second
)

// A watched is one session of a watch. Its goroutine keeps a stream open to the writer, and posts what comes.
type watched struct {
	watch      *watch
	id, tenure chain.ID
	author     chain.Key
	receiver   *session.Receiver
	stop       context.CancelFunc
	tracker    *session.Tracker // the watch's
}

// A delivery is a message for a session's tracker, or else news of its writer.
type delivery struct {
	of      *watched
	message session.Message
	news    func(*session.Tracker)
}

// post never blocks. The receiver's credit bounds what can be waiting.
func (w *watch) post(d delivery) {
	w.mu.Lock()
	w.inbox = append(w.inbox, d)
	w.mu.Unlock()
	w.arrived.Ring()
}

func (w *watch) deliver(d delivery) {
	if d.news != nil {
		d.news(d.of.tracker)
	} else {
		d.of.tracker.Message(d.message)
		d.of.receiver.Consumed(d.message)
	}
	w.retire(d.of)
}

// tell gives the tracker news, and waits until the app has come to it.
func (s *watched) tell(ctx context.Context, news func(*session.Tracker)) {
	told := make(chan struct{})
	s.watch.post(delivery{of: s, news: func(t *session.Tracker) {
		defer close(told)
		news(t)
	}})
	select {
	case <-told:
	case <-ctx.Done():
	}
}

// run opens one stream after another, each from the last good frame, until the session is over.
func (s *watched) run(ctx context.Context) {
	all := s.watch.all
	heard, wait := time.Now(), firstRedial
	for s.receiver.Drain(ctx.Done()) && ctx.Err() == nil {
		changed := all.Mesh.Changed()
		err := s.receive(ctx, func() { heard, wait = time.Now(), firstRedial })
		switch {
		case !marks.MayGoOn(all.Log.View(), s.tenure, s.watch.room.Circle):
			s.tell(ctx, (*session.Tracker).Silent)
			s.tell(ctx, (*session.Tracker).Lost)
			return
		case err == nil || errors.Is(err, session.ErrGone):
			s.tell(ctx, (*session.Tracker).Silent)
			select {
			case <-time.After(lostTime): // for the last checkpoint
				s.tell(ctx, (*session.Tracker).Lost)
			case <-ctx.Done():
			}
			return
		case time.Since(heard) >= lostTime:
			s.tell(ctx, (*session.Tracker).Lost)
		}
		select {
		case <-changed:
		case <-time.After(min(wait, max(time.Until(heard.Add(lostTime)), time.Since(heard)-lostTime, firstRedial))):
		case <-ctx.Done():
		}
		wait = min(2*wait, slowestRedial)
	}
}

func (s *watched) receive(ctx context.Context, heard func()) error {
	all := s.watch.all
	stream, err := all.Mesh.Dial(ctx, s.author, service, needs(s.watch.room))
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	stream.SetIdleTimeout(watchSilence)
	err = s.receiver.Receive(stream, heard, func(m session.Message) { s.watch.post(delivery{of: s, message: m}) })
	if err != nil && !errors.Is(err, session.ErrGone) && ctx.Err() == nil {
		stream.Distrust()
		all.Dropped("session_stream_broken")
	}
	return err
}
