package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
)

func (c *cli) memberCommand() *cobra.Command {
	list := c.command("list", "List the current members", func(ctx context.Context, _ []string) error {
		s, err := ask[status](ctx, c, "status", nil)
		if err != nil {
			return err
		}
		return showTable(ctx, c, "member/list", nil, "NAME\tID\tROLE", "The group has no members.",
			func(w io.Writer, m node.Member) { fprintf(w, "%s\t%s\t%s\n", s.label(m.ID, m.Name), m.ID, m.Role) })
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
