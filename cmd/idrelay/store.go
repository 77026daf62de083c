package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) verifyCommand() *cobra.Command {
	var repair bool
	command := c.command("verify [FILE]", "Check every signature, link and payload in the store, or in an exported file",
		func(ctx context.Context, args []string) (err error) {
			var report node.Report
			advice := "`idrelay verify --repair` fetches good copies from other members"
			switch {
			case repair && len(args) > 0:
				return wrongCallf("--repair mends the store, not a file")
			case len(args) == 0:
				if report, err = ask(ctx, c, api.Verify, api.VerifyArgs{Repair: repair}); repair {
					advice = "no member that is online has a good copy; try again when others are"
				}
			default:
				advice = "export it again"
				report, err = interruptibly(ctx, func() (node.Report, error) { return verifyFile(args[0]) })
			}
			if err == nil {
				err = showValue(c, report, c.printReport)
			}
			if err == nil && !report.OK {
				return fmt.Errorf("found %s; %s", count(len(report.Faults), "fault"), advice)
			}
			return err
		})
	command.Flags().BoolVar(&repair, "repair", false, "replace what is damaged with good copies from other members")
	command.Long = command.Short + ".\nA file needs no running node; - is stdin. The exit status is 1 on any fault."
	command.ValidArgsFunction = completeFiles
	return command
}

func verifyFile(path string) (report node.Report, err error) {
	err = readFile(path, "verifying", func(file io.Reader) error {
		report = node.VerifyFile(file)
		return nil
	})
	for i, fault := range report.Faults {
		report.Faults[i] = hints.Reword(fault)
	}
	return report, err
}

func (c *cli) printReport(r node.Report) {
	for _, fault := range r.Faults {
		c.printf("%s\n", fault)
	}
	if r.Repaired > 0 {
		c.printf("Repaired %s.\n", count(r.Repaired, "fault"))
	}
	if r.Attestation != nil {
		c.printAttestation(status{}, *r.Attestation)
		c.printf("\nThe file proves these signatures, but not that nothing else was signed.\n")
	}
	if r.OK {
		c.printf("Verified %s; all is well.\n", count(r.Events, "event"))
	}
}

func (c *cli) compactCommand() *cobra.Command {
	var args api.CompactArgs
	command := c.command("compact", "Delete expired messages and files now", func(ctx context.Context, _ []string) error {
		return show(ctx, c, api.Compact, args, nil, func(done node.Compaction) {
			c.printf("Removed %s and %s, and freed %s.\n",
				count(done.PayloadsRemoved, "payload"), count(done.BlobsRemoved, "file"), humanize.IBytes(done.BytesFreed))
		})
	})
	command.Long = command.Short + ", in all groups.\nThe node also does so every hour. Headers and durable messages stay, unless a message is deleted."
	command.Flags().BoolVar(&args.Erased, "erased", false, "also delete what others have erased, which is kept for 7 days in case a thief did it")
	return command
}

func (c *cli) exportCommand() *cobra.Command {
	var path string
	command := c.command("export", "Write the group's events to one file", func(ctx context.Context, _ []string) error {
		return download(ctx, c, api.Export, api.None{}, path, 0, func(t control.Transfer) {
			c.printf("Exported %s of %s to %s.\n", count(t.Events, "event"), t.Name, path)
		})
	})
	command.Long = `Write the group's events to one file, to keep or to carry by hand.

An open group's file is not encrypted. An encrypted group's is: anyone can verify it, and only its readers can read it.
It holds neither this node's key nor the files that were sent; "idrelay backup" saves those too.`
	outputFlag(command, &path)
	return command
}

func (c *cli) importCommand() *cobra.Command {
	command := c.command("import FILE", "Add the events of an exported file", func(ctx context.Context, args []string) error {
		return readFile(args[0], "importing", func(file io.Reader) error {
			return show(ctx, c, api.Import, api.None{}, file, func(t control.Transfer) {
				c.printf("Imported %s of %s.\n", count(t.Events, "event"), t.Name)
			})
		})
	})
	command.Long = "Add the events of an exported file to their group; - is stdin. A file with any fault changes nothing."
	command.ValidArgsFunction = completeFiles
	return command
}
