package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) groupCommand() *cobra.Command {
	list := c.command("list", "List this node's groups", func(ctx context.Context, _ []string) error {
		return showTable(ctx, c, api.GroupList, api.None{}, "NAME\tID", "In no group yet. Use `idrelay group create NAME`, or `idrelay join TICKET`.",
			func(w io.Writer, g api.ListedGroup) {
				if fprintf(w, "%s\t%s", g.Name, g.ID); g.Default {
					fprintf(w, "\tin use")
				}
				fprintf(w, "\n")
			})
	})
	use := c.command("use NAME", "Save the group that commands take when none is named", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.GroupUse, api.GroupUseArgs{Name: args[0]}, nil, func(g control.GroupInfo) {
			c.printf("Commands now take %s (%s), unless --group or IDRELAY_GROUP names another.\n", g.Name, g.ID.Short())
		})
	})
	use.ValidArgsFunction = c.completeGroup()
	leave := c.command("leave", "Leave the group; what you wrote stays", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.GroupLeave, api.None{}, nil, func(g api.Departure) {
			c.printf("Left %s. Its history is still here: `idrelay log --group %s`. `idrelay group forget %[2]s` deletes it.\n", g.Name, g.ID.Short())
			if g.Warning != "" {
				c.printf("Warning: %s.\n", g.Warning)
			}
		})
	})
	leave.Long = `Leave the group. What you wrote stays, and only a new ticket lets you back in.

A founder who leaves is never the founder again, and nobody takes its place. It should promote
an admin first: nobody else can promote, and only admins can invite.

In an encrypted group the person leaves, on all their devices, and a founder can first pass
the group on with "idrelay group handover".`
	settings := c.command("settings", "Show the group's settings", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.GroupSettings, api.None{}, nil, c.printSettings)
	})
	rename := c.command("rename NAME", "Give the group a new name; former names still find it (founder or admin)", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.GroupRename, api.GroupRenameArgs{Name: args[0]}, nil, func(g control.GroupInfo) { c.printf("The group is now called %s.\n", g.Name) })
	})
	return family("group", "Create, list, choose, leave, forget and configure groups", c.createCommand(), list, use, rename, leave, c.handoverCommand(), c.forgetCommand(), settings, c.setCommand())
}

func (c *cli) completeGroup() cobra.CompletionFunc {
	return complete(c, api.GroupList, func(g api.ListedGroup) []string { return []string{g.Name, g.ID.String()} })
}

// remindToName keeps the next command from going to another group than the one just founded or joined.
func remindToName(g api.Arrival) {
	if g.MustBeNamed {
		notef("Commands do not take this group by themselves: give them --group %s, or run `idrelay group use %[1]s`.\n", g.ID.Short())
	}
}

func (c *cli) createCommand() *cobra.Command {
	var encrypted bool
	command := c.command("create NAME", "Found a group", func(ctx context.Context, args []string) error {
		if err := c.needEncryption(ctx, encrypted); err != nil {
			return err
		}
		return show(ctx, c, api.GroupCreate, api.GroupCreateArgs{Name: args[0], Encrypted: encrypted}, nil, func(g api.Arrival) {
			c.printf("Created %s (%s). Bring someone in with `idrelay invite`.\n", g.Name, g.ID.Short())
			if g.Encrypted {
				c.printf("It is encrypted. For a server that carries it and cannot read it, use `idrelay invite --bridge`.\n")
			}
			c.remindOfWords(g)
			remindToName(g)
		})
	})
	command.PostRun = func(*cobra.Command, []string) {
		if !encrypted {
			notef("This group is open, for good: every member reads everything, a bridge too. --encrypted founds one whose bridges cannot.\n")
		}
	}
	command.Long = `Found a group. It is open or encrypted from the start, for good.

In an open group every member reads everything, and a member is one device. In an encrypted one
a bridge carries what it cannot read, a person can have several devices, and twelve words recover them.`
	command.Flags().BoolVar(&encrypted, "encrypted", false, "encrypt it end to end")
	return command
}

// needEncryption refuses a node of a release that has no encrypted groups, which would ignore the request and act in the open.
func (c *cli) needEncryption(ctx context.Context, needed bool) error {
	if !needed {
		return nil
	}
	s, err := c.status(ctx)
	if err == nil && !s.Encrypts {
		return errors.New("the running node is of a release that has no encrypted groups; restart it with this version of idrelay")
	}
	return err
}

func (c *cli) forgetCommand() *cobra.Command {
	command := c.command("forget NAME", "Delete all that this node holds of a group that it is not in", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.GroupForget, api.GroupForgetArgs{Name: args[0]}, nil, func(g node.Forgotten) {
			c.printf("Forgot %s (%s), which freed %s.\n", cmp.Or(g.Name, "the group"), g.ID.Short(), humanize.IBytes(g.BytesFreed))
			if g.Warning != "" {
				c.printf("Warning: %s.\n", g.Warning)
			}
		})
	})
	command.Long = `Delete all that this node holds of a group: its history, its files and its members' addresses.
It cannot be undone, and changes nothing for the members. A new ticket lets you back in.

NAME is the name, the ID or a unique prefix of the ID of a group that this node has left, was removed
from, has imported or never finished joining. A leave first gets up to 10 s to reach a member.`
	return command
}
