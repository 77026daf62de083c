package api

import (
	"errors"
	"fmt"
	"io"
	"time"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/ops"
)

// inFlight is how many of one call's messages may be on their way to the disk.
const inFlight = 4096

// SendArgs are the arguments of Send and SendLines.
type SendArgs struct {
	Channel    string `json:"channel,omitempty"`
	Kind       string `json:"kind,omitempty"`
	LifetimeMs int64  `json:"lifetime_ms,omitempty"`
}

func (a SendArgs) message(payload []byte) (node.Message, error) {
	m := node.Message{Channel: a.Channel, Kind: a.Kind, Payload: payload, Expires: expiry(a.LifetimeMs)}
	if chain.Reserved(a.Kind) {
		return m, fmt.Errorf("the kind %s is reserved for the protocol; choose one of your own, such as %s", a.Kind, node.DefaultKind)
	}
	return m, nil
}

// Send is the operation send.
var Send = declare(ops.One(ops.Spec{
	Name: "send", Console: true, Input: ops.RawInput,
	Doc: "Send the input as one message",
}, func(c *ops.Call, a SendArgs) (node.Receipt, error) {
	payload, err := io.ReadAll(io.LimitReader(c.Input, node.MaxPayload+1))
	if err != nil {
		return node.Receipt{}, err
	}
	message, err := a.message(payload)
	if err != nil {
		return node.Receipt{}, err
	}
	return c.Group.Publish(c, message)
}))

// SendLines is the operation send/lines.
var SendLines = declare(ops.Stream(ops.Spec{
	Name: "send/lines", Input: ops.ItemInput,
	Doc: "Send each item of the input as a message",
}, sendLines))

// sendLines submits while it answers, so the messages share their syncs.
func sendLines(c *ops.Call, a SendArgs, emit func(node.Receipt) error) error {
	submitted, stop := make(chan node.Pending, inFlight), make(chan struct{})
	defer close(stop)
	var ended error
	go func() {
		defer close(submitted)
		for ended == nil {
			var pending node.Pending
			if pending, ended = submitNext(c, a); ended == nil {
				select {
				case submitted <- pending:
				case <-stop:
					return
				}
			}
		}
	}()
	line := 1
	for pending := range submitted {
		receipt, err := pending.Wait(c)
		if err == nil {
			err = emit(receipt)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		line++
	}
	if errors.Is(ended, io.EOF) {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, ended)
}

func submitNext(c *ops.Call, a SendArgs) (node.Pending, error) {
	payload, err := c.ReadItem(nil, node.MaxPayload)
	if err != nil {
		return node.Pending{}, err
	}
	message, err := a.message(payload)
	if err != nil {
		return node.Pending{}, err
	}
	return c.Group.Submit(c, message)
}

// expiry returns the end of a lifetime that begins now, or the zero time if there is none.
func expiry(lifetimeMs int64) time.Time {
	if lifetimeMs <= 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(lifetimeMs) * time.Millisecond)
}
