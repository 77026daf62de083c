package main

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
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
	set := c.command("set NAME", "Make a channel durable or live (founder or admin; its maker if it is private)", func(ctx context.Context, args []string) error {
		switch m := node.Mode(mode); {
		case m == "":
			return wrongCallf("--mode is missing: give --mode durable or --mode live")
		case m != node.Durable && m != node.Live:
			return wrongCallf("--mode is durable or live, not %q", mode)
		case m == node.Durable && keep != 0:
			return wrongCallf("--keep is for live channels; a durable one keeps its messages for ever")
		}
		noteHash(args[0])
		return show(ctx, c, api.ChannelSet, api.ChannelSetArgs{Name: args[0], Mode: node.Mode(mode), KeepMs: keep.ms()}, nil, func(channel node.Conversation) {
			c.printf("#%s is %s: messages from now on are kept %s.\n", channel.Name, channel.Mode, kept(channel.Channel))
		})
	})
	set.Long = `Choose how a channel's later messages are sent and kept. Earlier ones stay as they are.

  durable  each message is signed, and kept for ever; every channel begins so
  live     messages are frames of a session, sealed by checkpoints, and kept for a while`
	set.Flags().StringVar(&mode, "mode", "", "how later messages are sent and kept: `durable|live`")
	set.Flags().Var(&keep, "keep", "how long a live channel's history is kept (default 90d)")
	_ = set.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{string(node.Durable), string(node.Live)}, cobra.ShellCompDirectiveNoFileComp))
	read := c.command("read [NAME]", "Mark a channel's messages as read, or those of all", func(ctx context.Context, args []string) error {
		if slices.Contains(args, "") {
			return wrongCallf("NAME is empty; leave it out to mark all channels")
		}
		return show(ctx, c, api.ChannelRead, api.ChannelReadArgs{Name: strings.Join(args, "")}, nil, func(api.None) { c.printf("Marked as read.\n") })
	})
	leave := c.command("leave NAME", "Leave a private channel", func(ctx context.Context, args []string) error {
		return showPrivate(ctx, c, api.ChannelLeave, api.ChannelLeaveArgs{Name: args[0]})
	})
	change := func(op api.Op[api.ChannelPersonArgs, node.Conversation], verb, short string) *cobra.Command {
		return c.command(verb+" NAME WHO", short, func(ctx context.Context, args []string) error {
			return showPrivate(ctx, c, op, api.ChannelPersonArgs{Name: args[0], Who: args[1]})
		})
	}
	return family("channel", "List channels, make private ones, and choose how long messages are kept", c.channelListCommand(), read, set, c.channelCreateCommand(),
		change(api.ChannelAdd, "add", "Let someone read a private channel, history included (its maker)"),
		change(api.ChannelRemove, "remove", "Take someone out of a private channel (its maker)"), leave)
}

func (c *cli) channelCreateCommand() *cobra.Command {
	var with []string
	command := c.command("create NAME", "Make a private channel, in an encrypted group", func(ctx context.Context, args []string) error {
		if len(with) == 0 {
			return wrongCallf("--with is missing: name each person, or yourself for a channel of your own. A public channel needs no making: send to it with --channel")
		}
		return showPrivate(ctx, c, api.ChannelCreate, api.ChannelCreateArgs{Name: args[0], With: with})
	})
	command.Long = command.Short + `. Only you can change who is in it.

Other members, the founder too, carry its messages and see who is in it. They cannot read them, or its name.
If a public channel has the same name, NAME means the private one and NAME~public the other.
` + aboutWho
	command.Flags().StringArrayVar(&with, "with", nil, "let `WHO` read and write in it; repeatable")
	_ = command.RegisterFlagCompletionFunc("with", c.completeMembers())
	return command
}

func showPrivate[A any](ctx context.Context, c *cli, op api.Op[A, node.Conversation], args A) error {
	s, err := c.status(ctx)
	if err != nil {
		return err
	}
	return show(ctx, c, op, args, nil, func(channel node.Conversation) {
		c.printf("#%s is private, for %s.\n", channel.Name, cmp.Or(peopleIn(s, channel), "nobody now"))
	})
}

// peopleIn uses labels, or a namesake could pass for someone else.
func peopleIn(s status, channel node.Conversation) string {
	var names []string
	for _, p := range channel.People {
		names = append(names, s.label(p.ID, p.Name))
	}
	return strings.Join(names, ", ")
}

func (c *cli) channelListCommand() *cobra.Command {
	var args api.ChannelListArgs
	command := c.command("list", "List channels and direct conversations, with what is unread", func(ctx context.Context, _ []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return showTable(ctx, c, api.ChannelList, args, "NAME\tMODE\tKEPT\tUNREAD\tFOR", "", func(w io.Writer, channel control.Conversation) {
			name, unread := channel.Name, strconv.Itoa(channel.Unread)
			if channel.With != nil {
				name = "@" + s.label(channel.With.ID, channel.With.Name)
			}
			if channel.Unread == node.MaxUnread {
				unread += "+"
			}
			readers := "everyone"
			if channel.Private {
				readers = "only " + peopleIn(s, channel.Conversation)
			}
			if len(channel.Bound) > 0 {
				readers += "; and the Quickring clients of " + strings.Join(channel.Bound, ", ")
			}
			fprintf(w, "%s\t%s\t%s\t%s\t%s\n", name, channel.Mode, kept(channel.Channel), unread, readers)
		})
	})
	command.Long = command.Short + ".\nA public channel is left out if it has no mode and nothing unread. It is then durable."
	command.Flags().BoolVar(&args.All, "all", false, "add every channel that has messages")
	return command
}

// noteHash explains a name that was copied from a log with its #.
func noteHash(channel string) {
	if strings.HasPrefix(channel, "#") {
		notef("idrelay: the # counts as part of the channel's name, unless the channel is private; for the channel that log shows as %s, leave it out\n", channel)
	}
}
