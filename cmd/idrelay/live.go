package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) liveCommand() *cobra.Command {
	return family("live", "Write and watch live sessions: keystrokes, cursors, game input", c.liveSendCommand(), c.liveWatchCommand(), c.liveReplayCommand(),
		c.liveStateCommand(), c.command("list", "List the sessions, open ones first", c.listSessions))
}

func (c *cli) listSessions(ctx context.Context, _ []string) error {
	s, err := c.status(ctx)
	if err != nil {
		return err
	}
	rooms := c.roomNamer(ctx)
	return showTable(ctx, c, api.LiveList, api.None{}, "SESSION\tOPENED\tWRITER\tCHANNEL\tFRAMES\tSTATE", "No session yet. Open one with `idrelay live send`.",
		func(w io.Writer, info node.SessionInfo) {
			state := "closed"
			if info.Open {
				state = "open"
			}
			if info.Audited {
				state += ", audited"
			}
			fprintf(w, "%s\t%s\t%s\t%s\t%d\t%s\n", info.Session.Short(), clock(info.TimeMs), s.label(info.Author, info.AuthorName), rooms("#", info.Channel, info.Private), info.Frames, state)
		})
}

// roomFlags adds --channel, and a flag that names a person in its place.
func (c *cli) roomFlags(command *cobra.Command, channel, who *string, flag, usage string) {
	command.Flags().StringVar(channel, "channel", node.DefaultChannel, "the `NAME` of the channel")
	c.personFlag(command, who, flag, usage)
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if *who != "" && command.Flags().Changed("channel") {
			return wrongCallf("--%s takes the place of --channel; give one of them", flag)
		} else if *who != "" {
			*channel = ""
		}
		return needValues(command, flag)
	}
}

func (c *cli) liveSendCommand() *cobra.Command {
	var o api.LiveSendArgs
	var typed bool
	limit := byteSize(node.MaxFrame)
	command := c.command("send", "Open a session, and send each line of stdin as a frame", func(ctx context.Context, _ []string) error {
		if limit > node.MaxLargeFrame {
			return wrongCallf("--max-frame is at most 8 MiB; use `idrelay send --file` for more")
		}
		if err := c.needEncryption(ctx, o.To != ""); err != nil {
			return err
		}
		o.MaxFrame = int(limit)
		if typed {
			return show(ctx, c, api.LiveWrite, o, &lazyText{source: stdin("Each line is a frame or a state, in JSON. End with Ctrl-D.")}, c.printSession)
		}
		var refused atomic.Int64
		input := &lineItems{source: stdin("Each line is a frame. End with Ctrl-D."), limit: int(limit), tooLong: func(line int) bool {
			refused.Add(1)
			notef("idrelay: line %d is over the limit of %s for a frame, and was left out; the session goes on\n", line, &limit)
			return true
		}}
		err := show(ctx, c, api.LiveSend, o, input, c.printSession)
		if n := refused.Load(); err == nil && n > 0 {
			return fmt.Errorf("%s over %s went unsent; raise --max-frame, split such lines, or use `idrelay send --file`", count(int(n), "line"), &limit)
		}
		return err
	})
	command.Long = `Open a session, send each line of stdin as a frame, and close it at the end of input.

Frames go at once to those who run "idrelay live watch", and are never queued for anyone else.
Only the session's header and its checkpoints enter the history.

With --json-input a line is {"text":"a frame"} or {"type":"state","text":"all so far"}, with
"data" in base64 in place of "text" for any bytes. A late watcher begins from the latest state.`
	c.roomFlags(command, &o.Channel, &o.To, "to", "open it for `WHO` alone, in an encrypted group")
	command.Flags().BoolVar(&o.Audit, "audit", false, "keep the frames and the last state for 90 days, so that the session can be replayed")
	command.Flags().BoolVar(&typed, "json-input", false, "read each line as a frame or a state in JSON")
	command.Flags().Var(&limit, "max-frame", "the longest line, up to 8MiB; a watcher of an older release gets a gap for one over 64KiB")
	return command
}

