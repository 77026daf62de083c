package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func kept(channel node.Channel) string {
	if channel.KeepMs == 0 {
		return "for ever"
	}
	keep := duration(time.Duration(channel.KeepMs) * time.Millisecond)
	return "for " + keep.String()
}

func (c *cli) channelCommand() *cobra.Command {
	var mode string
	var keep duration
	set := c.command("set NAME", "Make a channel durable or live (founder or admin)", func(ctx context.Context, args []string) error {
		switch m := node.Mode(mode); {
		case m == "":
			return wrongCallf("--mode is missing: give --mode durable or --mode live")
		case m != node.Durable && m != node.Live:
			return wrongCallf("--mode is durable or live, not %q", mode)
		case m == node.Durable && keep != 0:
			return wrongCallf("--keep is for live channels; a durable one keeps its messages for ever")
		}
		return show(ctx, c, api.ChannelSet, api.ChannelSetArgs{Name: args[0], Mode: node.Mode(mode), KeepMs: keep.ms()}, nil, func(channel node.Channel) {
			c.printf("#%s is %s: messages from now on are kept %s.\n", channel.Name, channel.Mode, kept(channel))
		})
	})
	set.Long = `Choose how a channel's later messages are sent and kept. Earlier ones stay as they are.

  durable  each message is signed, and kept for ever; every channel begins so
  live     messages are frames of a session, sealed by checkpoints, and kept for a while`
	set.Flags().StringVar(&mode, "mode", "", "how later messages are sent and kept: `durable|live`")
	set.Flags().Var(&keep, "keep", "how long a live channel's history is kept (default 90d)")
	_ = set.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{string(node.Durable), string(node.Live)}, cobra.ShellCompDirectiveNoFileComp))
	list := c.command("list", "List the channels that have a mode; any other is durable", func(ctx context.Context, _ []string) error {
		return showTable(ctx, c, api.ChannelList, api.None{}, "NAME\tMODE\tKEPT", "", func(w io.Writer, channel node.Channel) {
			fprintf(w, "%s\t%s\t%s\n", channel.Name, channel.Mode, kept(channel))
		})
	})
	return family("channel", "Choose how long a channel's messages are kept", set, list)
}
