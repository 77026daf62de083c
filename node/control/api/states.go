//go:build !js

package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// maxSessionLine holds the largest state in base64.
const maxSessionLine = 2 * node.MaxState

// LiveWrite is the operation live/write.
var LiveWrite = declare(ops.One(ops.Spec{
	Name: "live/write", Input: ops.JSONInput, Line: reflect.TypeFor[ops.SessionLine](), Also: []reflect.Type{reflect.TypeFor[sessionOpened]()},
	Doc: "Open a session, write the frames and states of the input, and close it",
}, func(c *ops.Call, a LiveSendArgs) (node.SessionSummary, error) {
	var line []byte
	var number int
	return writeSession(c, a, func(s *node.Session) (err error) {
		if line, err = c.ReadLine(line, maxSessionLine); err == nil && len(bytes.TrimSpace(line)) > 0 {
			err = writeLine(s, line)
		}
		if number++; err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		return nil
	})
}))

func writeLine(s *node.Session, line []byte) error {
	var l ops.SessionLine
	if json.Unmarshal(line, &l) != nil || (l.Text == nil) == (l.Data == nil) {
		return errors.New(`want a JSON object with either "text", or "data" in base64`)
	}
	if l.Text != nil {
		l.Data = []byte(*l.Text)
	}
	switch l.Type {
	case "", string(node.UpdateFrame):
		return s.Write(l.Data)
	case string(node.UpdateState):
		return s.SetState(l.Data)
	}
	return fmt.Errorf(`the type is "frame" or "state", not %.40q`, l.Type)
}

// LiveStateArgs are the arguments of LiveState.
type LiveStateArgs struct {
	// Session is its ID, or at least 8 digits of that.
	Session string `json:"session,omitempty"`
}

// LiveState is the operation live/state.
var LiveState = declare(ops.One(ops.Spec{
	Name: "live/state",
	Doc:  "Give the last state of an audited session",
}, func(c *ops.Call, a LiveStateArgs) (ops.Update, error) {
	state, err := c.Group.LastState(c, a.Session)
	return new(ops.Encoder).Update(state), err
}))
