package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"idrelay/node"
	"idrelay/node/control/api"
)

func (c *cli) backupCommand() *cobra.Command {
	var path string
	command := c.command("backup", "Write the whole home, key included, to one file", func(ctx context.Context, _ []string) error {
		if path == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
			return wrongCallf("a backup holds this node's key, and is not for a terminal; give -o a file, or use a pipe")
		}
		return download(ctx, c, api.Backup, api.None{}, path, 0, func(done api.BackedUp) {
			c.printf("Wrote %s to %s. It holds this node's key and is not encrypted, so keep it secret.\n", humanize.IBytes(done.Bytes), path)
		})
	})
	command.Long = `Write the node's key, settings, history, members' addresses and files to one file, while it runs.

The file is not encrypted: whoever has it can act as this member. "idrelay restore" reads it.`
	outputFlag(command, &path)
	return command
}

func (c *cli) restoreCommand() *cobra.Command {
	type restored struct {
		ID node.MemberID `json:"id"`
	}
	command := c.command("restore FILE", "Fill an empty home from a backup", func(ctx context.Context, args []string) error {
		if err := danglingLink(c.client.Home); err != nil {
			return err
		}
		var done restored
		err := readFile(args[0], "restoring", func(file io.Reader) (err error) {
			// A read cannot be cancelled, and an interrupted restore must still clear up.
			backup, feed := io.Pipe()
			defer func() { _ = backup.Close() }()
			defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
			go func() {
				_, err := io.Copy(feed, file)
				feed.CloseWithError(err)
			}()
			done.ID, err = node.Restore(ctx, c.client.Home, backup)
			return err
		})
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		return showValue(c, done, func(restored) {
			c.printf("Restored %s in %s.\nStop the node that it came from, if that still runs. Then start this one with `idrelay run`.\n", done.ID, c.client.Home)
		})
	})
	command.Long = `Fill a new or empty home from a file that "idrelay backup" wrote; - is stdin.

It needs no running node. A file with any fault changes nothing.`
	command.ValidArgsFunction = completeFiles
	return command
}
