package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"idrelay/cmd/idrelay/internal/demo"
	"idrelay/node"
)

func (c *cli) demoCommand() *cobra.Command {
	var stay bool
	command := c.command("demo", "Watch five real nodes on this machine talk through a bridge that cannot read", func(ctx context.Context, _ []string) error {
		adoptLibraryLogs(slog.New(slog.DiscardHandler))
		var explore func(*node.Node) error
		if stay {
			explore = func(n *node.Node) error { return c.exploreDemo(ctx, n) }
		}
		return demo.Run(ctx, func(step demo.Step) error { return showValue(c, step, c.printStep) }, explore)
	})
	command.Long = command.Short + ".\nThey use loopback and a temporary directory, and leave your own node alone."
	command.Flags().BoolVar(&stay, "console", false, "then stay up, with a web console to explore, until interrupted")
	return command
}

func (c *cli) printStep(step demo.Step) {
	c.printf("%s\n", step.Title)
	for _, line := range step.Lines {
		c.printf("   %s\n", line)
	}
	c.printf("\n")
}

type lastStep struct {
	demo.Step
	ConsoleURL string `json:"console_url"`
}

// exploreDemo serves a node's console until ctx ends.
func (c *cli) exploreDemo(ctx context.Context, n *node.Node) error {
	port, err := consoleOptions{address: ":0"}.open(ctx, "")
	if err != nil {
		return err
	}
	defer port.close()
	url, stop := port.start(n, slog.New(slog.DiscardHandler))
	defer stop()
	step := demo.Step{Title: "6. Three more devices have joined, and you are the laptop. Open its console:", Lines: []string{url(), "Ctrl-C ends the demo and deletes its nodes."}}
	err = showValue(c, lastStep{step, url()}, func(s lastStep) { c.printStep(s.Step) })
	if err == nil {
		<-ctx.Done()
	}
	return err
}
