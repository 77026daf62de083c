package main

import (
	"context"

	"github.com/spf13/cobra"

	"idrelay/node/control/api"
)

func (c *cli) resumeCommand() *cobra.Command {
	command := c.command("resume", "Write again, although the node's own latest events may be lost", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.Resume, api.None{}, nil, func(r api.Resumed) {
			c.printf("This node can write in %s. It gave up %s of its own.\n", r.Name, count(r.GivenUp, "damaged event"))
		})
	})
	command.Long = command.Short + `.

After such damage the node waits until it has synced with a member, which gives those events back.
Use this if none is coming. Should one have them after all, the history shows as forked, and both branches count.`
	return command
}
