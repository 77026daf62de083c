package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/control"
)

func (c *cli) logCommand() *cobra.Command {
	var q node.Query
	command := c.command("log", "Show the history, and follow it", func(ctx context.Context, _ []string) error {
		args := control.Args{"after": q.After, "follow": q.Follow, "channel": q.Channel, "all": q.All}
		empty := true
		err := show(ctx, c, "log", args, nil, func(e control.Entry) {
			empty = false
			c.printEntry(e)
		})
		if err == nil && empty && !c.json && q.After == 0 {
			noteEmptyLog(q.Channel)
		}
		return untilInterrupted(ctx, err)
	})
	command.Long = `Show the history in this node's order, in which a reply never precedes what it answers.

With --json each entry has a cursor. --after CURSOR goes on from there, with no gap and no repeat.`
	flags := command.Flags()
	flags.BoolVarP(&q.Follow, "follow", "f", false, "go on with new messages until interrupted")
	flags.Uint64Var(&q.After, "after", 0, "begin after this `CURSOR`")
	flags.StringVar(&q.Channel, "channel", "", "show only the channel of this `NAME`")
	flags.BoolVar(&q.All, "all", false, "add the protocol's own events")
	return command
}

func noteEmptyLog(channel string) {
	if channel == "" {
		notef("No messages yet. Write one with `idrelay send TEXT`.\n")
	} else {
		notef("No messages on the channel %q. Leave out --channel to see all.\n", channel)
	}
}

// untilInterrupted makes an interrupt the normal end of a command that has no other.
func untilInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // err is only the interrupt's echo
	}
	return err
}

func (c *cli) printEntry(e control.Entry) {
	if e.Retracted && e.Kind == "" {
		c.printf("%s  was retracted: it no longer counts\n", e.ID.Short())
		return
	}
	c.printf("%s  %s  ", e.ID.Short(), clock(e.TimeMs))
	if e.Channel != "" {
		c.printf("#%s  ", e.Channel)
	}
	c.printf("%s: ", byline(e))
	switch {
	case chain.Reserved(e.Kind):
		c.printf("[%s]\n", e.Kind)
		return
	case e.Kind != node.DefaultKind && (e.File == nil || e.Kind != node.FileKind):
		c.printf("[%s] ", e.Kind)
	}
	switch {
	case e.Compacted:
		c.printf("(expired)\n")
	case e.File != nil:
		c.printf("%s (a file of %s: idrelay fetch %s -o PATH)\n", describeBytes(e.Bytes), humanize.IBytes(e.Size), e.Blob.Short())
	default:
		c.printf("%s\n", describeBytes(e.Bytes))
	}
}

func byline(e control.Entry) string { return cmp.Or(e.AuthorLabel, e.AuthorName) }

func describeBytes(b control.Bytes) block {
	if b.Text == nil {
		return block(fmt.Sprintf("(%s that are not text)", count(len(b.Data), "byte")))
	}
	return block(strings.TrimRight(*b.Text, "\r\n"))
}
