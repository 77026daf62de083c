package main

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"idrelay/chain/group"
	"idrelay/node"
	"idrelay/node/control/api"
)

// maxTicketText is a byte more than the node searches, so that it can tell when there was more.
const maxTicketText = 64<<10 + 1

func (c *cli) inviteCommand() *cobra.Command {
	uses, lifetime, dial, page, bridge := 1, duration(24*time.Hour), "", "", false
	command := c.command("invite", "Make a ticket that lets someone join (founder or admin)", func(ctx context.Context, _ []string) error {
		if uses < 1 {
			return wrongCallf("--uses must be at least 1")
		}
		if err := c.needEncryption(ctx, bridge); err != nil {
			return err
		}
		return show(ctx, c, api.Invite, api.InviteArgs{Uses: uses, LifetimeMs: lifetime.ms(), Dial: dial, Bridge: bridge, Page: page}, nil, func(i node.Invite) {
			if strings.HasPrefix(i.Ticket, "idr2") {
				notef("The group is encrypted. A joiner whose idrelay says that this is not a ticket must upgrade.\n")
			}
			if i.Bridge {
				notef("Whoever joins by this ticket is a bridge: it carries the group's messages, and can never read them.\n")
			}
			notef("Good for %s until %s. Send it privately; on the other device, with `idrelay run` going, paste:\n\n",
				count(i.Uses, "use"), clock(i.ExpiresMs))
			c.printf("idrelay join %s\n", i.Ticket)
			c.showLink(ctx, i.BrowserLink, page)
		})
	})
	command.Long = command.Short + `.

If a member runs with --web, it also gives a link and a QR code, by which a browser joins.

The joiner dials a member that the ticket names. If every member is behind a NAT and the joiner
is public, as a first bridge is, give --dial an address from the joiner's "idrelay status".`
	command.Flags().IntVar(&uses, "uses", uses, "let `N` people join by it")
	command.Flags().Var(&lifetime, "expires", "how long it is good for")
	command.Flags().StringVar(&dial, "dial", "", "have this node connect to the joiner, at `MULTIADDR`")
	command.Flags().StringVar(&page, "page", "", aboutPage)
	command.Flags().BoolVar(&bridge, "bridge", false, "invite a bridge, which can never read (encrypted groups only)")

	list := c.command("list", "List the open invites and their uses", func(ctx context.Context, _ []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return showTable(ctx, c, api.InviteList, api.None{}, "ID\tUSED\tEXPIRES\tISSUER", "No invite is open. Make one with `idrelay invite`.",
			func(w io.Writer, i node.Invite) {
				issuer := s.nameOf(i.Issuer)
				if i.Bridge {
					issuer += ", for a bridge"
				}
				fprintf(w, "%s\t%d of %d\t%s\t%s\n", i.ID.Short(), i.Used, i.Uses, clock(i.ExpiresMs), issuer)
			})
	})
	closeOne := c.command("close ID", "Close an invite; those who used it stay", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.InviteClose, api.InviteCloseArgs{ID: args[0]}, nil, func(i node.Invite) { c.printf("Closed invite %s.\n", i.ID.Short()) })
	})
	closeOne.ValidArgsFunction = complete(c, api.InviteList, func(i node.Invite) []string { return []string{i.ID.String()} })
	command.AddCommand(list, closeOne)
	return command
}

func (c *cli) joinCommand() *cobra.Command {
	command := c.command("join TICKET...", "Join a group by ticket, and catch up", func(ctx context.Context, args []string) error {
		ticket := strings.Join(args, " ")
		if trim(ticket) == "-" {
			text, err := interruptibly(ctx, func() ([]byte, error) {
				return io.ReadAll(io.LimitReader(textOf(stdin("Paste the ticket, then Enter and Ctrl-D.")), maxTicketText))
			})
			if err != nil {
				return err
			}
			ticket = string(text)
		}
		ticket = ticket[:min(len(ticket), maxTicketText)]
		return show(ctx, c, api.Join, api.JoinArgs{Ticket: ticket}, nil, c.printArrival)
	})
	command.Long = `Join a group by a ticket from "idrelay invite". Returns once this node is a member and has caught up.
In an encrypted group a reader must then welcome it. If none is online, or an admin has to approve, it says so.

Spaces, line breaks, letter case and the words around the ticket do not matter. With - it is read from stdin.`
	return command
}

func (c *cli) printArrival(g api.Arrival) {
	c.printf("Joined %s (%s)", g.Name, g.ID.Short())
	switch {
	case g.Role == group.Bridge:
		c.printf(" as a bridge. It carries the group's messages, and cannot read them. Leave it running.\n")
	case g.Waits != "":
		c.printf(", but %s.\n`idrelay log --follow` shows the messages as soon as they can be read.\n", g.Waits)
	default:
		c.printf(". Read with `idrelay log --follow`, write with `idrelay send TEXT`.\n")
	}
	if g.LinkedAs != "" {
		c.printf("This node is now a device of %s, in all their encrypted groups and any that it joins later. If that is not you, stop it and use a new --home.\n", g.LinkedAs)
	}
	c.remindOfWords(g)
	remindToName(g)
}

func (c *cli) remindOfWords(g api.Arrival) {
	if g.WordsUnsaved {
		c.printf("Save your recovery words now, with `idrelay recovery show`. Only they bring you back if this device is lost or stolen.\n")
	}
}
