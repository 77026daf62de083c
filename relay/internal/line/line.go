// Package line keeps the streams of one connection alive on a slow or crowded line.
// Their deadlines follow progress, and bulk goes only as fast as its receiver takes it.
package line

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// crowd is how many bytes of other streams explain that one has made no progress.
	crowd = 4 << 10
	// patience is the longest that they do.
	patience = 2 * time.Minute
)

// A Line is what the streams of one connection know of each other. The zero value is valid.
type Line struct {
	in, out atomic.Uint64
	heard   atomic.Pointer[time.Time]
}

// Quiet reports whether no stream has received anything for d.
func (l *Line) Quiet(d time.Duration) bool {
	heard := l.heard.Load()
	return heard == nil || time.Since(*heard) >= d
}

// TimedOut reports whether err is a missed deadline.
func TimedOut(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// A Carrier is a stream with deadlines, which can go on after missing one.
type Carrier interface {
	io.ReadWriter
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// A Timed stream fails only when no byte has moved for a while, however large the read or the write.
// It belongs beneath any encryption, whose records may each take longer than that.
type Timed struct {
	Carrier Carrier
	Line    *Line
	// ReadIdle and WriteIdle are that while. With 0 the carrier's deadline is left alone.
	ReadIdle, WriteIdle time.Duration
	// Patient also waits while other streams fill the line.
	Patient bool
	// Heard is set by the first byte that is read.
	Heard bool
}

func (t *Timed) Read(p []byte) (int, error) {
	for waited := t.ReadIdle; ; waited += t.ReadIdle {
		before := t.Line.in.Load()
		if t.ReadIdle > 0 {
			_ = t.Carrier.SetReadDeadline(time.Now().Add(t.ReadIdle))
		}
		n, err := t.Carrier.Read(p)
		if n > 0 {
			t.Heard = true
			t.Line.in.Add(uint64(n))
			t.Line.heard.Store(new(time.Now()))
		}
		if n > 0 || t.ReadIdle == 0 || !TimedOut(err) || !t.excuses(t.Line.in.Load()-before, waited) {
			return n, err
		}
	}
}

func (t *Timed) Write(p []byte) (written int, err error) {
	for waited := t.WriteIdle; ; waited += t.WriteIdle {
		before := t.Line.out.Load()
		if t.WriteIdle > 0 {
			_ = t.Carrier.SetWriteDeadline(time.Now().Add(t.WriteIdle))
		}
		n, err := t.Carrier.Write(p[written:])
		if written += n; n > 0 {
			t.Line.out.Add(uint64(n))
			waited = 0
		}
		if t.WriteIdle == 0 || !TimedOut(err) || n == 0 && !t.excuses(t.Line.out.Load()-before, waited) {
			return written, err
		}
	}
}

func (t *Timed) excuses(others uint64, waited time.Duration) bool {
	return t.Patient && others >= crowd && waited < patience
}
