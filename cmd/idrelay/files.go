package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
)

func (c *cli) sendFile(ctx context.Context, o sendOptions) error {
	args := o.args()
	args["name"] = strings.ToValidUTF8(filepath.Base(o.file), "?")
	if o.file == "-" {
		args["name"] = "stdin"
	}
	return readFile(o.file, "storing", func(file io.Reader) error {
		return show(ctx, c, "send/file", args, file, func(sent control.SentFile) {
			c.printf("Sent %s. Members get it with `idrelay fetch %s -o PATH`.\n", humanize.IBytes(sent.Size), sent.Blob)
		})
	})
}

func (c *cli) fetchCommand() *cobra.Command {
	var path string
	command := c.command("fetch BLOB", "Get a file from whoever has it", func(ctx context.Context, args []string) error {
		if err := checkOutput(path); err != nil {
			return err
		}
		file, err := ask[node.File](ctx, c, "fetch", control.Args{"blob": args[0]})
		if err != nil {
			return err
		}
		return download(ctx, c, "file", control.Args{"blob": file.Blob}, path, file.Size, func(file node.File) {
			c.printf("Wrote %s to %s.\n", humanize.IBytes(file.Size), path)
		})
	})
	command.Long = `Get a file from any member that has it, checking each piece as it comes.
BLOB is its hash, or the first digits of that as "idrelay log" shows them.

If it is cut off, run it again: it goes on from where it was. This node keeps a copy, for others to fetch.`
	command.Example = "  idrelay fetch fb9af9ed828e -o photos.zip"
	outputFlag(command, &path)
	return command
}
