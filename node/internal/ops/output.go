//go:build !js

package ops

import (
	"io"
	"net/http"
	"sync"
)

const maxBuffered = 256 << 10

// An output flushes whenever its writer has caught up: at once when idle, in large pieces under load.
type output struct {
	w       http.ResponseWriter
	done    chan struct{}
	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	began   bool
	ended   bool
	err     error
}

func newOutput(w http.ResponseWriter) *output {
	o := &output{w: w, done: make(chan struct{})}
	o.changed.L = &o.mu
	go o.drain()
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) >= maxBuffered && o.err == nil {
		o.changed.Wait()
	}
	if o.ended {
		return 0, io.ErrClosedPipe
	}
	if o.err != nil {
		return 0, o.err
	}
	o.pending, o.began = append(o.pending, p...), true
	o.changed.Broadcast()
	return len(p), nil
}

// begin sends the response's head, unless that is on its way already.
func (o *output) begin() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.began {
		return nil
	}
	o.began = true
	return http.NewResponseController(o.w).Flush()
}

func (o *output) begun() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.began
}

func (o *output) drain() {
	defer close(o.done)
	var batch []byte
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.err == nil && (!o.ended || len(o.pending) > 0) {
		if len(o.pending) == 0 {
			o.changed.Wait()
			continue
		}
		batch, o.pending = o.pending, batch[:0]
		o.mu.Unlock()
		_, err := o.w.Write(batch)
		if err == nil {
			err = http.NewResponseController(o.w).Flush()
		}
		o.mu.Lock()
		o.err = err
		o.changed.Broadcast()
	}
}

// finish waits for all to be written, and reports whether there was anything.
func (o *output) finish() (began bool) {
	o.mu.Lock()
	o.ended, began = true, o.began
	o.changed.Broadcast()
	o.mu.Unlock()
	<-o.done
	return began
}
