package main

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
)

func (c *cli) groupCommand() *cobra.Command {
	create := c.command("create NAME", "Found a group", func(ctx context.Context, args []string) error {
		return show(ctx, c, "group/create", control.Args{"name": args[0]}, nil, func(g control.GroupInfo) {
			c.printf("Created %s (%s). Bring someone in with `idrelay invite`.\n", g.Name, g.ID.Short())
		})
	})
	list := c.command("list", "List this node's groups", func(ctx context.Context, _ []string) error {
		return showTable(ctx, c, "group/list", nil, "NAME\tID", "In no group yet. Use `idrelay group create NAME`, or `idrelay join TICKET`.",
			func(w io.Writer, g control.GroupInfo) { fprintf(w, "%s\t%s\n", g.Name, g.ID) })
	})
	leave := c.command("leave", "Leave the group; what you wrote stays", func(ctx context.Context, _ []string) error {
		return show(ctx, c, "group/leave", nil, nil, func(g control.GroupInfo) {
			c.printf("Left %s. Its history is still here: `idrelay log --group %s`.\n", g.Name, g.ID.Short())
		})
	})
	leave.Long = `Leave the group. What you wrote stays, and only a new ticket lets you back in.

A founder should promote an admin first: nobody else can promote, and only admins can invite.`
	settings := c.command("settings", "Show the group's settings", func(ctx context.Context, _ []string) error {
		return show(ctx, c, "group/settings", nil, nil, c.printSettings)
	})
	return family("group", "Create, list, leave and configure groups", create, list, leave, settings, c.setCommand())
}

var settingNames = []string{string(node.MaxHops), string(node.CheckpointFrames), string(node.CheckpointInterval), string(node.MinVersion)}

func (c *cli) setCommand() *cobra.Command {
	command := c.command("set KEY VALUE", "Change a setting (founder or admin)", func(ctx context.Context, args []string) error {
		if !slices.Contains(settingNames, args[0]) {
			return wrongCallf("there is no setting %q; there are %s", args[0], strings.Join(settingNames, ", "))
		}
		value, err := parseSetting(node.Setting(args[0]), args[1])
		if err != nil {
			return err
		}
		return show(ctx, c, "group/set", control.Args{"key": args[0], "value": value}, nil, c.printSettings)
	})
	command.Long = `Change a setting for the whole group. The founder and admins can.

  max-hops             relays that an event or a stream may cross: 1 to 16 (at first 4)
  checkpoint-frames    frames that one checkpoint seals: 1 to 65536 (256)
  checkpoint-interval  how long a frame may stay unsealed: 10ms to 1h (2s)
  min-version          the lowest protocol version that may write; founder only (1)`
	command.Example = "  idrelay group set checkpoint-interval 500ms"
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return settingNames, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func parseSetting(key node.Setting, text string) (uint64, error) {
	if key == node.CheckpointInterval {
		d, err := parseDuration(text)
		if err != nil {
			return 0, wrongCall{err}
		}
		return uint64(d.Milliseconds()), nil
	}
	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, wrongCallf("%s takes a whole number, not %q", key, text)
	}
	return value, nil
}

func (c *cli) printSettings(values map[node.Setting]uint64) {
	table := c.table()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var value any = values[key]
		if key == node.CheckpointInterval {
			value = time.Duration(values[key]) * time.Millisecond
		}
		fprintf(table, "%s\t%v\n", key, value)
	}
	_ = table.Flush()
}

func (c *cli) memberCommand() *cobra.Command {
	list := c.command("list", "List the current members", func(ctx context.Context, _ []string) error {
		return showTable(ctx, c, "member/list", nil, "NAME\tID\tROLE", "The group has no members.",
			func(w io.Writer, m node.Member) { fprintf(w, "%s\t%s\t%s\n", m.Name, m.ID, m.Role) })
	})
	act := func(verb, short, done string) *cobra.Command {
		command := c.command(verb+" WHO", short, func(ctx context.Context, args []string) error {
			return show(ctx, c, "member/"+verb, control.Args{"who": args[0]}, nil, func(m node.Member) { c.printf("%s (%s) %s.\n", m.Name, m.ID, done) })
		})
		command.ValidArgsFunction = c.complete("member/list", "name")
		return command
	}
	return family("member", "List, remove, promote and demote members", list,
		act("remove", "Remove a member; what this node has seen of its messages stays (founder or admin)", "is removed"),
		act("promote", "Make a member an admin (founder only)", "is now an admin"),
		act("demote", "Make an admin an ordinary member (founder only)", "is no longer an admin"))
}
