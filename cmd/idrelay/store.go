package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"idrelay/eventstore/durable"
	"idrelay/node"
	"idrelay/node/control"
)

func (c *cli) verifyCommand() *cobra.Command {
	command := c.command("verify [FILE]", "Check every signature, link and payload in the store, or in an exported file",
		func(ctx context.Context, args []string) (err error) {
			var report node.Report
			advice := "`idrelay verify --repair` fetches good copies from other members"
			if len(args) == 0 {
				report, err = ask[node.Report](ctx, c, "verify", nil)
			} else {
				advice = "export it again"
				err = readFile(args[0], "verifying", func(file io.Reader, _ int64) error {
					report = node.VerifyFile(file)
					return nil
				})
			}
			if err == nil {
				err = showValue(c, report, c.printReport)
			}
			if err == nil && !report.OK {
				return fmt.Errorf("found %s; %s", count(len(report.Faults), "fault"), advice)
			}
			return err
		})
	command.Long = command.Short + ".\nA file needs no running node. The exit status is 1 on any fault."
	command.ValidArgsFunction = completeFiles
	return command
}

func (c *cli) printReport(r node.Report) {
	for _, fault := range r.Faults {
		c.printf("%s\n", fault)
	}
	if r.OK {
		c.printf("Verified %s; all is well.\n", count(r.Events, "event"))
	}
}

// readFile passes a file and its size to use, and shows how much of it has been read.
func readFile(path, doing string, use func(file io.Reader, size int64) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a directory; name a file", path)
	}
	return use(io.TeeReader(file, newMeter(doing, info.Size())), info.Size())
}

// download writes an operation's output to a file, whole or not at all, and prints its result.
func download[T any](ctx context.Context, c *cli, op string, args control.Args, path string, human func(T)) error {
	response, err := c.client.Call(ctx, op, args, nil)
	if err != nil {
		return err
	}
	defer response.Close()
	var result []byte
	fill := func(file *os.File) (err error) {
		result, err = response.Copy(file)
		return err
	}
	switch info, statErr := os.Stat(path); {
	case path == "-":
		return fill(os.Stdout)
	case statErr == nil && !info.Mode().IsRegular(): // such as /dev/null, which must not be replaced
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			err = errors.Join(fill(file), file.Close())
		}
	default:
		err = durable.Replace(path, fill)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return showLine(c, append(result, '\n'), human)
}

func outputFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "output", "o", "", "the `FILE` to write, or - for stdout")
	_ = command.MarkFlagRequired("output")
}

func (c *cli) exportCommand() *cobra.Command {
	var path string
	command := c.command("export", "Write the group's events to one file", func(ctx context.Context, _ []string) error {
		return download(ctx, c, "export", nil, path, func(t control.Transfer) {
			c.printf("Exported %s of %s to %s.\n", count(t.Events, "event"), t.Name, path)
		})
	})
	command.Long = `Write the group's events to one file, for a backup or to carry by hand.

The file is not encrypted. It holds neither this node's key nor the files that were sent.`
	outputFlag(command, &path)
	return command
}

func (c *cli) importCommand() *cobra.Command {
	command := c.command("import FILE", "Add the events of an exported file", func(ctx context.Context, args []string) error {
		return readFile(args[0], "importing", func(file io.Reader, _ int64) error {
			return show(ctx, c, "import", nil, file, func(t control.Transfer) {
				c.printf("Imported %s of %s.\n", count(t.Events, "event"), t.Name)
			})
		})
	})
	command.Long = "Add the events of an exported file to their group. A file with any fault changes nothing."
	command.ValidArgsFunction = completeFiles
	return command
}
