package session

import (
	"cmp"
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/bell"
)

// maxBacklog bounds the checkpoints that have not been taken, with their audit blobs.
const (
	maxBacklog = 64 << 20
	sealedCost = 256
)

// Limits say when a segment is sealed.
type Limits struct {
	Frames   uint64
	Interval time.Duration
}

// Options describe a new session.
type Options struct {
	Limits
	// Window is how many bytes of frames to keep for watchers that are behind.
	Window  int
	Audited bool
	Kind    string
	// MaxFrame is the largest frame, up to MaxLargeFrame. Zero is the constant MaxFrame.
	MaxFrame int
}

// A Sealed is a checkpoint that is ready to be written, but for Session and Prev.
type Sealed struct {
	Checkpoint
	// Audit is the segment's audit blob, if the session has them, or the state blob that takes its place.
	Audit []byte
	// Save is set on the newest of those taken together that has a state, while an audited session goes on.
	Save StateBlob

	large bool
}

// A Writer is the writing end of a session. It never waits for a watcher or for the disk.
type Writer struct {
	header Header
	key    *ecdh.PrivateKey
	salt   Salt
	due    bell.Bell

	maxFrame int

	mu      sync.Mutex
	limits  Limits
	window  window
	tree    tree
	audit   []byte
	began   time.Time // the open segment's first frame
	latest  time.Time
	opened  Position // where the open segment begins
	state   []byte
	stateAt Position
	sealed  []Sealed
	backlog int
	closed  bool
	idle    []*sender
}

// NewWriter starts a session. Nobody can watch it until its header has been published.
func NewWriter(o Options) (*Writer, error) {
	if o.MaxFrame < 0 || o.MaxFrame > MaxLargeFrame {
		return nil, fmt.Errorf("a session's limit for a frame is 1 to %d bytes, not %d", MaxLargeFrame, o.MaxFrame)
	}
	key, err := ecdh.X25519().GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	var salt Salt
	rand.Read(salt[:])
	return newWriter(o, key, salt), nil
}

func newWriter(o Options, key *ecdh.PrivateKey, salt Salt) *Writer {
	w := &Writer{
		key: key, salt: salt, limits: o.Limits, window: window{limit: cmp.Or(o.Window, defaultWindow)}, due: bell.New(),
		header: Header{
			Key: [32]byte(key.PublicKey().Bytes()), Frames: o.Frames, IntervalMs: uint64(o.Interval.Milliseconds()),
			Audited: o.Audited, Kind: o.Kind,
		},
	}
	if w.maxFrame = cmp.Or(o.MaxFrame, MaxFrame); w.maxFrame > MaxFrame {
		w.window.limit = max(w.window.limit, 4*w.maxFrame) // or one frame could push out all the others
	}
	w.tree.reset(salt)
	return w
}

// Header returns what the session's header event must say.
func (w *Writer) Header() Header { return w.header }

// Due gets a value when Take has something new to say.
func (w *Writer) Due() <-chan struct{} { return w.due }

// Tighten applies new limits, as far as they keep the header's promise.
func (w *Writer) Tighten(limits Limits) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limits = Limits{min(limits.Frames, w.header.Frames), min(limits.Interval, time.Duration(w.header.IntervalMs)*time.Millisecond)}
}

// Write copies a frame into the session, and returns its place.
func (w *Writer) Write(frame []byte, now time.Time) (at Position, err error) {
	if len(frame) > w.maxFrame {
		return at, fmt.Errorf("%w: a frame of %d bytes, and the limit is %d", chain.ErrTooLarge, len(frame), w.maxFrame)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.accepts(); err != nil {
		return at, err
	}
	if len(frame) > MaxFrame {
		at = w.writeLarge(frame, now)
		w.wakeSenders()
		return at, nil
	}
	if w.tree.frames() == 0 {
		w.began = now
		w.due.Ring()
	}
	at, w.latest = w.window.end, now
	w.window.addFrame(frame)
	w.tree.add(frame)
	if w.header.Audited {
		w.audit = appendFrame(w.audit, frame)
	}
	if w.tree.frames() >= w.limits.Frames || len(w.salt)+len(w.audit)+maxRecord > MaxAudit {
		w.seal(now, Continues, chain.ID{})
	}
	w.wakeSenders()
	return at, nil
}

func (w *Writer) accepts() error {
	switch {
	case w.closed:
		return ErrClosed
	case w.backlog > maxBacklog:
		return ErrBacklog
	}
	return nil
}

// SetState seals the frames so far, with the app's state after them. Late
// watchers begin from it. The writer keeps state, which must not change.
func (w *Writer) SetState(state []byte, now time.Time) error {
	if len(state) > MaxState {
		return fmt.Errorf("%w: a state of %d bytes, and the limit is %d", chain.ErrTooLarge, len(state), MaxState)
	}
	hash := domainState.Hash(w.salt[:], state)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.accepts(); err != nil {
		return err
	}
	w.seal(now, Continues, hash)
	w.state, w.stateAt = state, w.opened
	w.wakeSenders()
	return nil
}

// Close seals the last segment, as Closed or Aborted.
func (w *Writer) Close(ending Ending, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	if (ending == Aborted || w.keepsState()) && w.tree.frames() > 0 {
		w.seal(now, Continues, chain.ID{})
	}
	if w.seal(now, ending, chain.ID{}); w.keepsState() {
		w.sealed[len(w.sealed)-1].Carry(w.stateBlob())
	}
	w.closed = true
	w.wakeSenders()
}

// Take returns the checkpoints to write, first sealing the open segment if its
// time is up. It must be called again by next, unless that is zero.
func (w *Writer) Take(now time.Time) (sealed []Sealed, next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tree.frames() > 0 {
		if next = w.began.Add(w.limits.Interval); !now.Before(next) {
			w.seal(now, Continues, chain.ID{})
			w.wakeSenders()
			next = time.Time{}
		}
	}
	sealed, w.sealed, w.backlog = w.sealed, nil, 0
	for i := range sealed {
		if sealed[i].Segment+1 == w.stateAt.Segment && w.keepsState() && !w.closed {
			sealed[i].Save = w.stateBlob()
		}
	}
	return sealed, next
}

func (w *Writer) seal(now time.Time, ending Ending, state chain.ID) {
	if w.tree.frames() == 0 {
		w.began, w.latest = now, now
	}
	s := Sealed{Checkpoint: Checkpoint{
		Segment: w.opened.Segment, First: w.opened.Index, Count: w.tree.frames(), Root: w.tree.root(),
		FromMs: w.began.UnixMilli(), ToMs: w.latest.UnixMilli(), State: state, Ending: ending,
	}}
	if w.header.Audited && ending != Aborted {
		s.Audit, w.audit = slices.Concat(w.salt[:], w.audit), w.audit[:0]
	}
	w.sealed, w.backlog = append(w.sealed, s), w.backlog+sealedCost+len(s.Audit)
	w.window.endSegment()
	w.opened = w.window.end
	w.tree.reset(w.salt)
	w.due.Ring()
}

func (w *Writer) wakeSenders() {
	for _, s := range w.idle {
		s.idle = false
		s.wake.Ring()
	}
	w.idle = w.idle[:0]
}
