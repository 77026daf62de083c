package main

import (
	"context"

	"github.com/spf13/cobra"

	"idrelay/cmd/idrelay/internal/demo"
)

func (c *cli) demoCommand() *cobra.Command {
	command := c.command("demo", "Watch five real nodes on this machine talk through a bridge", func(ctx context.Context, _ []string) error {
		return demo.Run(ctx, func(step demo.Step) error {
			return showValue(c, step, func(step demo.Step) {
				c.printf("%s\n", step.Title)
				for _, line := range step.Lines {
					c.printf("   %s\n", line)
				}
				c.printf("\n")
			})
		})
	})
	command.Long = command.Short + ".\nThey use loopback and a temporary directory, and leave your own node alone."
	return command
}
