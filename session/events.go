package session

import (
	"fmt"

	"idrelay/chain"
)

// The kinds of event that a session writes.
const (
	KindHeader     = "session.header"
	KindCheckpoint = "session.checkpoint"
)

const (
	domainState chain.Domain = "session-state"

	maxSegmentFrames = 1 << 16
	maxIndex         = 1<<53 - 1
)

// A Header opens a session. Its event's ID is the session's ID, and its
// event's channel is the session's channel.
type Header struct {
	_ struct{} `cbor:",toarray"`
	// Key is the writer's X25519 key for this session alone.
	Key [32]byte
	// A segment is sealed after at most Frames frames, and IntervalMs after its first.
	Frames, IntervalMs uint64
	// Audited says that each checkpoint's event refers to a blob of its frames.
	Audited bool
	// Kind is set when the frames are a live channel's messages, and is their kind.
	Kind string
}

// An Ending says whether a checkpoint is its session's last, and why.
type Ending uint8

// The endings.
const (
	Continues Ending = iota
	Closed
	// Aborted ends a session that its app did not close, and seals no frames.
	Aborted
)

// A Checkpoint seals one segment of a session.
type Checkpoint struct {
	_       struct{} `cbor:",toarray"`
	Session chain.ID
	Segment uint64
	// Prev is the ID of the session's previous checkpoint, or of its header.
	Prev chain.ID
	// The segment holds Count frames, from index First.
	First, Count uint64
	// Root is the RFC 6962 root over the session's salt and then each frame.
	Root chain.ID
	// FromMs and ToMs are the writer's claims for its first and last frames.
	FromMs, ToMs int64
	// State is the hash of the app's state after the segment, or zero.
	State  chain.ID
	Ending Ending
}

// End returns the index after the checkpoint's last frame.
func (c *Checkpoint) End() uint64 { return c.First + c.Count }

// ParseHeader returns the header that an event is, or an error.
func ParseHeader(e *chain.Event) (h Header, err error) {
	if err = parse(e, KindHeader, &h); err == nil && (h.Frames == 0 || h.Frames > maxSegmentFrames || len(h.Kind) > 128) {
		err = fmt.Errorf("%w: session limits", chain.ErrMalformed)
	}
	return h, err
}

// ParseCheckpoint returns the checkpoint that an event is, or an error.
func ParseCheckpoint(e *chain.Event) (c Checkpoint, err error) {
	err = parse(e, KindCheckpoint, &c)
	if err == nil && (c.Count > maxSegmentFrames || c.First > maxIndex || c.Segment > maxIndex || c.Ending > Aborted) {
		err = fmt.Errorf("%w: checkpoint", chain.ErrMalformed)
	}
	return c, err
}

func parse(e *chain.Event, kind string, into any) error {
	if e.Kind != kind {
		return fmt.Errorf("%w: not a %s", chain.ErrMalformed, kind)
	}
	return chain.Decode(e.Payload(), into)
}

// A Progress is how far a session's checkpoints have come.
type Progress struct {
	// Segment and Index are where the next checkpoint must begin, and Prev what it must name.
	Position
	Prev chain.ID
}

// After returns the progress that a checkpoint with this event ID makes.
func (c *Checkpoint) After(id chain.ID) Progress {
	return Progress{Position{Index: c.End(), Segment: c.Segment + 1}, id}
}

// Continues reports whether a checkpoint is the one that must come next.
func (p Progress) Continues(c *Checkpoint) bool {
	return c.Segment == p.Segment && c.First == p.Index && c.Prev == p.Prev
}

// Abort returns the checkpoint that closes a session whose writer crashed.
func (p Progress) Abort(session chain.ID, nowMs int64) Checkpoint {
	return Checkpoint{Session: session, Segment: p.Segment, Prev: p.Prev, First: p.Index, FromMs: nowMs, ToMs: nowMs, Ending: Aborted}
}
