package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) attestCommand() *cobra.Command {
	list := c.command("list", "List the group's attestations", func(ctx context.Context, _ []string) error {
		return showTable(ctx, c, api.AttestList, api.None{}, "ID\tSTATE\tSUBJECT\tOUTCOME", "None yet. Open one with `idrelay attest open SUBJECT --with WHO`.",
			func(w io.Writer, a node.Attestation) {
				fprintf(w, "%s\t%s\t%s\t%s\n", a.ID.Short(), a.State, a.Subject, a.Outcome)
			})
	})
	showOne := c.onAttestation("show ID", "Show an attestation's state and claims", func(ctx context.Context, args []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.AttestShow, api.AttestationArgs{ID: args[0]}, nil, func(a node.Attestation) { c.printAttestation(s, a) })
	})
	var path string
	export := c.onAttestation("export ID", "Write an attestation to a file that anyone can verify", func(ctx context.Context, args []string) error {
		return download(ctx, c, api.AttestExport, api.AttestationArgs{ID: args[0]}, path, 0, func(a api.AttestationFile) {
			c.printf("Exported it, %s, to %s. Anyone can check that with `idrelay verify FILE`.\n", a.State, path)
		})
	})
	outputFlag(export, &path)
	return family("attest", "Have two or more members sign the same outcome", c.attestOpenCommand(), c.attestClaimCommand(), showOne, list, export)
}

func (c *cli) onAttestation(use, short string, run func(context.Context, []string) error) *cobra.Command {
	command := c.command(use, short, run)
	command.ValidArgsFunction = complete(c, api.AttestList, func(a node.Attestation) []string { return []string{a.ID.String()} })
	return command
}

func (c *cli) attestOpenCommand() *cobra.Command {
	var with []string
	var witness string
	command := c.command("open SUBJECT", "Open an attestation between this node and others", func(ctx context.Context, args []string) error {
		if len(with) == 0 {
			return wrongCallf("--with WHO is missing: name the other party")
		}
		return show(ctx, c, api.AttestOpen, api.AttestOpenArgs{Subject: args[0], With: with, Witness: witness}, nil, func(r api.Written) {
			notef("Each party now signs with `idrelay attest claim %s OUTCOME`.\n", r.ID.Short())
			c.printWritten(r)
		})
	})
	command.Long = command.Short + ".\nSUBJECT is any text. Each party then signs its outcome with `idrelay attest claim`.\n" + aboutWho
	command.Example = `  idrelay attest open "chess, game 3" --with desktop --witness club`
	command.Flags().StringArrayVar(&with, "with", nil, "`WHO` the other party is; repeatable")
	command.Flags().StringVar(&witness, "witness", "", "`WHO` may rule if the parties differ")
	for _, flag := range []string{"with", "witness"} {
		_ = command.RegisterFlagCompletionFunc(flag, c.completeMembers())
	}
	return command
}

func (c *cli) attestClaimCommand() *cobra.Command {
	var evidence []string
	command := c.onAttestation("claim ID OUTCOME", "Sign an outcome or, as the witness, a ruling", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.AttestClaim, api.AttestClaimArgs{ID: args[0], Outcome: args[1], Evidence: evidence}, nil, c.printWritten)
	})
	command.Long = command.Short + ".\nParties agree only by signing exactly the same text. A claim cannot be taken back."
	command.Flags().StringArrayVar(&evidence, "evidence", nil, "an `EVENT` to cite; repeatable")
	return command
}

func (c *cli) printWritten(event api.Written) { c.printf("%s\n", event.ID) }

func (c *cli) printAttestation(s status, a node.Attestation) {
	c.printf("subject  %s\nparties  %s\n", a.Subject, s.namesOf(a.Parties))
	if a.Witness != nil {
		c.printf("witness  %s\n", s.nameOf(*a.Witness))
	}
	c.printf("state    %s\n", a.State)
	if a.Outcome != "" {
		c.printf("outcome  %s\n", a.Outcome)
	}
	for _, claim := range a.Claims {
		c.printf("  %s %s %q", s.nameOf(claim.Author), map[bool]string{true: "rules", false: "claims"}[claim.Ruling], claim.Outcome)
		for _, event := range claim.Evidence {
			c.printf(", citing %s", event.Short())
		}
		if claim.Contradiction {
			c.printf(" (and has signed another outcome too)")
		}
		c.printf("\n")
	}
}
