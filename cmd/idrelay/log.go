package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"idrelay/cmd/idrelay/internal/when"
	"idrelay/node"
	"idrelay/node/control/api"
)

// logFlags are those of log, as they were typed.
type logFlags struct {
	api.LogArgs
	since, until  string
	counted, peek bool
}

func (c *cli) logCommand() *cobra.Command {
	var f logFlags
	var command *cobra.Command
	command = c.command("log", "Show the history, search it, and follow it", func(ctx context.Context, _ []string) error {
		f.counted = command.Flags().Changed("last")
		args, err := f.args(time.Now())
		if err = cmp.Or(err, needValues(command, "with")); err == nil {
			err = c.needEncryption(ctx, f.With != "" || f.Unread)
		}
		if err != nil {
			return err
		}
		empty, shown := true, &narration{cli: c, latest: map[node.ID]node.ID{}, withEdits: f.All}
		reading := c.startReading(ctx, &f)
		err = each(ctx, c, api.Log, args, nil, func(line []byte) error {
			if bytes.HasPrefix(line, []byte(`{"damaged":`)) {
				return c.noteDamage(line)
			}
			if empty = false; bytes.HasPrefix(line, []byte(`{"unreadable":`)) {
				return noteUnreadable(line)
			}
			return cmp.Or(showLine(c, line, shown.print), reading.saw(line))
		})
		shown.pause()
		err = reading.finish(untilInterrupted(ctx, err))
		if err == nil && ctx.Err() == nil && empty && !c.json && f.After == 0 && f.Last != node.None {
			f.noteEmpty()
		}
		return err
	})
	command.Long = `Show the history in this node's order, in which a reply never precedes what it answers.

With --json each entry has a cursor. --after CURSOR goes on from there, with no gap and no repeat.

--unread shows what others have written since you last used it, and marks that as read.
It marks nothing with --peek, or with a filter other than --channel, --with and -n.

TIME is a date (2026-03-14, today), a date and time (2026-03-14 09:30) or a duration ago (90m, 2d).
It is local unless it ends in Z or an offset. --until includes all of a day that it names.
` + aboutWho
	flags := command.Flags()
	flags.BoolVarP(&f.Follow, "follow", "f", false, "go on with new messages until interrupted")
	flags.Uint64Var(&f.After, "after", 0, "begin after this `CURSOR`")
	flags.StringVar(&f.Channel, "channel", "", "show only the channel of this `NAME`")
	c.personFlag(command, &f.With, "with", "show only your direct conversation with `WHO`")
	flags.BoolVar(&f.Unread, "unread", false, "show only what you have not read, and mark it as read")
	flags.BoolVar(&f.peek, "peek", false, "with --unread, mark nothing")
	flags.BoolVar(&f.All, "all", false, "add edits and the protocol's own events")
	flags.IntVarP(&f.Last, "last", "n", 0, "show only the last `N` that match; with --follow, 0 starts from now")
	flags.StringVar(&f.since, "since", "", "show only what was written from this `TIME` on")
	flags.StringVar(&f.until, "until", "", "show only what was written up to this `TIME`")
	c.personFlag(command, &f.Who, "from", "show only what `WHO` wrote, who may have left")
	flags.StringVar(&f.Kind, "kind", "", "show only the kinds that begin with this `PREFIX`")
	flags.StringVar(&f.Grep, "grep", "", "show only messages that contain this `TEXT`, in any case")
	flags.StringVar((*string)(&f.Order), "order", string(node.LocalOrder), "the `ORDER`: local, or common, which is the same on every node")
	_ = command.RegisterFlagCompletionFunc("order", cobra.FixedCompletions([]string{"local", "common"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f *logFlags) args(now time.Time) (args api.LogArgs, err error) {
	switch f.Order = node.Order(strings.ToLower(string(f.Order))); {
	case f.Order != node.LocalOrder && f.Order != node.CommonOrder:
		return args, wrongCallf("--order takes local or common, not %q", f.Order)
	case f.With != "" && f.Channel != "":
		return args, wrongCallf("--with takes the place of --channel; give one of them")
	case f.peek && !f.Unread:
		return args, wrongCallf("--peek goes with --unread")
	case f.Last < 0:
		return args, wrongCallf("-n takes a count of 0 or more, not %d", f.Last)
	case !utf8.ValidString(f.Grep):
		return args, wrongCallf("--grep must be UTF-8, and %q is not", f.Grep)
	case f.counted && f.Last == 0:
		f.Last = node.None
	}
	args = f.LogArgs
	args.TellDamage, args.TellUnreadable = true, true
	var since, until time.Time
	if f.since != "" {
		if since, _, err = when.Parse(f.since, now); err != nil {
			return args, wrongCallf("--since %q: %w", f.since, err)
		}
		args.SinceMs = new(since.UnixMilli())
	}
	if f.until != "" {
		if _, until, err = when.Parse(f.until, now); err != nil {
			return args, wrongCallf("--until %q: %w", f.until, err)
		} else if !since.Before(until) {
			return args, wrongCallf("--since %q is later than --until %q, so nothing can match", f.since, f.until)
		}
		args.UntilMs = new(until.UnixMilli())
	}
	return args, nil
}

func (f *logFlags) filters() bool { return f.Who+f.since+f.until+f.Kind+f.Grep != "" }

func (f *logFlags) noteEmpty() {
	switch {
	case f.filters():
		notef("No messages match.\n")
	case f.Unread:
		notef("Nothing is unread.\n")
	case f.With != "":
		notef("No messages between you yet. Write one with `idrelay send --to WHO TEXT`.\n")
	case f.Channel != "":
		notef("No messages on the channel %q. Leave out --channel to see all.\n", f.Channel)
	default:
		notef("No messages yet. Write one with `idrelay send TEXT`.\n")
	}
}

func (c *cli) noteDamage(line []byte) error {
	var notice api.DamageNotice
	if err := errors.Join(json.Unmarshal(line, &notice), c.out.Flush()); err != nil {
		return err
	}
	notef("idrelay: warning: this leaves out %s, until a member supplies good copies; see `idrelay status`\n", count(notice.Damaged, "damaged event"))
	return nil
}

func noteUnreadable(line []byte) error {
	var notice api.UnreadableNotice
	if err := json.Unmarshal(line, &notice); err != nil {
		return err
	}
	notef("idrelay: warning: %s\n", notice.Unreadable)
	return nil
}

// untilInterrupted makes an interrupt the normal end of a command that has no other.
func untilInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // err is only the interrupt's echo
	}
	return err
}
