package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) memberCommand() *cobra.Command {
	list := c.command("list", "List the current members", func(ctx context.Context, _ []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return showTable(ctx, c, api.MemberList, api.None{}, "NAME\tID\tROLE", "The group has no members.",
			func(w io.Writer, m node.Member) { fprintf(w, "%s\t%s\t%s\n", s.label(m.ID, m.Name), m.ID, m.Role) })
	})
	role := func(who string) api.RoleArgs { return api.RoleArgs{Who: who} }
	return family("member", "List, remove, promote and demote members", list,
		memberAct(c, api.MemberRemove, func(who string) api.MemberRemoveArgs { return api.MemberRemoveArgs{Who: who} },
			"remove", "Remove a member; what this node has seen of its messages stays (founder or admin)", "is removed"),
		memberAct(c, api.MemberPromote, role, "promote", "Make a member an admin (founder only)", "is now an admin"),
		memberAct(c, api.MemberDemote, role, "demote", "Make an admin an ordinary member (founder only)", "is no longer an admin"))
}

func memberAct[A any](c *cli, op api.Op[A, node.Member], about func(who string) A, verb, short, done string) *cobra.Command {
	command := c.command(verb+" WHO", short, func(ctx context.Context, args []string) error {
		return show(ctx, c, op, about(args[0]), nil, func(m node.Member) { c.printf("%s (%s) %s.\n", m.Name, m.ID, done) })
	})
	command.ValidArgsFunction = c.completeMembers()
	return command
}

func (c *cli) completeMembers() cobra.CompletionFunc {
	return complete(c, api.MemberList, func(m node.Member) []string { return []string{m.Name, m.ID.String()} })
}
