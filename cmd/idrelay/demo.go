package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"idrelay/cmd/idrelay/internal/demo"
	"idrelay/node"
)

func (c *cli) demoCommand() *cobra.Command {
	var withConsole, withWeb bool
	command := c.command("demo", "Watch five real nodes on this machine talk through a bridge that cannot read", func(ctx context.Context, _ []string) error {
		adoptLibraryLogs(slog.New(slog.DiscardHandler))
		var consoleAt consoleOptions
		var webAt webOptions
		if withConsole {
			consoleAt.address = ":0"
		}
		if withWeb {
			webAt.address = "127.0.0.1:0"
		}
		page, err := webAt.open(ctx, "")
		if err != nil {
			return err
		}
		defer page.close()
		encore := demo.Encore{WebURL: page.url}
		if withConsole || withWeb {
			encore.Explore = func(laptop, bridge *node.Node) error {
				_, stop := page.start(bridge, slog.New(slog.DiscardHandler))
				defer stop()
				return c.exploreDemo(ctx, laptop, consoleAt, withWeb)
			}
		}
		return demo.Run(ctx, func(step demo.Step) error { return showValue(c, step, c.printStep) }, encore)
	})
	command.Long = command.Short + ".\nThey use loopback and a temporary directory, and leave your own node alone."
	command.Flags().BoolVar(&withConsole, "console", false, "then stay up, with a web console to explore, until interrupted")
	command.Flags().BoolVar(&withWeb, "web", false, "then stay up, with a link by which a browser on this machine joins, until interrupted")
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
	URL        string `json:"url,omitempty"`
}

// exploreDemo gives the laptop's console, and a link if the bridge serves the page, until ctx ends.
func (c *cli) exploreDemo(ctx context.Context, n *node.Node, consoleAt consoleOptions, withLink bool) error {
	port, err := consoleAt.open(ctx, "")
	if err != nil {
		return err
	}
	defer port.close()
	url, stop := port.start(n, slog.New(slog.DiscardHandler))
	defer stop()
	last := lastStep{ConsoleURL: url()}
	if withLink {
		invite, err := n.Groups()[0].Invite(ctx, node.InviteOptions{Uses: 10})
		if err != nil {
			return err
		}
		last.URL = invite.URL
	}
	last.Title = "6. Three more devices have joined, and you are the laptop. Open its console:"
	switch {
	case last.URL == "":
		last.Lines = []string{last.ConsoleURL}
	case last.ConsoleURL == "":
		last.Title, last.Lines = "6. Three more devices have joined. Open this link, and your browser joins too:", []string{last.URL}
	default:
		last.Lines = []string{last.ConsoleURL, "Or open this link, and your browser joins as a member of its own:", last.URL}
	}
	last.Lines = append(last.Lines, "Ctrl-C ends the demo and deletes its nodes.")
	err = showValue(c, last, func(s lastStep) { c.printStep(s.Step) })
	if err == nil {
		<-ctx.Done()
	}
	return err
}
