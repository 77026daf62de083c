package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalGrace is how long a signal may trail the death of the program that feeds a pipe.
const signalGrace = 20 * time.Millisecond

var errInterrupted = errors.New("interrupted")

// interrupted is closed at the process's first signal, for readers that have no context.
var interrupted = make(chan struct{})

// watchSignals returns a context that ends at the first signal. A second one kills.
func watchSignals() context.Context {
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ending = append(ending, syscall.SIGHUP)
	}
	signal.Notify(arrivals, ending...)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for s := range arrivals {
			if s != probeSignal {
				break
			}
			select {
			case probed <- struct{}{}:
			default:
			}
		}
		// A terminal that closes sends it twice: once from the shell, and once from the kernel.
		signal.Ignore(syscall.SIGHUP)
		signal.Stop(arrivals)
		cancel()
		close(interrupted)
	}()
	return ctx
}

var (
	arrivals = make(chan os.Signal, 8)
	// probed says that probeSignal has come, and so has any signal that was sent before it.
	probed = make(chan struct{}, 1)
)

// signalled reports whether a signal has come or is on its way.
func signalled() bool {
	select {
	case <-interrupted:
		return true
	case <-time.After(signalGrace):
	}
	// On a busy machine a signal can take longer than that to get from the kernel to here.
	if !sendProbe() {
		return false
	}
	select {
	case <-interrupted:
		return true
	case <-probed:
		return false
	}
}

// A pipeReader tells the end of a pipe or a terminal from an interrupt. Ctrl-C
// also kills whoever writes to the pipe, which looks like the end of the input
// and may be noticed first.
type pipeReader struct {
	source io.Reader
	ended  error
}

func (r *pipeReader) Read(p []byte) (n int, _ error) {
	if r.ended == nil {
		if n, r.ended = r.source.Read(p); r.ended != nil && signalled() {
			r.ended = errInterrupted
		}
	}
	return n, r.ended
}

// interruptibly lets a signal end a command that is reading, writing or opening
// a pipe. Those cannot be cancelled, so they are left to end with the process.
func interruptibly[T any](ctx context.Context, wait func() (T, error)) (T, error) {
	return unless(ctx.Done(), wait)
}

func unless[T any](stopped <-chan struct{}, wait func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = wait()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-stopped:
		return none, errInterrupted
	}
}
