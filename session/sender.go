package session

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"idrelay/eventstore/bell"
)

// A sender serves one watcher, at that watcher's pace.
type sender struct {
	w        *Writer
	stream   Stream
	mac      *authenticator
	bookmark bookmark
	buf      []byte
	owed     atomic.Int64 // credit that the watcher has not given back
	wake     bell.Bell
	idle     bool // guarded by the writer's lock

	takesLarge bool
	outgoing   outgoing
}

// Serve sends the session to a watcher that has greeted, until the session or
// the stream ends. It sends a heartbeat at each beat.
func (w *Writer) Serve(stream Stream, g Greeting, p Parties, beat <-chan time.Time) (err error) {
	s := &sender{w: w, stream: stream, wake: bell.New(), takesLarge: g.Key[len(g.Key)-1]&takesLarge != 0}
	if s.mac, err = newAuthenticator(w.key, g.Key, w.header, g, p); err != nil {
		return err
	}
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		s.takeCredit()
	}()
	if err = s.run(g.From, beat, hungUp); err != nil {
		stream.Abort()
	}
	<-hungUp
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = slices.DeleteFunc(w.idle, func(other *sender) bool { return other == s })
	return err
}

func (s *sender) takeCredit() {
	for buf := make([]byte, 4); ; {
		message, err := s.stream.ReadMessage(buf, len(buf))
		if err != nil || len(message) != len(buf) || s.owed.Add(-int64(binary.BigEndian.Uint32(message))) < 0 {
			return
		}
		s.wake.Ring()
	}
}

func (s *sender) send(kind byte, at Position, body ...[]byte) error {
	s.buf = s.mac.seal(s.buf, kind, at, body...)
	s.owed.Add(int64(Message{kind: kind, body: s.buf[overhead:]}.cost()))
	err := s.stream.WriteMessage(s.buf)
	if cap(s.buf) > 2*maxRecord {
		s.buf = nil
	}
	return err
}

func (s *sender) run(from []Position, beat <-chan time.Time, hungUp <-chan struct{}) error {
	err := s.start(from)
	for err == nil {
		if s.owed.Load() < credit {
			if len(s.outgoing.rest) > 0 {
				err = s.sendPart()
				continue
			}
			at := s.bookmark.at
			records, ok, ended := s.read()
			switch {
			case !ok:
				err = s.restart(&at)
				continue
			case len(records) > 0:
				err = s.pass(at, records)
				continue
			case ended:
				return s.send(typeEnd, at)
			}
		}
		select {
		case <-s.wake:
		case <-beat:
			err = s.send(typeRecords, s.position())
		case <-hungUp:
			return io.ErrClosedPipe
		}
	}
	return err
}

// pass sends what was just read from the window.
func (s *sender) pass(at Position, records []byte) error {
	switch {
	case !s.bookmark.chunk.large:
		return s.send(typeRecords, at, records)
	case !s.takesLarge:
		return s.send(typeStart, s.bookmark.at, s.w.salt[:]) // a gap of this one frame
	}
	s.outgoing = outgoing{at: at, size: uint32(len(records)), rest: records}
	return nil
}

// position returns the watcher's, which stays before a large frame until its last part.
func (s *sender) position() Position {
	if len(s.outgoing.rest) > 0 {
		return s.outgoing.at
	}
	return s.bookmark.at
}

// read takes whatever has queued up, so a lone frame goes at once and a burst shares one MAC.
func (s *sender) read() (records []byte, ok, ended bool) {
	w := s.w
	w.mu.Lock()
	defer w.mu.Unlock()
	if records, ok = w.window.read(&s.bookmark); ok && len(records) == 0 && !s.idle {
		s.idle, w.idle = true, append(w.idle, s)
	}
	return records, ok, w.closed
}

func (s *sender) start(from []Position) error {
	if len(from) == 0 {
		return s.restart(nil)
	}
	s.bookmark.at = from[0]
	return s.send(typeStart, from[0], s.w.salt[:])
}

// restart moves on a watcher that is late or, if lost is set, has fallen out of the window there.
func (s *sender) restart(lost *Position) error {
	w := s.w
	w.mu.Lock()
	kind, at, state, oldest := byte(typeState), w.stateAt, w.state, w.window.start()
	switch {
	case lost != nil && lost.records() >= oldest.records():
		w.mu.Unlock()
		return errors.New("the watcher asked for a position that the session never had")
	case at.Segment > 0 && (lost == nil || at.Index > lost.Index):
	case lost == nil && w.opened.records() >= oldest.records():
		kind, at, state = typeStart, w.opened, nil
	default:
		kind, at, state = typeStart, oldest, nil
	}
	w.mu.Unlock()
	s.bookmark = bookmark{at: at}
	return s.send(kind, at, w.salt[:], state)
}
