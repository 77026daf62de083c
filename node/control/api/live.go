//go:build !js

package api

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"reflect"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// LiveSendArgs are the arguments of LiveSend and LiveWrite, as node.SessionOptions explains them.
type LiveSendArgs struct {
	Channel string `json:"channel,omitempty"`
	// To names a person, in place of Channel.
	To string `json:"to,omitempty"`
	// Audit has all members keep the frames and the last state: for 90 days, or as long as a live channel says.
	Audit  bool `json:"audit,omitempty"`
	Window int  `json:"window,omitempty"`
	// MaxFrame is the largest frame in bytes, up to 8 MiB. The default is 64 KiB.
	MaxFrame int `json:"maxframe,omitempty"`
}

// sessionOpened is the first line of LiveSend.
type sessionOpened struct {
	Session node.ID `json:"session"`
}

// LiveSend is the operation live/send.
var LiveSend = declare(ops.One(ops.Spec{
	Name: "live/send", Input: ops.ItemInput, Also: []reflect.Type{reflect.TypeFor[sessionOpened]()},
	Doc: "Open a session, send each item of the input as a frame, and close it",
}, func(c *ops.Call, a LiveSendArgs) (node.SessionSummary, error) {
	var frame []byte
	return writeSession(c, a, func(s *node.Session) (err error) {
		if frame, err = c.ReadItem(frame, cmp.Or(a.MaxFrame, node.MaxFrame)); err != nil {
			return err
		}
		return s.Write(frame)
	})
}))

// writeSession opens a session, and calls next until that fails. Only io.EOF closes it cleanly.
func writeSession(c *ops.Call, a LiveSendArgs, next func(*node.Session) error) (node.SessionSummary, error) {
	channel, err := address(c.Group, a.Channel, a.To)
	if err != nil {
		return node.SessionSummary{}, err
	}
	s, err := c.Group.OpenSession(c, node.SessionOptions{Channel: channel, Audit: a.Audit, Window: a.Window, MaxFrame: a.MaxFrame})
	if err != nil {
		return node.SessionSummary{}, err
	}
	for err = c.Emit(sessionOpened{s.ID()}); err == nil; {
		err = next(s)
	}
	if !errors.Is(err, io.EOF) {
		_, _ = s.Abort() // err is the cause
		return node.SessionSummary{}, err
	}
	return s.Close()
}

// LiveList is the operation live/list.
var LiveList = declare(ops.List(ops.Spec{
	Name: "live/list",
	Doc:  "List the sessions, open ones first",
}, func(c *ops.Call, _ None) ([]node.SessionInfo, error) { return c.Group.Sessions() }))

// LiveWatchArgs are the arguments of LiveWatch.
type LiveWatchArgs struct {
	Channel string `json:"channel,omitempty"`
	// With names a person, in place of Channel.
	With string `json:"with,omitempty"`
	// Once ends the call when the first session ends.
	Once bool `json:"once,omitempty"`
}

// LiveWatch is the operation live/watch.
var LiveWatch = declare(ops.Stream(ops.Spec{
	Name: "live/watch", Stay: ops.Follower,
	Doc: "Follow every session on a channel, open now or later",
}, func(c *ops.Call, a LiveWatchArgs, emit func(ops.Update) error) error {
	channel, err := address(c.Group, a.Channel, a.With)
	if err != nil {
		return err
	}
	updates := c.Group.Watch(c, channel)
	if err := c.Begin(); err != nil {
		return err
	}
	return emitUpdates(updates, a.Once, emit)
}))

// LiveReplayArgs are the arguments of LiveReplay.
type LiveReplayArgs struct {
	// Session is its ID, or at least 8 digits of that.
	Session string `json:"session,omitempty"`
}

// LiveReplay is the operation live/replay.
var LiveReplay = declare(ops.Stream(ops.Spec{
	Name: "live/replay",
	Doc:  "Give an audited session's frames, checked against its checkpoints",
}, func(c *ops.Call, a LiveReplayArgs, emit func(ops.Update) error) error {
	return emitUpdates(c.Group.Replay(c, a.Session), false, emit)
}))

func emitUpdates(updates iter.Seq2[node.Update, error], once bool, emit func(ops.Update) error) error {
	var encoder ops.Encoder
	for u, err := range updates {
		if err == nil {
			err = emit(encoder.Update(u))
		}
		if err != nil || once && u.Type == node.UpdateClosed {
			return err
		}
	}
	return nil
}
