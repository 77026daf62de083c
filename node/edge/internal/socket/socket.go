// Package socket is the server's side of a WebSocket, made for many idle
// connections and for bursts: an idle one holds no write buffer and no writing
// goroutine, and whatever queues up goes out in one write.
package socket

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

const (
	// maxQueued and stallTime are how far a client may fall behind, and for how long, before it is dropped.
	maxQueued = 4 << 20
	stallTime = 30 * time.Second
	// paced is the backlog above which Await holds a sender back.
	paced      = 256 << 10
	writeChunk = 64 << 10
	// A smaller burst is copied, so that it can share a write with what follows.
	worthSharing = 8 << 10
	lingerTime   = time.Second
	readBuffer   = 1 << 10
)

var (
	// ErrText is returned by Read for a text message, which it skips.
	ErrText = errors.New("a text message")
	// ErrTooLarge is returned by Read as soon as a message is seen to be over the limit.
	ErrTooLarge = errors.New("a message over the limit")
	// ErrSlow is why a client that did not read was dropped.
	ErrSlow = errors.New("the client is not reading")
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A Socket is one connection. One goroutine reads it, and any may send.
type Socket struct {
	conn   net.Conn
	reader wsutil.Reader

	mu sync.Mutex
	// shared holds bursts that other sockets send too, and goes before the queue.
	shared   [][]byte
	queue    *bytes.Buffer
	unsent   int
	writing  bool
	closing  bool
	failure  error
	progress chan struct{} // made for those who wait
}

// New takes over a connection that has been upgraded. ahead is what has already been read from it.
func New(conn net.Conn, ahead []byte) *Socket {
	s := &Socket{conn: conn}
	source := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(ahead), conn), readBuffer)
	s.reader = wsutil.Reader{Source: source, State: ws.StateServerSide, OnIntermediate: s.control}
	return s
}

// Read returns the next binary message. All of it must arrive by the deadline,
// which is asked again after each ping. A frame against the protocol closes the socket.
func (s *Socket) Read(limit int, deadline func() time.Time) ([]byte, error) {
	s.reader.MaxFrameSize = int64(limit)
	for {
		s.mu.Lock()
		closing := s.closing
		if !closing {
			_ = s.conn.SetReadDeadline(deadline())
		}
		s.mu.Unlock()
		if closing {
			return nil, net.ErrClosed
		}
		header, err := s.reader.NextFrame()
		if err == nil && header.OpCode.IsControl() {
			if err = s.control(header, &s.reader); err == nil {
				continue
			}
		}
		// The buffer grows with what arrives, not with what is announced.
		message := bytes.NewBuffer(make([]byte, 0, min(header.Length, 4<<10)+bytes.MinRead))
		if err == nil {
			_, err = message.ReadFrom(io.LimitReader(&s.reader, int64(limit)+1))
		}
		switch {
		case errors.Is(err, wsutil.ErrFrameTooLarge) || message.Len() > limit:
			return nil, ErrTooLarge
		case breaksProtocol(err):
			s.Close(ws.StatusProtocolError)
		case err == nil && header.OpCode == ws.OpText:
			return nil, ErrText
		}
		return message.Bytes(), err
	}
}

func frame(out *bytes.Buffer, op ws.OpCode, parts ...[]byte) {
	header := ws.Header{Fin: true, OpCode: op}
	for _, part := range parts {
		header.Length += int64(len(part))
	}
	_ = ws.WriteHeader(out, header) // a bytes.Buffer cannot fail
	for _, part := range parts {
		out.Write(part)
	}
}

// Send queues one message. It never blocks.
func (s *Socket) Send(message []byte) {
	s.enqueue(func(out *bytes.Buffer) { frame(out, ws.OpBinary, message) })
}

// A Burst is messages that are framed once, for many sockets. It must not change once it has been sent.
type Burst struct{ frames bytes.Buffer }

// Add appends a message that is made of parts.
func (b *Burst) Add(parts ...[]byte) { frame(&b.frames, ws.OpBinary, parts...) }

