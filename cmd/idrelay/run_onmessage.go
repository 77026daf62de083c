package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/cmd/idrelay/internal/safetext"
	"idrelay/node"
	"idrelay/node/control"
)

// Together these bound how many slow commands one group has running.
const (
	// hookPatience is how long the next message waits for a command, and hookLimit how long one may run.
	hookPatience = 5 * time.Second
	hookLimit    = time.Minute
	// hookGrace is how long a node that stops waits for those that are running.
	hookGrace = 2 * time.Second
)

// A hook runs the command of --on-message.
type hook struct {
	command string
	logger  *slog.Logger

	running sync.WaitGroup
	failed  atomic.Uint64
	// behind holds, by group, how many entries came after the message that a command is busy with.
	behind sync.Map
}

// start offers messages until ctx ends. Then stop ends the commands, and waits for them.
func (h *hook) start(ctx context.Context, n *node.Node) (stop func()) {
	offers, endOffers := context.WithCancel(ctx)
	commands, endCommands := context.WithCancel(context.WithoutCancel(ctx))
	if h.command != "" {
		h.running.Go(func() {
			_ = n.OnMessage(offers, "command", func(g *node.Group, e node.Entry) {
				done := make(chan struct{})
				h.running.Go(func() {
					defer close(done)
					h.run(commands, n, g, e)
				})
				select {
				case <-done:
					h.behind.Delete(g.ID())
				case <-time.After(hookPatience):
					h.behind.Store(g.ID(), g.Cursor()-e.Cursor)
				case <-offers.Done():
				}
			})
		})
	}
	return func() {
		endOffers()
		defer endCommands()
		defer time.AfterFunc(hookGrace, endCommands).Stop()
		h.running.Wait()
	}
}

func (h *hook) run(ctx context.Context, n *node.Node, g *node.Group, e node.Entry) {
	ctx, cancel := context.WithTimeoutCause(ctx, hookLimit, fmt.Errorf("it was ended after %s", hookLimit))
	defer cancel()
	var entry bytes.Buffer
	encoder := json.NewEncoder(&entry)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(control.EntryOf(g, e))
	if err == nil {
		command := shellCommand(ctx, h.command)
		command.Env = append(os.Environ(), "IDRELAY_HOME="+n.Home(), "IDRELAY_GROUP="+g.ID().String())
		command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(safetext.JSON(entry.Bytes())), os.Stderr, os.Stderr
		command.WaitDelay = time.Second // a child that it leaves behind may hold stdin unread
		defer time.AfterFunc(hookPatience, func() {
			h.logger.Warn("the command of --on-message is slow, so the next message does not wait for it", "message", e.ID.Short())
		}).Stop()
		if err = command.Run(); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		h.failed.Add(1)
		h.logger.Warn("the command of --on-message failed", "message", e.ID.Short(), "error", err)
	}
}

func (h *hook) warnings() (warnings []string) {
	if failed := h.failed.Load(); failed > 0 {
		warnings = append(warnings, fmt.Sprintf("the command of --on-message has failed for %s since the node started; the node's log says why", count(failed, "message")))
	}
	var behind uint64
	for _, entries := range h.behind.Range {
		behind += entries.(uint64)
	}
	if behind > 0 {
		warnings = append(warnings, fmt.Sprintf("the command of --on-message takes over %s, and up to %s waited behind the last one", hookPatience, count(behind, "message")))
	}
	return warnings
}
