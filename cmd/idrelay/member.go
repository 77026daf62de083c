package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) memberCommand() *cobra.Command {
	role := func(who string) api.RoleArgs { return api.RoleArgs{Who: who} }
	return family("member", "List, approve, remove, promote and demote members", c.command("list", "List the current members", c.listMembers),
		memberAct(c, api.MemberApprove, role, "approve", "Let someone who waits read an encrypted group, history included (founder or admin)", "is a reader"),
		c.removeCommand(),
		memberAct(c, api.MemberPromote, role, "promote", "Make a member an admin (founder only)", "is now an admin"),
		memberAct(c, api.MemberDemote, role, "demote", "Make an admin an ordinary member (founder only)", "is no longer an admin"))
}

func (c *cli) removeCommand() *cobra.Command {
	var erase bool
	command := c.command("remove WHO", "Remove a member; what this node has seen of its messages stays (founder or admin)", func(ctx context.Context, args []string) error {
		if err := c.needEncryption(ctx, erase); err != nil {
			return err
		}
		err := show(ctx, c, api.MemberRemove, api.MemberRemoveArgs{Who: args[0], Erase: erase}, nil, func(m node.Person) { c.printf("%s (%s) is removed.\n", m.Name, m.ID) })
		if err != nil || !erase {
			return err
		}
		settings, err := ask(ctx, c, api.GroupSettings, api.None{})
		if _, encrypted := settings[node.PersonQuota]; encrypted {
			notef("Their messages are erased, but for those of live channels and the kinds that last for ever.\nEach node frees its disk after 7 days, or at once with `idrelay compact --erased`.\n")
		} else if err == nil {
			notef("Their messages are hidden. %s\n", bytesStay)
		}
		return err
	})
	command.ValidArgsFunction = c.completeMembers()
	command.Flags().BoolVar(&erase, "erase", false, "also erase all their messages, even if they are removed already")
	return command
}

func (c *cli) renameCommand() *cobra.Command {
	command := c.command("rename NAME", "Change the name that others see", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.Rename, api.Name{Name: args[0]}, nil, func(n api.Name) { c.printf("You are now %s.\n", n.Name) })
	})
	command.Long = `Change your name in all your groups, with no restart. In an encrypted group it is the person's, on every device.
It is remembered, unless the node is started with --name or IDRELAY_NAME again.`
	return command
}

func (c *cli) listMembers(ctx context.Context, _ []string) error {
	s, err := c.status(ctx)
	if err != nil {
		return err
	}
	var waiting []node.Person
	err = showTable(ctx, c, api.MemberList, api.None{}, "NAME\tID\tROLE", "The group has no members.", func(w io.Writer, p node.Person) {
		fprintf(w, "%s\t%s\t%s%s\n", s.label(p.ID, p.Name), p.ID, p.Role, describeDevices(p))
		if p.Waits != "" {
			waiting = append(waiting, p)
		}
	})
	for _, p := range waiting {
		c.printf("\n%s %s.\n", s.label(p.ID, p.Name), p.Waits)
	}
	return err
}

// describeDevices is empty for someone with one device.
func describeDevices(p node.Person) string {
	var names []string
	for _, d := range p.Devices {
		names = append(names, d.Name)
	}
	if len(names) < 2 {
		return ""
	}
	return ", on " + strings.Join(names, ", ")
}

func memberAct[A any](c *cli, op api.Op[A, node.Person], about func(who string) A, verb, short, done string) *cobra.Command {
	command := c.command(verb+" WHO", short, func(ctx context.Context, args []string) error {
		return show(ctx, c, op, about(args[0]), nil, func(m node.Person) { c.printf("%s (%s) %s.\n", m.Name, m.ID, done) })
	})
	command.ValidArgsFunction = c.completeMembers()
	return command
}

func (c *cli) completeMembers() cobra.CompletionFunc {
	return complete(c, api.MemberList, func(m node.Person) []string { return []string{m.Name, m.ID.String()} })
}
