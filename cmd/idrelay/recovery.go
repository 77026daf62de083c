package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) recoveryCommand() *cobra.Command {
	showWords := c.command("show", "Print your recovery words, until you have confirmed them", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.RecoveryShow, api.None{}, nil, func(w api.Words) {
			notef("Whoever has these words can become you in all your encrypted groups, and nothing else can bring you back.\n" +
				"Keep them away from this device, with a bridge's address. Then run `idrelay recovery confirm`.\n\n")
			c.printf("%s\n", w.Words)
		})
	})
	confirm := c.command("confirm", "Read your recovery words back, and wipe them from this node", func(ctx context.Context, _ []string) error {
		words, err := c.readWords(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.RecoveryConfirm, api.Words{Words: words}, nil, func(api.None) {
			c.printf("Those are the words. This node does not hold them now, and cannot show them again.\n")
		})
	})
	confirm.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 { // the usual refusal would print them
			return errors.New("the words are read from stdin, and never from arguments; delete that line from your shell's history")
		}
		return nil
	}
	confirm.Long = confirm.Short + ". Run it again at any time to check your copy.\n\n" + aboutWords
	return family("recovery", "Save the words that bring you back if you lose your devices", showWords, confirm)
}

func (c *cli) recoverCommand() *cobra.Command {
	var a api.RecoverArgs
	command := c.command("recover MULTIADDR", "Become a device of yours again, by your recovery words and a member's address", func(ctx context.Context, args []string) (err error) {
		if a.Words, err = c.readWords(ctx); err != nil {
			return err
		}
		a.Address = args[0]
		member, others := false, false
		err = each(ctx, c, api.Recover, a, nil, func(line []byte) error {
			var r api.Recovered
			err := json.Unmarshal(line, &r)
			member = member || r.Role != ""
			others = others || slices.ContainsFunc(r.Devices, func(d api.Activity) bool { return !d.Revoked && d.OtherPerson == nil })
			return errors.Join(err, showLine(c, line, c.printRecovered))
		})
		if err != nil {
			return err
		}
		if others {
			notef("Your other devices can still read and write. If one is lost or stolen, run this again with --revoke-others.\n")
		}
		if (others || a.RevokeOthers) && len(a.Before) == 0 {
			notef("If a thief has used one, run this again with --revoke-others --before EVENT, and the ID of the thief's first event.\n" +
				"That voids it and all that followed. `idrelay log --all` shows earlier events.\n")
		}
		if !member {
			return errors.New("the words are right, but their person is not a member of any of those groups now")
		}
		return nil
	})
	command.Long = command.Short + `.

MULTIADDR is from "idrelay status" on any member that is online, usually a bridge. It works even if a thief has
removed that member. This node gets your role and the whole history, in each group of yours that the member holds.

It lists what your other devices did last. If a thief has used one, run it again with --revoke-others, and give
the thief's first event to --before. It is safe to run as often as you need.

` + aboutWords
	command.Flags().BoolVar(&a.RevokeOthers, "revoke-others", false, "end all your other devices")
	command.Flags().StringSliceVar(&a.Before, "before", nil, "revoke the device that wrote this `EVENT`, and void that and all it wrote later; repeat it for each device and group")
	command.Flags().StringSliceVar(&a.As, "as", nil, "become this `PERSON` where several have your words, by the ID in the warning; repeat it for each group")
	return command
}

func (c *cli) printRecovered(r api.Recovered) {
	const mostShown = 200
	if r.Role != "" {
		c.printf("Recovered %s (%s), as %s.\n", r.Name, r.ID.Short(), string(r.Role))
	} else {
		c.printf("Found %s (%s).\n", r.Name, r.ID.Short())
	}
	for _, d := range r.Devices {
		standing := "can still act"
		if d.Revoked {
			standing = "is revoked"
		}
		if d.OtherPerson != nil {
			standing = "belongs to " + d.OtherPerson.Short() + ", another person with your words"
		}
		if len(d.Last) == 0 {
			c.printf("\nThe device %s (%s) %s. Nothing that it wrote counts.\n", d.Name, d.ID, standing)
			continue
		}
		c.printf("\nThe device %s (%s) %s. Its last events that count:\n", d.Name, d.ID, standing)
		for _, e := range d.Last {
			// A thief's text must not pass for further lines of the list, or push them off the screen.
			if e.Text != nil {
				text := []rune(strings.Join(strings.Fields(*e.Text), " "))
				e.Text = new(string(text[:min(len(text), mostShown)]))
			}
			c.printf("  ")
			c.printEntry(e)
		}
	}
	if r.Warning != "" {
		c.printf("\nWarning: %s.\n", r.Warning)
	}
}

func (c *cli) handoverCommand() *cobra.Command {
	command := c.command("handover WHO", "Make someone else the founder of an encrypted group (founder only)", func(ctx context.Context, args []string) error {
		words, err := c.readWords(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.GroupHandover, api.GroupHandoverArgs{Who: args[0], Words: words}, nil, func(m node.Person) {
			c.printf("%s (%s) is now the founder. You are an admin, and can leave with `idrelay group leave`.\n", m.Name, m.ID)
		})
	})
	command.Long += "\n\nIt takes your recovery words, and only the new founder can give the group back.\n\n" + aboutWords
	command.ValidArgsFunction = c.completeMembers()
	return command
}
