package main

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node/control/api"
	"idrelay/node/edge"
)

func (c *cli) edgeCommand() *cobra.Command {
	command := family("edge", "Manage the accounts of Quickring clients",
		family("account", "Create, list and remove accounts", c.createAccountCommand(), c.listAccountsCommand(), c.removeAccountCommand()),
		c.bindCommand(), c.unbindCommand(),
		family("device", "List and revoke an account's devices", c.listDevicesCommand(), c.revokeCommand()),
		family("token", "Issue tokens", c.issueCommand()),
		family("contact", "Let accounts send each other direct messages",
			c.accountChange(api.EdgeContactAccept, "accept ACCOUNT OTHER", "Make ACCOUNT agree to receive from OTHER", "now accepts direct messages from"),
			c.accountChange(api.EdgeContactRemove, "remove ACCOUNT OTHER", "Withdraw that consent", "no longer accepts direct messages from")),
		family("host", "Choose which members' edges may serve an account",
			c.accountChange(api.EdgeHostAdd, "add ACCOUNT WHO", "Let a member's edge serve the account", "may now be served by"),
			c.accountChange(api.EdgeHostRemove, "remove ACCOUNT WHO", "Stop a member's edge from serving the account", "is no longer served by")))
	command.Long = command.Short + ", which `idrelay run --edge HOST:PORT` serves.\nAn ACCOUNT or DEVICE is a name, an ID, or a unique prefix of that."
	return command
}

// onAccount makes a command whose first argument is an account.
func (c *cli) onAccount(use, short string, run func(context.Context, []string) error) *cobra.Command {
	command := c.command(use, short, run)
	command.ValidArgsFunction = complete(c, api.EdgeAccountList, func(a edge.Account) []string { return []string{a.ID} })
	return command
}

func (c *cli) printCredentials(made edge.Credentials) {
	c.printf("account_id    %s\ndevice_id     %s\nbearer_token  %s\n", made.Account, made.Device, made.Token)
	if made.Seed != nil {
		c.printf("device_seed   %s\n", base64.StdEncoding.EncodeToString(made.Seed))
	}
	c.printf("\nKeep these secret, and save them now: they cannot be shown again.\n")
}

func (c *cli) createAccountCommand() *cobra.Command {
	var encoded string
	var command *cobra.Command
	command = c.command("create NAME", "Make an account and its first device", func(ctx context.Context, args []string) error {
		request := api.EdgeAccountCreateArgs{Name: args[0]}
		if command.Flags().Changed("device-pubkey") {
			key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if request.Key = key; err != nil || len(key) != ed25519.PublicKeySize {
				return wrongCallf("--device-pubkey is an Ed25519 public key: 32 bytes in standard base64")
			}
		}
		return show(ctx, c, api.EdgeAccountCreate, request, nil, c.printCredentials)
	})
	command.Long = command.Short + ".\nA node that is in no group founds one, named edge, to keep it in."
	command.Flags().StringVar(&encoded, "device-pubkey", "", "the device's Ed25519 key in `BASE64` (default: make one and print its seed)")
	return command
}

func (c *cli) listAccountsCommand() *cobra.Command {
	return c.command("list", "List the group's accounts", func(ctx context.Context, _ []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return showTable(ctx, c, api.EdgeAccountList, api.None{}, "NAME\tID\tCONTACTS\tHOSTS", "No account yet. Make one with `idrelay edge account create NAME`.",
			func(w io.Writer, a edge.Account) {
				hosts := s.namesOf(a.Hosts)
				if a.Channel != "" {
					hosts += "; bound to #" + a.Channel
				} else if a.Bound {
					hosts += "; bound to a channel that this node cannot read"
				}
				fprintf(w, "%s\t%s\t%d\t%s\n", a.Name, a.ID, len(a.Contacts), hosts)
			})
	})
}

func (c *cli) listDevicesCommand() *cobra.Command {
	return c.onAccount("list ACCOUNT", "List an account's devices", func(ctx context.Context, args []string) error {
		return showTable(ctx, c, api.EdgeDeviceList, api.EdgeDeviceListArgs{Account: args[0]}, "NAME\tID\tSTATE", "The account has no devices.",
			func(w io.Writer, d edge.Device) {
				fprintf(w, "%s\t%s\t%s\n", d.Name, d.ID, map[bool]string{true: "revoked", false: "active"}[d.Revoked])
			})
	})
}

func (c *cli) revokeCommand() *cobra.Command {
	return c.onAccount("revoke ACCOUNT DEVICE", "End a device's tokens, and its connections on every host", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.EdgeDeviceRevoke, api.EdgeDeviceRevokeArgs{Account: args[0], Device: args[1]}, nil, func(d edge.Device) {
			c.printf("Revoked %s (%s).\n", d.Name, d.ID)
		})
	})
}

func (c *cli) issueCommand() *cobra.Command {
	var lifetime duration
	command := c.onAccount("issue ACCOUNT DEVICE", "Make a further token for a device", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.EdgeTokenIssue, api.EdgeTokenIssueArgs{Account: args[0], Device: args[1], LifetimeMs: lifetime.ms()}, nil, c.printCredentials)
	})
	command.Flags().Var(&lifetime, "expires", "how long it is good for (default: for ever)")
	return command
}

func (c *cli) accountChange(op api.Op[api.EdgeChangeArgs, edge.Account], use, short, done string) *cobra.Command {
	return c.onAccount(use, short, func(ctx context.Context, args []string) error {
		return show(ctx, c, op, api.EdgeChangeArgs{Account: args[0], Other: args[1]}, nil, func(a edge.Account) {
			c.printf("%s %s %s.\n", a.Name, done, args[1])
		})
	})
}

func (c *cli) removeAccountCommand() *cobra.Command {
	return c.onAccount("remove ACCOUNT", "End an account for good, on every host", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.EdgeAccountRemove, api.EdgeAccountArgs{Account: args[0]}, nil, func(a edge.Account) {
			c.printf("Removed %s (%s), and revoked its devices.\n", a.Name, a.ID)
		})
	})
}

func (c *cli) bindCommand() *cobra.Command {
	command := c.onAccount("bind ACCOUNT CHANNEL", "Join the account's feed to a channel, both ways", func(ctx context.Context, args []string) error {
		noteHash(args[1])
		return show(ctx, c, api.EdgeBind, api.EdgeBindArgs{Account: args[0], Channel: args[1]}, nil, func(a edge.Account) {
			c.printf("%s is bound to #%s, and the channel has been told. Its clients read and write there on the topic account/%s/feed.\n", a.Name, a.Channel, a.ID)
			if len(a.Hosts) > 1 {
				notef("A host sees the tokens of the clients that connect to it. If one of this account's hosts does not read the channel, keep the clients away from it.\n")
			}
		})
	})
	command.Long = command.Short + ".\nWhoever has one of the account's tokens can then read the channel's later messages. This node must be a host of the account, and read the channel."
	return command
}

func (c *cli) unbindCommand() *cobra.Command {
	return c.onAccount("unbind ACCOUNT", "Part the account's feed from its channel", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.EdgeUnbind, api.EdgeAccountArgs{Account: args[0]}, nil, func(a edge.Account) {
			c.printf("%s is bound to no channel.\n", a.Name)
		})
	})
}
