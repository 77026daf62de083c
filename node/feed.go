package node

import (
	"context"
	"errors"
	"time"

	"idrelay/session"
)

const (
	// watchSilence is how long a stream may carry not even a heartbeat before another route is tried.
	watchSilence = 4 * sessionBeat
	// lostTime is how long a writer may be out of reach before its session is reported as ended.
	lostTime      = 12 * time.Second
	firstRedial   = 20 * time.Millisecond
	slowestRedial = 4 * time.Second
)

// A feed brings one session to a watch.
type feed struct {
	watch      *watch
	id, tenure ID
	author     MemberID
	receiver   *session.Receiver
	stop       context.CancelFunc
	tracker    *session.Tracker // the watch's
}

// A delivery is a message for a feed's tracker, or else news of its writer.
type delivery struct {
	feed    *feed
	message session.Message
	news    func(*session.Tracker)
}

// post never blocks. The receiver's credit bounds what can be waiting.
func (w *watch) post(d delivery) {
	w.mu.Lock()
	w.inbox = append(w.inbox, d)
	w.mu.Unlock()
	signal(w.arrived)
}

func (w *watch) deliver(d delivery) {
	if d.news != nil {
		d.news(d.feed.tracker)
	} else {
		d.feed.tracker.Message(d.message)
		d.feed.receiver.Consumed(d.message)
	}
	w.retire(d.feed)
}

// tell gives the tracker news, and waits until the app has come to it.
func (f *feed) tell(ctx context.Context, news func(*session.Tracker)) {
	told := make(chan struct{})
	f.watch.post(delivery{feed: f, news: func(t *session.Tracker) {
		defer close(told)
		news(t)
	}})
	select {
	case <-told:
	case <-ctx.Done():
	}
}

// run opens one stream after another, each from the last good frame, until the session is over.
func (f *feed) run(ctx context.Context) {
	g := f.watch.group
	heard, wait := time.Now(), firstRedial
	for f.receiver.Drain(ctx.Done()) && ctx.Err() == nil {
		changed := g.mesh.Changed()
		err := f.receive(ctx, func() { heard, wait = time.Now(), firstRedial })
		switch {
		case !g.state().Tenure(f.tenure).Current():
			f.tell(ctx, (*session.Tracker).Silent)
			f.tell(ctx, (*session.Tracker).Lost)
			return
		case err == nil || errors.Is(err, session.ErrGone):
			f.tell(ctx, (*session.Tracker).Silent)
			select {
			case <-time.After(lostTime): // for the last checkpoint
				f.tell(ctx, (*session.Tracker).Lost)
			case <-ctx.Done():
			}
			return
		case time.Since(heard) >= lostTime:
			f.tell(ctx, (*session.Tracker).Lost)
		}
		select {
		case <-changed:
		case <-time.After(min(wait, max(time.Until(heard.Add(lostTime)), time.Since(heard)-lostTime, firstRedial))):
		case <-ctx.Done():
		}
		wait = min(2*wait, slowestRedial)
	}
}

func (f *feed) receive(ctx context.Context, heard func()) error {
	g := f.watch.group
	stream, err := g.mesh.Dial(ctx, f.author, serviceSession)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	stream.SetIdleTimeout(watchSilence)
	err = f.receiver.Receive(stream, heard, func(m session.Message) { f.watch.post(delivery{feed: f, message: m}) })
	if err != nil && !errors.Is(err, session.ErrGone) && ctx.Err() == nil {
		g.mesh.Distrust(stream.Via)
		g.node.dropped("session_stream_broken")
	}
	return err
}
