package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

// sendFiles sends each file as a message, in order, and stops at one that fails.
func (c *cli) sendFiles(ctx context.Context, o sendOptions) error {
	for i, path := range o.files {
		if path == "-" && slices.Index(o.files, path) < i {
			return wrongCallf("--file - is given twice, and stdin can be read only once")
		}
		if err := checkInput(path); err != nil {
			return err
		}
	}
	for i, path := range o.files {
		err := c.sendFile(ctx, o, path)
		if err != nil && len(o.files) > 1 {
			return fmt.Errorf("%w\nSent %d of %d files; not sent: %s", err, i, len(o.files), strings.Join(o.files[i:], ", "))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *cli) sendFile(ctx context.Context, o sendOptions, path string) error {
	name := strings.ToValidUTF8(filepath.Base(path), "?")
	if path == "-" {
		name = "stdin"
	}
	args := api.SendFileArgs{SendArgs: o.args(), Name: name}
	return openInput(path, func(file *os.File, info fs.FileInfo) error {
		return showSent(ctx, c, o.wait, api.SendFile, args, steady(metered(file, info, "storing"), file, info, path), func(sent control.SentFile) {
			c.printf("Sent %s (%s). Members get it with `idrelay fetch %s --save`.\n", name, humanize.IBytes(sent.Size), sent.Blob)
		})
	})
}

func (c *cli) printKeptFiles(kept *node.KeptFiles) {
	if kept == nil {
		return
	}
	c.printf("It keeps %s for others, in %s of %s.", count(kept.Files, "file"), humanize.IBytes(kept.Bytes), humanize.IBytes(kept.Limit))
	if kept.Missing > 0 {
		c.printf(" It lacks %d more, until someone who has them is online.", kept.Missing)
	}
	if kept.LeftOut > 0 {
		c.printf(" It has no room for %d older or larger; --keep-files sets the size.", kept.LeftOut)
	}
	c.printf("\n")
}
