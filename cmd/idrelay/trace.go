package main

import (
	"context"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) traceCommand() *cobra.Command {
	command := c.command("trace EVENT", "Show the path that an event took to this node", func(ctx context.Context, args []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.Trace, api.TraceArgs{ID: args[0]}, nil, func(e control.Entry) { c.printTrace(s, e) })
	})
	command.Long = `Show the path that an event took to this node. EVENT is its ID, or at least 8 digits of it.

Each relay signs its own record. A relay can leave records out, so they never decide whether an event is accepted.`
	return command
}

func (c *cli) printTrace(s status, e control.Entry) {
	c.printEntry(e)
	if e.Retracted {
		c.printf("It does not count, and is left out of the log.\n")
	}
	if e.Via == node.ViaLocal {
		c.printf("\n  written on this node\n")
		return
	}
	c.printf("\n  signed by %s\n", byline(e))
	for _, hop := range e.Hops {
		verdict := "verified"
		if !hop.Verified {
			verdict = "NOT VERIFIED"
		}
		c.printf("  relayed by %s, from %s, at %s (%s)\n", s.nameOf(hop.Relay), s.nameOf(hop.Prev), clock(hop.TimeMs), verdict)
	}
	c.printf("  received here by %s\n", e.Via)
}
