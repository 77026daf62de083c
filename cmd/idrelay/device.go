package main

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

const aboutBefore = "void this `EVENT` of the device's, and all that it wrote later; repeat it for each group"

func (c *cli) deviceCommand() *cobra.Command {
	return family("device", "Link, list and revoke your devices in encrypted groups", c.linkCommand(), c.deviceListCommand(), c.deviceRevokeCommand())
}

func (c *cli) linkCommand() *cobra.Command {
	var page string
	command := c.command("link", "Make another node a device of yours, and wait until it is", func(ctx context.Context, _ []string) error {
		return each(ctx, c, api.DeviceLink, api.DeviceLinkArgs{Page: page}, nil, func(line []byte) error {
			var offer api.LinkTicket
			if err := json.Unmarshal(line, &offer); err != nil {
				return err
			} else if offer.Ticket == "" {
				return showLine(c, line, func(d node.Device) {
					c.printf("Linked %s (%s). If that is not your device, run `idrelay device revoke %[2]s` now.\n", d.Name, d.ID)
				})
			}
			return showLine(c, line, func(offer api.LinkTicket) {
				notef("Whoever uses this ticket becomes you, and reads all that you can. It is good once, until %s, while this command runs.\n"+
					"On your other device, with `idrelay run` going, paste:\n\n", clock(offer.ExpiresMs))
				c.printf("idrelay join %s\n", offer.Ticket)
				c.showLink(ctx, offer.BrowserLink, page)
			})
		})
	})
	command.Long = command.Short + `.

The new device joins every encrypted group in which this one reads, as the same person, with the whole
history. No admin is needed, and the two need only both reach some member, such as a bridge.
Link it again to bring it into groups that this device has joined since.`
	command.Flags().StringVar(&page, "page", "", aboutPage)
	return command
}

func (c *cli) deviceListCommand() *cobra.Command {
	var all bool
	command := c.command("list", "List your devices", func(ctx context.Context, _ []string) error {
		names := map[node.MemberID]string{}
		err := each(ctx, c, api.DeviceHistory, api.None{}, nil, func(line []byte) error {
			var d node.Device
			err := json.Unmarshal(line, &d)
			names[d.ID] = d.Name
			return err
		})
		if err != nil {
			return err
		}
		op := api.DeviceList
		if all {
			op = api.DeviceHistory
		}
		return showTable(ctx, c, op, api.None{}, "NAME\tID\tLINKED BY\t", "No device is left.", func(w io.Writer, d node.Device) {
			parent, note := "the recovery words", ""
			if d.Parent != nil {
				parent = names[*d.Parent]
			}
			switch {
			case d.This && d.Revoked:
				note = "this device, revoked"
			case d.This:
				note = "this device"
			case d.Revoked:
				note = "revoked"
			}
			fprintf(w, "%s\t%s\t%s\t%s\n", d.Name, d.ID, parent, note)
		})
	})
	command.Flags().BoolVar(&all, "all", false, "add the revoked ones")
	return command
}

func (c *cli) deviceRevokeCommand() *cobra.Command {
	var a api.DeviceRevokeArgs
	var withWords bool
	command := c.command("revoke DEVICE", "End a device of yours in all your groups, or change which of its events count", func(ctx context.Context, args []string) (err error) {
		if a.Device = args[0]; withWords {
			if a.Words, err = c.readWords(ctx); err != nil {
				return err
			}
		}
		before := c.currentDevices(ctx)
		return show(ctx, c, api.DeviceRevoke, a, nil, func(d node.Device) {
			if s, err := c.status(ctx); err == nil && len(s.Peers) > 0 && !slices.ContainsFunc(s.Peers, func(p node.Peer) bool { return p.Path != node.Offline }) {
				notef("No member is in reach, so nobody knows of this yet. Keep this node running until `idrelay status` shows one.\n")
			}
			c.printf("%s (%s) is revoked. It cannot read what members write once they have heard of that.\n", d.Name, d.ID)
			after := c.currentDevices(ctx)
			for _, other := range before {
				if other.ID != d.ID && !slices.ContainsFunc(after, func(left node.Device) bool { return left.ID == other.ID }) {
					c.printf("%s (%s) was linked through it, and has ended too.\n", other.Name, other.ID)
				}
			}
		})
	})
	command.Long = command.Short + `.

DEVICE is a name from "idrelay device list", an ID, or a unique prefix of one. A device can revoke those that it
linked, and theirs; any other takes --words. The devices that DEVICE linked end too, but for this one and the kept.

What this node has seen of its events stays. If a thief has used it, find their first event with
"idrelay log --all", and give it to --before. Run the command again to move that point, either way.

` + aboutWords
	flags := command.Flags()
	flags.BoolVar(&withWords, "words", false, "use the recovery words, which outrank every device")
	flags.StringArrayVar(&a.Keep, "keep", nil, "let this `DEVICE` stay, though the revoked one linked it; repeatable")
	flags.StringSliceVar(&a.Before, "before", nil, aboutBefore)
	command.ValidArgsFunction = complete(c, api.DeviceList, func(d node.Device) []string { return []string{d.Name, d.ID.String()} })
	_ = command.RegisterFlagCompletionFunc("keep", command.ValidArgsFunction)
	return command
}

// currentDevices is empty if the node cannot say. It serves only to word a result.
func (c *cli) currentDevices(ctx context.Context) (devices []node.Device) {
	_ = each(ctx, c, api.DeviceList, api.None{}, nil, func(line []byte) error {
		devices = append(devices, node.Device{})
		return json.Unmarshal(line, &devices[len(devices)-1])
	})
	return devices
}
