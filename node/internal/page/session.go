package page

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"idrelay/node"
)

const (
	keptFrames      = 240
	keptCheckpoints = 6
	previewBytes    = 160
)

// A standing says how far frames can be believed.
type standing string

const (
	provisional standing = "provisional"
	confirmed   standing = "confirmed"
	// unchecked frames are in a segment of which this node missed a part.
	unchecked  standing = "unchecked"
	mismatched standing = "mismatched"
)

type frame struct {
	Index    uint64   `json:"index"`
	Text     string   `json:"text"`
	Standing standing `json:"standing"`

	arrived time.Time
}

type checkpoint struct {
	Index    uint64   `json:"index"`
	Count    uint64   `json:"count"`
	Root     node.ID  `json:"root"`
	Standing standing `json:"standing"`
}

// A liveSession is a session's totals, and its latest frames and checkpoints.
type liveSession struct {
	place
	ID      node.ID       `json:"id"`
	Author  node.MemberID `json:"author"`
	Private bool          `json:"private,omitempty"`

	Frames      []frame      `json:"frames"`
	Checkpoints []checkpoint `json:"checkpoints"`
	Received    uint64       `json:"received"`
	Confirmed   uint64       `json:"confirmed"`
	Missed      uint64       `json:"missed"`
	// Contradicted says that the writer signed something other than it sent, or signed twice.
	Contradicted bool `json:"contradicted"`
	Closed       bool `json:"closed"`
	Clean        bool `json:"clean"`

	// keep is how long its channel keeps what is said, or 0 for ever.
	keep   time.Duration
	unsent bool
}

func (s *liveSession) expire(now time.Time) {
	kept := len(s.Frames)
	s.Frames = slices.DeleteFunc(s.Frames, func(f frame) bool { return s.keep > 0 && now.Sub(f.arrived) >= s.keep })
	s.unsent = s.unsent || len(s.Frames) < kept
}

func (s *liveSession) apply(u node.Update) {
	s.unsent = true
	switch u.Type {
	case node.UpdateFrame:
		s.Frames = appendKeeping(s.Frames, frame{u.Index, preview(u.Payload, previewBytes), provisional, time.Now()}, keptFrames)
		s.Received++
		s.Closed = false // its writer was only out of reach
	case node.UpdateCheckpoint:
		s.seal(u)
	case node.UpdateGap:
		s.Missed += u.Count
	case node.UpdateEquivocation:
		s.Contradicted = true
	case node.UpdateClosed:
		s.Closed, s.Clean = true, u.Clean
	}
}

func (s *liveSession) seal(u node.Update) {
	verdict := unchecked
	if u.Verified {
		verdict = confirmed
		s.Confirmed += u.Count
	} else if u.Mismatch {
		verdict, s.Contradicted = mismatched, true
	}
	for i, f := range s.Frames {
		if f.Index >= u.Index && f.Index-u.Index < u.Count {
			s.Frames[i].Standing = verdict
		}
	}
	if u.Count > 0 {
		s.Checkpoints = appendKeeping(s.Checkpoints, checkpoint{u.Index, u.Count, u.Root, verdict}, keptCheckpoints)
	}
}

func (s *liveSession) snapshot() liveSession {
	copied := *s
	copied.Frames, copied.Checkpoints = orNone(s.Frames), orNone(s.Checkpoints)
	return copied
}

func appendKeeping[T any](list []T, item T, keep int) []T {
	return append(list[max(0, len(list)-keep+1):], item)
}

func preview(payload []byte, most int) string {
	if !utf8.Valid(payload) {
		return fmt.Sprintf("[%d bytes]", len(payload))
	}
	if len(payload) <= most {
		return string(payload)
	}
	for !utf8.RuneStart(payload[most]) {
		most--
	}
	return string(payload[:most]) + "…"
}
