package leaf

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall/js"
	"time"

	"idrelay/eventstore/bell"
)

const (
	// maxUnread ends a peer that ignores yamux's windows. A browser cannot be told to stop reading a WebSocket.
	maxUnread = 64 << 20
	// maxUnsent keeps heartbeats from queueing behind a file.
	maxUnsent = 256 << 10
	drainPoll = 4 * time.Millisecond
)

// A socket is a WebSocket as a stream of bytes. It has no deadlines, since the streams on it have their own.
type socket struct {
	native   js.Value
	listener js.Func
	opened   chan struct{}
	closed   chan struct{}
	closing  sync.Once
	arrived  bell.Bell
	// unread needs no lock, since WebAssembly has one thread, and no goroutine yields while it uses the buffer.
	unread bytes.Buffer
}

var events = []string{"onopen", "onmessage", "onclose"}

// Dial opens a WebSocket.
func Dial(ctx context.Context, url string) (_ net.Conn, err error) {
	defer func() {
		if refusal, ok := recover().(js.Error); ok { // as for ws: from a page on https:
			err = refusal
		}
	}()
	s := &socket{native: js.Global().Get("WebSocket").New(url), opened: make(chan struct{}), closed: make(chan struct{}), arrived: bell.New()}
	s.listener = js.FuncOf(s.hear)
	s.native.Set("binaryType", "arraybuffer")
	for _, name := range events {
		s.native.Set(name, s.listener)
	}
	select {
	case <-s.opened:
		return s, nil
	case <-s.closed:
	case <-ctx.Done():
	}
	return nil, errors.Join(errors.New("the WebSocket did not open"), s.Close())
}

func (s *socket) hear(_ js.Value, args []js.Value) any {
	switch kind, data := args[0].Get("type").String(), args[0].Get("data"); {
	case kind == "open":
		close(s.opened)
	case data.Type() == js.TypeObject && s.unread.Len()+data.Get("byteLength").Int() <= maxUnread:
		view := js.Global().Get("Uint8Array").New(data)
		s.unread.Grow(view.Length())
		room := s.unread.AvailableBuffer()[:view.Length()]
		s.unread.Write(room[:js.CopyBytesToGo(room, view)])
		s.arrived.Ring()
	default:
		_ = s.Close()
	}
	return nil
}

func (s *socket) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		select {
		case <-s.arrived:
		case <-s.closed:
			if s.unread.Len() == 0 {
				return 0, io.EOF
			}
		}
	}
	return s.unread.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	for s.isOpen() && s.native.Get("bufferedAmount").Int() > maxUnsent {
		time.Sleep(drainPoll) // there is no event for it
	}
	if !s.isOpen() {
		return 0, net.ErrClosed
	}
	data := js.Global().Get("Uint8Array").New(len(p))
	js.CopyBytesToJS(data, p)
	s.native.Call("send", data)
	return len(p), nil
}

func (s *socket) isOpen() bool { return s.native.Get("readyState").Int() == 1 }

func (s *socket) Close() error {
	s.closing.Do(func() {
		for _, name := range events {
			s.native.Set(name, nil)
		}
		s.listener.Release()
		s.native.Call("close")
		close(s.closed)
	})
	return nil
}

func (*socket) LocalAddr() net.Addr              { return &net.UnixAddr{} }
func (*socket) RemoteAddr() net.Addr             { return &net.UnixAddr{} }
func (*socket) SetDeadline(time.Time) error      { return nil }
func (*socket) SetReadDeadline(time.Time) error  { return nil }
func (*socket) SetWriteDeadline(time.Time) error { return nil }