// SendBurst queues a burst's messages. It never blocks.
func (s *Socket) SendBurst(b *Burst) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if frames := b.frames.Bytes(); s.closing || s.queue != nil || len(frames) < worthSharing {
		s.enqueueLocked(func(out *bytes.Buffer) { out.Write(frames) })
	} else {
		s.shared = append(s.shared, frames)
		s.grewLocked(len(frames))
	}
}

func (s *Socket) enqueue(fill func(*bytes.Buffer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueueLocked(fill)
}

func (s *Socket) enqueueLocked(fill func(*bytes.Buffer)) {
	if s.closing {
		return
	}
	if s.queue == nil {
		s.queue = buffers.Get().(*bytes.Buffer)
	}
	before := s.queue.Len()
	fill(s.queue)
	s.grewLocked(s.queue.Len() - before)
}

func (s *Socket) grewLocked(by int) {
	if s.unsent += by; s.unsent > maxQueued {
		s.dropLocked(ErrSlow)
	} else if !s.writing {
		s.writing = true
		go s.write()
	}
}

func (s *Socket) write() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queue != nil || s.shared != nil {
		shared, own := s.shared, s.queue
		s.shared, s.queue = nil, nil
		for _, frames := range shared {
			s.writeLocked(frames)
		}
		if own != nil {
			s.writeLocked(own.Bytes())
			if own.Reset(); own.Cap() <= paced {
				buffers.Put(own)
			}
		}
	}
	s.writing = false
	s.announceLocked()
}

// writeLocked lets go of the lock while it waits.
func (s *Socket) writeLocked(frames []byte) {
	for chunk := range slices.Chunk(frames, writeChunk) {
		if s.failure != nil {
			return
		}
		s.mu.Unlock()
		_ = s.conn.SetWriteDeadline(time.Now().Add(stallTime))
		n, err := s.conn.Write(chunk)
		s.mu.Lock()
		if s.unsent -= n; isTimeout(err) {
			err = ErrSlow
		}
		if s.announceLocked(); err != nil {
			s.dropLocked(err)
		}
	}
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

func (s *Socket) announceLocked() {
	if s.progress != nil {
		close(s.progress)
		s.progress = nil
	}
}

func (s *Socket) dropLocked(why error) {
	if s.failure == nil {
		s.failure, s.closing, s.shared, s.queue = why, true, nil, nil
		// Closing a TLS connection could block; an expired deadline ends both directions at once.
		_ = s.conn.SetDeadline(time.Unix(1, 0))
		s.announceLocked()
	}
}

func (s *Socket) await(ctx context.Context, done func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !done() && ctx.Err() == nil {
		if s.progress == nil {
			s.progress = make(chan struct{})
		}
		progress := s.progress
		s.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
}

// Await waits until the client has read most of what is queued. It reports whether the socket is still open.
func (s *Socket) Await(ctx context.Context) (open bool) {
	s.await(ctx, func() bool { open = !s.closing; return !open || s.unsent < paced })
	return open && ctx.Err() == nil
}

// Close queues a close frame behind what is already queued, and ends Read.
func (s *Socket) Close(code ws.StatusCode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.enqueueLocked(func(out *bytes.Buffer) { frame(out, ws.OpClose, ws.NewCloseFrameBody(code, "")) })
		s.closing = true
		_ = s.conn.SetReadDeadline(time.Unix(1, 0))
		s.announceLocked()
	}
}

// Finish is the reader's last call, after Close. It gives the client a moment
// to read why it was closed, and returns ErrSlow if it was dropped for not reading.
func (s *Socket) Finish() error {
	ctx, cancel := context.WithTimeout(context.Background(), lingerTime)
	defer cancel()
	s.await(ctx, func() bool { return !s.writing })
	s.mu.Lock()
	failure := s.failure
	s.mu.Unlock()
	// Closing with input unread would reset the connection, and lose our last words.
	if half, ok := s.conn.(interface{ CloseWrite() error }); ok && failure == nil && ctx.Err() == nil && half.CloseWrite() == nil {
		_ = s.conn.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, s.conn, maxQueued)
	}
	_ = s.conn.SetDeadline(time.Unix(1, 0))
	_ = s.conn.Close()
	s.await(context.Background(), func() bool { return !s.writing })
	return failure
}
