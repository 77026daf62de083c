package session

import "idrelay/chain"

// MaxUnmatched bounds how far frames may run ahead of their checkpoints, or behind, in segments.
const MaxUnmatched = 1 << 14

// A Tracker matches a session's frames with its checkpoints, which come by
// another way and in no fixed order with them. It tells the app through yield.
type Tracker struct {
	base  Update
	yield func(Update)

	// late is set until a watcher that did not follow from frame 0 has been placed.
	late    bool
	earlier func(from uint64) []Checkpoint
	first   uint64 // the first segment to report on
	at      Position
	salt    Salt
	tree    tree
	seen    []sighting
	partial []byte // what has come of a large frame

	signed  Progress
	pending []signedCheckpoint
	last    bool // the last checkpoint has come

	silent, faulty, reportedLost, done bool
}

// A sighting is what the stream showed of a segment: its frames, or the state after it.
type sighting struct {
	segment, end, count uint64
	root, state         chain.ID
	gapFollows          bool // so the segment may go on past end
}

type signedCheckpoint struct {
	Checkpoint
	broken bool // it does not follow from the one before
}

// NewTracker returns a tracker that follows a session from frame 0.
func NewTracker(session chain.ID, author chain.Key, yield func(Update)) *Tracker {
	return &Tracker{base: Update{Session: session, Author: author}, signed: Progress{Prev: session}, yield: yield}
}

// JoinLate is for a session whose checkpoints have already come as far as
// signed; earlier returns those from a segment on. The tracker then reports
// nothing until it has heard from the writer.
func (t *Tracker) JoinLate(signed Progress, earlier func(from uint64) []Checkpoint) {
	t.late, t.signed, t.earlier = true, signed, earlier
}

// Done reports whether the session is over. Only equivocation can follow.
func (t *Tracker) Done() bool { return t.done }

// Sealed reports whether the last checkpoint has come.
func (t *Tracker) Sealed() bool { return t.last }

func (t *Tracker) update(kind UpdateType) Update {
	u := t.base
	u.Type = kind
	return u
}

// Message takes what a Receiver has passed on.
func (t *Tracker) Message(m Message) {
	if t.done {
		return
	}
	t.reportedLost = false
	switch m.kind {
	case typeStart, typeState:
		t.start(m)
	case typeRecords:
		t.records(m.body)
	case typePart:
		t.part(m.body)
	case typeEnd:
		t.silent = true
	}
	t.settle()
}

// place begins a late tracker where its writer has put it.
func (t *Tracker) place(m Message) {
	if t.first = m.at.Segment; m.kind == typeState {
		t.first--
	}
	var earlier []signedCheckpoint
	for _, c := range t.earlier(t.first) {
		earlier = append(earlier, signedCheckpoint{Checkpoint: c})
	}
	t.pending, t.at.Index, t.late = append(earlier, t.pending...), m.at.Index, false
}

func (t *Tracker) start(m Message) {
	if t.late {
		t.place(m)
	}
	t.partial = nil
	moved := m.at != t.at
	if moved && t.tree.leaves > 0 { // or a jump would excuse the frames before it
		t.sight(t.at.Segment, m.at.Index > t.at.Index)
	}
	t.gapTo(m.at.Index)
	if moved || t.tree.leaves == 0 {
		t.at, t.salt = m.at, Salt(m.body)
		t.tree.reset(t.salt)
	}
	if m.kind == typeState {
		u := t.update(State)
		u.Index, u.Payload = m.at.Index, m.body[len(t.salt):]
		t.record(sighting{segment: m.at.Segment - 1, end: m.at.Index, state: domainState.Hash(m.body)})
		t.yield(u)
	}
}

func (t *Tracker) gapTo(index uint64) {
	if index > t.at.Index {
		u := t.update(Gap)
		u.Index, u.Count, t.at.Index = t.at.Index, index-t.at.Index, index
		t.yield(u)
	}
}

func (t *Tracker) records(records []byte) {
	u := t.update(Frame)
	for len(records) > 0 && !t.done {
		u.Index = t.at.Index
		// The receiver has checked the records.
		if u.Payload, records, _ = t.at.next(records); u.Payload != nil {
			t.tree.add(u.Payload)
			t.yield(u)
			continue
		}
		t.sight(t.at.Segment-1, false)
		t.settle()
	}
}

