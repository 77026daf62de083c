package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control/api"
)

type sendOptions struct {
	channel, kind string
	files         []string
	lines         bool
	lifetime      duration
}

func (o *sendOptions) args() api.SendArgs {
	return api.SendArgs{Channel: o.channel, Kind: o.kind, LifetimeMs: o.lifetime.ms()}
}

func (c *cli) sendCommand() *cobra.Command {
	var o sendOptions
	command := c.command("send [TEXT...]", "Send a message", func(ctx context.Context, words []string) error {
		switch {
		case len(o.files) > 0 && (o.lines || len(words) > 0):
			return wrongCallf("--file takes neither TEXT nor --lines; for several files, put --file before each")
		case len(o.files) > 0:
			return c.sendFiles(ctx, o)
		case o.lines && len(words) > 0:
			return wrongCallf("--lines reads stdin, and takes no TEXT")
		case o.lines:
			return c.sendLines(ctx, o)
		}
		var input io.Reader = strings.NewReader(strings.Join(words, " "))
		if len(words) == 0 {
			input = stdin("Type the message, then Ctrl-D.")
		}
		return show(ctx, c, api.Send, o.args(), input, c.printReceipt)
	})
	command.PreRunE = func(*cobra.Command, []string) error {
		if slices.Contains(o.files, "") { // as from an unset variable
			return wrongCallf("--file needs the PATH of a file")
		}
		return nil
	}
	command.Long = `Send TEXT, or else all of stdin, as one message of at most 64 KiB.

It returns once the message is safe on this node's disk. Members who are offline get it later.

With --lines each line is a message, an empty one too. A line ends in LF or CRLF.
On a live channel it returns at the next checkpoint, by default within 2 s.`
	command.Example = `  idrelay send "lunch at one?"
  tail -f app.log | idrelay send --lines --channel ops --kind log.line`
	flags := command.Flags()
	flags.StringVar(&o.channel, "channel", node.DefaultChannel, "the `NAME` of the channel to send to")
	flags.StringVar(&o.kind, "kind", "", "what `KIND` of message it is, for apps (default "+node.DefaultKind+", or "+node.FileKind+" with --file)")
	flags.StringArrayVar(&o.files, "file", nil, "store the file at `PATH`, and send a reference to it; repeatable")
	flags.BoolVar(&o.lines, "lines", false, "send each line of stdin, and print a result for each")
	flags.Var(&o.lifetime, "expires", "have every node delete the text or the file after this long")
	return command
}

func (c *cli) printReceipt(r node.Receipt) { c.printf("%s\n", r.ID) }

func (c *cli) sendLines(ctx context.Context, o sendOptions) error {
	var refused atomic.Int64
	input := &lineItems{source: stdin("Each line is a message. End with Ctrl-D."), limit: node.MaxPayload, tooLong: func(line int) bool {
		refused.Store(int64(line))
		return false
	}}
	err := show(ctx, c, api.SendLines, o.args(), input, c.printReceipt)
	if line := refused.Load(); err == nil && line > 0 {
		return fmt.Errorf("line %d is over 64 KiB, so it and the lines after it were not sent; use `idrelay send --file` for it", line)
	}
	return err
}
