package main

import (
	"bytes"
	"cmp"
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
	channel, to, reply, kind string
	files                    []string
	lines, wait              bool
	lifetime                 duration
	given                    func(flag string) bool
}

func (o *sendOptions) args() api.SendArgs {
	ifGiven := func(flag, value string) *string {
		if !o.given(flag) {
			return nil
		}
		return &value
	}
	return api.SendArgs{Channel: ifGiven("channel", o.channel), To: ifGiven("to", o.to), ReplyTo: ifGiven("reply", o.reply), Kind: o.kind, LifetimeMs: o.lifetime.ms()}
}

func (c *cli) sendCommand() *cobra.Command {
	var o sendOptions
	command := c.command("send [TEXT...]", "Send a message", func(ctx context.Context, words []string) error {
		if err := c.needEncryption(ctx, o.to != "" || o.reply != "" || o.wait); err != nil {
			return err
		}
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
		return showSent(ctx, c, o.wait, api.Send, o.args(), input, c.printReceipt)
	})
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if o.given = command.Flags().Changed; o.given("channel") && o.to != "" {
			return wrongCallf("--to takes the place of --channel; give one of them")
		}
		if slices.Contains(o.files, "") { // as from an unset variable
			return wrongCallf("--file needs the PATH of a file")
		}
		return needValues(command, "to", "reply")
	}
	command.Long = `Send TEXT, or else all of stdin, as one message of at most 64 KiB.

It returns once the message is safe on this node's disk. It says so if nobody else has it yet, and
--wait waits until someone does. Members who are offline get it later.

With --lines each line is a message, an empty one too. A line ends in LF or CRLF.
On a live channel it returns at the next checkpoint, by default within 2 s.`
	command.Example = `  idrelay send "lunch at one?"
  tail -f app.log | idrelay send --lines --channel ops --kind log.line`
	flags := command.Flags()
	flags.StringVar(&o.channel, "channel", node.DefaultChannel, "the `NAME` of the channel to send to")
	c.personFlag(command, &o.to, "to", "write to `WHO` alone, in an encrypted group")
	flags.StringVar(&o.reply, "reply", "", "answer the message with this `EVENT` ID, in its channel")
	flags.BoolVar(&o.wait, "wait", false, "return only once another member has it")
	flags.StringVar(&o.kind, "kind", "", "what `KIND` of message it is, for apps (default "+node.DefaultKind+", or "+node.FileKind+" with --file)")
	flags.StringArrayVar(&o.files, "file", nil, "store the file at `PATH`, and send a reference to it; repeatable")
	flags.BoolVar(&o.lines, "lines", false, "send each line of stdin, and print a result for each")
	flags.Var(&o.lifetime, "expires", "have every node delete the text or the file after this long")
	return command
}

// needValues refuses flags that were given empty, as from an unset variable, where leaving them out would reach other people.
func needValues(command *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := command.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return wrongCallf("--%s is empty", name)
		}
	}
	return nil
}

// showSent is show, and adds whether anyone else has the message. People see its ID before any wait.
func showSent[A, R any](ctx context.Context, c *cli, wait bool, op api.Op[A, R], args A, input io.Reader, human func(R)) error {
	var result []byte
	err := each(ctx, c, op, args, input, func(line []byte) error {
		if result = bytes.Clone(bytes.TrimSpace(line)); c.json {
			return nil
		}
		return showLine(c, line, human)
	})
	if err != nil {
		return err
	}
	delivered, err := c.delivery(ctx, wait)
	if c.json {
		err = cmp.Or(showLine(c, fmt.Appendf(bytes.TrimSuffix(result, []byte("}")), `,"delivered":%t}`+"\n", delivered), human), err)
	}
	return err
}

// delivery fails only if it was to wait, since the message is sent either way.
func (c *cli) delivery(ctx context.Context, wait bool) (bool, error) {
	if err := c.out.Flush(); err != nil {
		return false, err
	}
	answer, err := ask(ctx, c, api.Delivery, api.DeliveryArgs{})
	if !wait {
		if err == nil && !answer.Delivered && !c.json {
			notef("Nobody else has it yet. It goes out when a member is in reach, so keep this node running; --wait waits for that.\n")
		}
		return answer.Delivered, nil
	}
	if err == nil && !answer.Delivered {
		notef("Saved here. Waiting until another member has it.\n")
	}
	if _, err = ask(ctx, c, api.Delivery, api.DeliveryArgs{Wait: true}); err != nil {
		return false, fmt.Errorf("the message is saved, and goes out when a member is in reach, so do not send it again: %w", err)
	}
	return true, nil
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
	if err == nil && (o.wait || !c.json) {
		_, err = c.delivery(ctx, o.wait)
	}
	return err
}
