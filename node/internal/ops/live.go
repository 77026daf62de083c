package ops

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"iter"

	"idrelay/node"
)

// An Update is a node.Update in JSON. Each type has only its own fields.
type Update struct {
	Type    string  `json:"type"`
	Session node.ID `json:"session"`
	Author  string  `json:"author"`
	Index   *uint64 `json:"index,omitempty"`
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

func (a *authorNames) update(u node.Update) Update {
	out := Update{Type: string(u.Type), Session: u.Session, Author: a.of(u.Author)}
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

type watchRequest struct {
	Channel string
	Once    bool
}

func (m *Mux) liveOps() {
	inGroup(m, "live/send", liveSend)
	inGroup(m, "live/replay", func(c *Call, g *node.Group, r struct{ Session string }) error {
		c.ignoreInput()
		return emitUpdates(c, g.Replay(c, r.Session), false)
	})
	inGroup(m, "live/watch", func(c *Call, g *node.Group, r watchRequest) error {
		c.ignoreInput()
		updates := g.Watch(c, r.Channel)
		if err := c.Begin(); err != nil {
			return err
		}
		return emitUpdates(c, updates, r.Once)
	})
}

func emitUpdates(c *Call, updates iter.Seq2[node.Update, error], once bool) error {
	var names authorNames
	for u, err := range updates {
		if err := answer(c, names.update(u), err); err != nil || once && u.Type == node.UpdateClosed {
			return err
		}
	}
	return nil
}

func liveSend(c *Call, g *node.Group, options node.SessionOptions) error {
	s, err := g.OpenSession(c, options)
	if err != nil {
		return err
	}
	err = c.Emit(map[string]node.ID{"session": s.ID()})
	for frame := []byte(nil); err == nil; {
		if frame, err = c.readItem(frame, cmp.Or(options.MaxFrame, node.MaxFrame)); err == nil {
			err = s.Write(frame)
		}
	}
	if !errors.Is(err, io.EOF) {
		_, _ = s.Abort() // err is the cause
		return err
	}
	summary, err := s.Close()
	return answer(c, summary, err)
}