func (t *Tracker) sight(segment uint64, gapFollows bool) {
	t.record(sighting{segment: segment, end: t.at.Index, count: t.tree.frames(), root: t.tree.root(), gapFollows: gapFollows})
	t.tree.reset(t.salt)
}

func (t *Tracker) record(s sighting) {
	if t.seen = append(t.seen, s); len(t.seen) > MaxUnmatched {
		t.seen = t.seen[1:]
	}
}

// Checkpoint takes the session's next checkpoint event, in the order of the log.
func (t *Tracker) Checkpoint(c Checkpoint, id chain.ID) {
	if t.last || c.Segment < t.signed.Segment {
		u := t.update(Equivocation)
		u.Segment, u.Index, u.Count, u.Root, t.faulty = c.Segment, c.First, c.Count, c.Root, true
		t.yield(u)
		return
	}
	t.pending = append(t.pending, signedCheckpoint{c, !t.signed.Continues(&c)})
	if len(t.pending) > MaxUnmatched {
		t.faulty = t.faulty || t.pending[0].broken
		t.pending = t.pending[1:]
	}
	t.signed, t.last = c.After(id), c.Ending != Continues
	t.settle()
}

// Silent tells it that no more frames will come.
func (t *Tracker) Silent() {
	t.silent, t.partial = true, nil
	t.settle()
}

// Lost tells it that the writer has been out of reach for too long.
func (t *Tracker) Lost() {
	if t.last {
		t.Silent()
	} else if !t.late && !t.reportedLost {
		t.reportedLost = true
		t.yield(t.update(End))
	}
}

// settle reports on each checkpoint whose frames have all come, or never will.
func (t *Tracker) settle() {
	if t.late {
		t.done = t.silent && t.last
		return
	}
	for len(t.pending) > 0 && !t.done && (t.silent || t.passed(&t.pending[0].Checkpoint)) {
		c := t.pending[0]
		t.pending = t.pending[1:]
		if c.Segment >= t.at.Segment && c.Ending != Aborted {
			if t.tree.leaves > 0 {
				t.sight(c.Segment, t.at.Index < c.End())
			}
			t.gapTo(c.End())
			t.at.Segment = c.Segment + 1
		}
		if c.Segment >= t.first && c.Ending != Aborted {
			t.confirm(c)
		}
		if t.done = c.Ending != Continues; t.done {
			u := t.update(End)
			u.Clean = c.Ending == Closed && !t.faulty && t.at.Index <= c.End() && t.at.Segment <= c.Segment+1
			if t.seen, t.pending, t.partial = nil, nil, nil; u.Clean || !t.reportedLost {
				t.yield(u)
			}
		}
	}
}

// passed goes by index too, so that a writer cannot put a check off by never ending the segment.
func (t *Tracker) passed(c *Checkpoint) bool {
	return t.at.Segment > c.Segment || t.at.Index > c.End() && c.Ending != Aborted
}

func (t *Tracker) confirm(c signedCheckpoint) {
	u := t.update(Confirmation)
	u.Segment, u.Index, u.Count, u.Root, u.Salt, u.Mismatch = c.Segment, c.First, c.Count, c.Root, t.salt, c.broken
	for ; len(t.seen) > 0 && t.seen[0].segment <= c.Segment; t.seen = t.seen[1:] {
		switch s := t.seen[0]; {
		case s.segment < c.Segment:
		case s.end > c.End() || s.end < c.End() && !s.gapFollows || s.end-s.count < c.First:
			u.Mismatch = true
		case !s.state.IsZero():
			u.Verified, u.Mismatch = true, u.Mismatch || s.state != c.State
		case s.count == c.Count: // with fewer, part of the segment fell in a gap
			u.Verified, u.Mismatch = true, u.Mismatch || s.root != c.Root
		}
	}
	u.Verified, t.faulty = u.Verified && !u.Mismatch, t.faulty || u.Mismatch
	t.yield(u)
}
