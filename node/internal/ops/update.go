package ops

import (
	"encoding/hex"

	"idrelay/node"
)

// An Update is a node.Update in JSON. Each type has only its own fields.
type Update struct {
	// Type is "frame", "state", "checkpoint", "gap", "equivocation" or "closed".
	Type       string  `json:"type"`
	Session    node.ID `json:"session"`
	Author     string  `json:"author"`
	AuthorName string  `json:"author_name"`
	Index      *uint64 `json:"index,omitempty"`
	Bytes

	Segment  *uint64  `json:"segment,omitempty"`
	Count    *uint64  `json:"count,omitempty"`
	Root     *node.ID `json:"root,omitempty"`
	Salt     *string  `json:"salt,omitempty"`
	Verified *bool    `json:"verified,omitempty"`
	Mismatch bool     `json:"mismatch,omitempty"`

	// A gap is the frames from From up to, but not including, To.
	From  *uint64 `json:"from,omitempty"`
	To    *uint64 `json:"to,omitempty"`
	Clean *bool   `json:"clean,omitempty"`
}

// A SessionLine is a frame or a state to write, with either text or data in base64.
type SessionLine struct {
	// Type is "frame", which is the default, or "state".
	Type string `json:"type,omitempty"`
	Bytes
}

// Update returns an update as a watcher is given it.
func (a *Encoder) Update(u node.Update) Update {
	out := Update{Type: string(u.Type), Session: u.Session, Author: a.of(u.Author), AuthorName: u.AuthorName}
	switch u.Type {
	case node.UpdateFrame, node.UpdateState:
		out.Index, out.Bytes = &u.Index, bytesOf(u.Payload)
	case node.UpdateCheckpoint:
		out.Segment, out.Index, out.Count, out.Root = &u.Segment, &u.Index, &u.Count, &u.Root
		out.Verified, out.Mismatch, out.Salt = &u.Verified, u.Mismatch, new("")
		if u.Salt != (node.Update{}).Salt {
			out.Salt = new(hex.EncodeToString(u.Salt[:]))
		}
	case node.UpdateEquivocation:
		out.Segment, out.Root = &u.Segment, &u.Root
	case node.UpdateGap:
		out.From, out.To = &u.Index, new(u.Index+u.Count)
	case node.UpdateClosed:
		out.Clean = &u.Clean
	}
	return out
}
