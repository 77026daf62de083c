package console

import (
	"fmt"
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
}

type checkpoint struct {
	Index    uint64   `json:"index"`
	Count    uint64   `json:"count"`
	Root     node.ID  `json:"root"`
	Standing standing `json:"standing"`
}

// A liveSession is a session's totals, and its latest frames and checkpoints.
type liveSession struct {
	ID      node.ID       `json:"id"`
	Author  node.MemberID `json:"author"`
	Channel string        `json:"channel"`

	Frames      []frame      `json:"frames"`
	Checkpoints []checkpoint `json:"checkpoints"`
	Received    uint64       `json:"received"`
	Confirmed   uint64       `json:"confirmed"`
	Missed      uint64       `json:"missed"`
	// Contradicted says that the writer signed something other than it sent, or signed twice.
	Contradicted bool `json:"contradicted"`
	Closed       bool `json:"closed"`
	Clean        bool `json:"clean"`

	unsent bool
}

func (s *liveSession) apply(u node.Update) {
	s.unsent = true
	switch u.Type {
	case node.UpdateFrame:
		s.Frames = appendKeeping(s.Frames, frame{u.Index, preview(u.Payload), provisional}, keptFrames)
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

func preview(payload []byte) string {
	if !utf8.Valid(payload) {
		return fmt.Sprintf("[%d bytes]", len(payload))
	}
	if len(payload) <= previewBytes {
		return string(payload)
	}
	end := previewBytes
	for !utf8.RuneStart(payload[end]) {
		end--
	}
	return string(payload[:end]) + "…"
}
