package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

// A status is a control.Status that can name members.
type status control.Status

func (c *cli) status(ctx context.Context) (status, error) {
	s, err := ask(ctx, c, api.Status, api.None{})
	return status(s), err
}

func (c *cli) statusCommand() *cobra.Command {
	return c.command("status", "Show this node, its groups, how each member is reached, and warnings", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.Status, api.None{}, nil, func(answer control.Status) {
			s := status(answer)
			c.printSelf(s)
			c.printGroups(s)
			c.printPeers(s)
			c.printStorage(s.Storage)
			c.printKeptFiles(s.KeptFiles)
			c.printWarnings(s)
		})
	})
}

func (c *cli) printSelf(s status) {
	c.printf("%s  %s\n", s.Name, s.ID)
	for _, addr := range s.Addrs {
		c.printf("  at %s\n", addr)
	}
	if s.PrivacyRelay != "" {
		c.printf("  private, through %s\n", s.PrivacyRelay)
	}
	if s.EdgeURL != "" {
		c.printf("  edge %s\n", s.EdgeURL)
	}
	if s.WebURL != "" {
		c.printf("  web %s\n", s.WebURL)
	}
	if s.MetricsURL != "" {
		c.printf("  metrics %s\n", s.MetricsURL)
	}
	if s.ConsoleURL != "" {
		c.printf("  console %s\n", s.ConsoleURL)
	}
}

func (c *cli) printGroups(s status) {
	if len(s.Groups) == 0 {
		c.printf("\nIn no group yet. Use `idrelay group create NAME`, or `idrelay join TICKET`.\n")
		return
	}
	table := c.table()
	fprintf(table, "\nGROUP\tID\tROLE\tMEMBERS\tEVENTS\tDIGEST\n")
	for _, g := range s.Groups {
		fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s", g.Name, g.ID.Short(), cmp.Or(g.Role, "none"), g.Members, g.Events, g.Digest.Short())
		if g.Encrypted {
			fprintf(table, "  encrypted")
		}
		if g.Unopened > 0 {
			fprintf(table, ", %d unopened", g.Unopened)
		}
		if g.Behind > 0 {
			fprintf(table, "  catching up, %d to go", g.Behind)
		}
		if g.Waiting > 0 {
			fprintf(table, "  %d waiting", g.Waiting)
		}
		fprintf(table, "\n")
	}
	_ = table.Flush()
}

func (c *cli) printPeers(s status) {
	if len(s.Peers) == 0 {
		return
	}
	table := c.table()
	fprintf(table, "\nMEMBER\tID\tPATH\n")
	for _, p := range s.Peers {
		fprintf(table, "%s\t%s\t%s\n", s.peerLabel(p), p.ID, s.describe(p.Path, p.Via))
	}
	_ = table.Flush()
	gap := "\n"
	for _, p := range s.Peers {
		seen := "has not been seen from here"
		if p.LastSeenMs != 0 {
			seen = "was last seen " + clock(p.LastSeenMs)
		}
		if p.Path == node.Offline {
			c.printf(gap+"%s %s; %s.\n", s.peerLabel(p), seen, p.Tried)
			gap = ""
		}
	}
}

func (c *cli) printStorage(s node.Storage) {
	c.printf("\nThe store takes %s: %s of history, %s of expiring messages, %s of files. %s are free.\n",
		humanize.IBytes(s.Total), humanize.IBytes(s.Events), humanize.IBytes(s.Expiring), humanize.IBytes(s.Blobs), humanize.IBytes(s.Free))
}

func (c *cli) printWarnings(s status) {
	for _, warning := range s.Warnings {
		c.printf("\nWarning: %s\n", hints.Reword(warning)) // an app that serves the socket has no words for commands
	}
}

func (s status) describe(path node.Path, via []node.MemberID) string {
	if len(via) == 0 {
		return string(path)
	}
	return string(path) + " via " + s.namesOf(via)
}

func (s status) namesOf(ids []node.MemberID) string {
	var names []string
	for _, id := range ids {
		names = append(names, s.nameOf(id))
	}
	return strings.Join(names, ", ")
}

func (s status) label(id node.MemberID, name string) string { return cmp.Or(s.Labels[id], name) }

func (s status) peerLabel(p node.Peer) string {
	if p.Device != "" && p.Device != p.Name {
		return s.label(p.ID, p.Name) + " on " + p.Device
	}
	return s.label(p.ID, p.Name)
}

func (s status) nameOf(id node.MemberID) string {
	for _, p := range s.Peers {
		if p.ID == id {
			return s.peerLabel(p)
		}
	}
	if id == s.ID {
		return s.label(id, s.Name)
	}
	return id.String()
}

func (c *cli) pingCommand() *cobra.Command {
	command := c.command("ping WHO", "Measure the round trip to a member, and show its path", func(ctx context.Context, args []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.Ping, api.PingArgs{Who: args[0]}, nil, func(p control.Pong) {
			c.printf("%.2f ms, %s\n", p.RTTMs, s.describe(p.Path, p.Via))
		})
	})
	command.ValidArgsFunction = c.completeMembers()
	return command
}
