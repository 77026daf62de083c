package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/eventstore/durable"
	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) fetchCommand() *cobra.Command {
	var path string
	var save bool
	command := c.command("fetch BLOB", "Get a file from whoever has it", func(ctx context.Context, args []string) error {
		switch {
		case save && path != "":
			return wrongCallf("--save and -o contradict each other; give one")
		case !save && path == "":
			return wrongCallf("-o FILE is missing; use -o - for stdout, or --save for the sender's name")
		case !save:
			if err := checkOutput(path); err != nil {
				return err
			}
		}
		file, err := ask(ctx, c, api.Fetch, api.FetchArgs{Blob: args[0]})
		if err != nil {
			return err
		} else if save {
			return saveFile(ctx, c, file)
		}
		return download(ctx, c, api.File, api.FileArgs{Blob: file.Blob}, path, file.Size, func(file node.File) {
			c.printf("Wrote %s to %s.\n", humanize.IBytes(file.Size), path)
		})
	})
	command.Long = `Get a file from any member that has it, checking each piece as it comes.
BLOB is its hash, or the first digits of that as "idrelay log" shows them.

If it is cut off, run it again: it goes on from where it was. This node keeps a copy, for others to fetch.`
	command.Example = `  idrelay fetch fb9af9ed828e --save
  idrelay fetch fb9af9ed828e -o photos.zip`
	outputFlag(command, &path)
	command.Flags().BoolVar(&save, "save", false, "write it here, under a safe form of the sender's name for it; never overwrites")
	return command
}

type savedFile struct {
	node.File
	Path string `json:"path"`
}

// saveFile writes from this process, since the node's may not see its directory.
func saveFile(ctx context.Context, c *cli, file api.Fetched) error {
	dir, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	response, err := control.Start(ctx, c.client, api.File, api.FileArgs{Blob: file.Blob}, nil)
	if err != nil {
		return err
	}
	defer response.Close()
	name := cmp.Or(file.Name, file.Blob.Short()) // a node of the first release gives none
	path, err := durable.Add(dir, name, func(f *os.File) error {
		meter := newMeter("writing", file.Size)
		defer meter.clear()
		_, err := response.Copy(io.MultiWriter(f, meter))
		return err
	})
	if err != nil {
		return notWritten(path, err)
	}
	return showValue(c, savedFile{file.File, path}, func(s savedFile) { c.printf("Wrote %s to %s.\n", humanize.IBytes(s.Size), filepath.Base(s.Path)) })
}
