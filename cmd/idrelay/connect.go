package main

import (
	"context"

	"github.com/spf13/cobra"

	"idrelay/node/control/api"
)

func (c *cli) connectCommand() *cobra.Command {
	command := c.command("connect MULTIADDR", "Dial a member at an address that this node did not know, and remember it", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.Connect, api.ConnectArgs{Address: args[0]}, nil, func(connected api.Connection) {
			for _, g := range connected.Groups {
				c.printf("Connected in %s (%s), and caught up.\n", g.Name, g.ID.Short())
			}
		})
	})
	command.Long = command.Short + `.

Copy MULTIADDR from that member's "idrelay status". Use it when every member has moved,
or when only this node's key was restored: the member then gives it its groups back.`
	return command
}