func (c *cli) printSession(s node.SessionSummary) {
	if s.Checkpoints == 0 {
		c.printf("Session %s is open.\n", s.Session)
	} else {
		c.printf("Closed after %s, sealed by %s.\n", count(s.Frames, "frame"), count(s.Checkpoints, "checkpoint"))
	}
}

func (c *cli) liveWatchCommand() *cobra.Command {
	var o api.LiveWatchArgs
	command := c.command("watch", "Follow every session on a channel, open now or later", func(ctx context.Context, _ []string) error {
		if err := c.needEncryption(ctx, o.With != ""); err != nil {
			return err
		}
		return untilInterrupted(ctx, show(ctx, c, api.LiveWatch, o, nil, c.updatePrinter(ctx)))
	})
	command.Long = command.Short + ".\nFrames are provisional until a checkpoint confirms them."
	c.roomFlags(command, &o.Channel, &o.With, "with", "follow the sessions between you and `WHO`, in an encrypted group")
	command.Flags().BoolVar(&o.Once, "once", false, "exit when the first session ends")
	return command
}

func (c *cli) liveReplayCommand() *cobra.Command {
	command := c.command("replay SESSION", "Show an audited session's frames, checked against its checkpoints", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.LiveReplay, api.LiveReplayArgs{Session: args[0]}, nil, c.updatePrinter(ctx))
	})
	command.Long = command.Short + `.
SESSION is the ID that "idrelay live send --audit" printed, or at least 8 digits of it.
"idrelay live list" shows each session's.`
	return command
}

func (c *cli) liveStateCommand() *cobra.Command {
	command := c.command("state SESSION", "Print the last state of an audited session", func(ctx context.Context, args []string) error {
		return show(ctx, c, api.LiveState, api.LiveStateArgs{Session: args[0]}, nil, func(u control.Update) {
			switch {
			case term.IsTerminal(int(os.Stdout.Fd())):
				c.printf("%s\n", describeBytes(u.Bytes))
			case u.Text != nil:
				_, _ = c.out.WriteString(*u.Text) // a failed stdout shows at the flush
			default:
				_, _ = c.out.Write(u.Data)
			}
		})
	})
	command.Long = command.Short + `.
Whoever reads its channel can have it once the session has ended, and its writer at any time.
A file or a pipe gets its exact bytes.`
	return command
}

// updatePrinter returns a function that prints updates under their writers' names.
func (c *cli) updatePrinter(ctx context.Context) func(control.Update) {
	names := map[string]string{}
	return func(u control.Update) {
		if names[u.Author] == "" {
			var id node.MemberID
			s, _ := c.status(ctx) // without it, the ID serves as the name
			_ = id.UnmarshalText([]byte(u.Author))
			names[u.Author] = s.nameOf(id)
		}
		if u.Type == string(node.UpdateFrame) {
			c.printf("%s: %s\n", names[u.Author], describeBytes(u.Bytes))
		} else {
			c.printf("-- %s, session %s: %s\n", names[u.Author], u.Session.Short(), describeUpdate(u))
		}
	}
}

func describeUpdate(u control.Update) string {
	switch is := func(kind any) bool { return u.Type == fmt.Sprint(kind) }; {
	case is(node.UpdateState):
		return fmt.Sprintf("joined from the app's state at frame %d", *u.Index)
	case is(node.UpdateGap):
		return fmt.Sprintf("missed frames %d to %d", *u.From, *u.To-1)
	case is(node.UpdateEquivocation):
		return fmt.Sprintf("THE WRITER SIGNED TWO CHECKPOINTS for segment %d", *u.Segment)
	case is(node.UpdateClosed) && *u.Clean:
		return "closed"
	case is(node.UpdateClosed):
		return "ended, not clean"
	case !is(node.UpdateCheckpoint):
		return u.Type
	case u.Mismatch:
		return fmt.Sprintf("CHECKPOINT %d CONTRADICTS THE FRAMES that this node was sent", *u.Segment)
	case *u.Verified:
		return fmt.Sprintf("checkpoint %d confirms %s", *u.Segment, count(*u.Count, "frame"))
	}
	return fmt.Sprintf("checkpoint %d covers %s that this node did not get whole", *u.Segment, count(*u.Count, "frame"))
}
