package main

import (
	"context"
	"io"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/node"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

func (c *cli) callCommand() *cobra.Command {
	list := c.command("list", "List the calls that members are in", func(ctx context.Context, _ []string) error {
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		rooms := c.roomNamer(ctx)
		return showTable(ctx, c, api.CallList, api.None{}, "NAME\tPARTICIPANTS", "Nobody is in a call. Begin one with `idrelay call join`.",
			func(w io.Writer, call control.CallInfo) {
				fprintf(w, "%s\t%s\n", rooms("", call.Name, call.Private), s.namesOf(call.Participants))
			})
	})
	var with string
	report := c.command("status [NAME]", "Show how this node hears each other participant", func(ctx context.Context, args []string) error {
		if err := c.needEncryption(ctx, with != ""); err != nil {
			return err
		}
		s, err := c.status(ctx)
		if err != nil {
			return err
		}
		return show(ctx, c, api.CallStatus, api.CallStatusArgs{Name: strings.Join(args, ""), With: with}, nil, func(call node.CallStatus) { c.printCall(s, call) })
	})
	c.calleeFlag(report, &with)
	report.ValidArgsFunction = complete(c, api.CallList, func(call control.CallInfo) []string { return []string{call.Name} })
	return family("call", "Take part in calls, with ffmpeg or GStreamer for capture and codecs", c.callJoinCommand(), report, list)
}

// calleeFlag adds --with to a command that takes either that or a call's name.
func (c *cli) calleeFlag(command *cobra.Command, who *string) {
	c.personFlag(command, who, "with", "in place of NAME, the call between you and `WHO` alone, in an encrypted group")
	command.PreRunE = func(command *cobra.Command, args []string) error {
		switch err := needValues(command, "with"); {
		case err != nil:
			return err
		case *who == "" && len(args) == 0:
			return wrongCallf("NAME is missing")
		case *who != "" && len(args) > 0:
			return wrongCallf("--with takes the place of NAME; give one of them")
		}
		return nil
	}
}

func (c *cli) printCall(s status, call node.CallStatus) {
	var forwarder node.MemberID
	switch {
	case len(call.Legs) == 0:
		c.printf("Nobody else is in the call yet.\n")
		return
	case forwarder.UnmarshalText([]byte(call.Forwarder)) == nil:
		c.printf("%d in the call, with %s as the forwarder.\n\n", len(call.Legs)+1, s.nameOf(forwarder))
	default:
		c.printf("%d in the call, as a mesh.\n\n", len(call.Legs)+1)
	}
	table := c.table()
	fprintf(table, "PEER\tPATH\tSENT\tRECEIVED\tLOST\n")
	for _, leg := range call.Legs {
		fprintf(table, "%s\t%s\t%d\t%d\t%d\n", s.nameOf(leg.Peer), s.describe(node.Path(leg.Path), leg.Via), leg.Sent, leg.Received, leg.Lost)
	}
	_ = table.Flush()
}

func (c *cli) callJoinCommand() *cobra.Command {
	var in, with string
	var outs []string
	var continuous bool
	command := c.command("join [NAME]", "Join a call until interrupted, taking and giving RTP on local UDP ports", func(ctx context.Context, args []string) error {
		if in == "" && len(outs) == 0 {
			return wrongCallf("give --rtp-in HOST:PORT to speak, --rtp-out HOST:PORT to listen, or both")
		}
		if continuous && len(outs) == 0 {
			return wrongCallf("--rtp-continuous is for the listener, and needs --rtp-out")
		}
		out, err := parseOutputs(outs)
		if _, _, invalid := net.SplitHostPort(in); err == nil && in != "" && invalid != nil {
			err = wrongCallf("--rtp-in takes HOST:PORT, not %q", in)
		}
		if err == nil {
			err = c.needEncryption(ctx, with != "")
		}
		if err != nil {
			return err
		}
		request := api.CallJoinArgs{Name: strings.Join(args, ""), With: with, In: in, Out: out, Continuous: continuous}
		return untilInterrupted(ctx, show(ctx, c, api.CallJoin, request, nil, func(joined control.JoinedCall) {
			if c.printf("In the call %s. Ctrl-C leaves it.\n", c.roomNamer(ctx)("", joined.Name, joined.Private)); joined.RTPIn != "" {
				c.printf("Send RTP to %s.\n", joined.RTPIn)
			}
		}))
	})
	command.Long = `Join a call until interrupted. UDP packets of up to 8 KiB that arrive at --rtp-in go to
the others, encrypted. Theirs leave for --rtp-out, unchanged but for --rtp-continuous.

With WHO= an address gets only that member's packets. If every address has one, nobody else's are received.

If NAME is a private channel's, only those in the channel can list or join the call.`
	command.Example = `  idrelay call join standup --rtp-in 127.0.0.1:5004 --rtp-out 127.0.0.1:5006
  ffmpeg -re -i speech.wav -c:a libopus -f rtp rtp://127.0.0.1:5004`
	c.calleeFlag(command, &with)
	command.Flags().StringVar(&in, "rtp-in", "", "take this node's packets at `HOST:PORT`")
	command.Flags().StringArrayVar(&outs, "rtp-out", nil, "send the others' packets to `[WHO=]HOST:PORT`; repeatable")
	command.Flags().BoolVar(&continuous, "rtp-continuous", false, "renumber RTP at --rtp-out, so that a player goes on hearing a sender that has restarted")
	return command
}

func parseOutputs(values []string) (map[string]string, error) {
	out := map[string]string{}
	for _, value := range values {
		split := strings.LastIndexByte(value, '=')
		who, address := strings.TrimSpace(value[:max(split, 0)]), strings.TrimSpace(value[split+1:])
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, wrongCallf("--rtp-out takes [WHO=]HOST:PORT, not %q", value)
		}
		if out[who] != "" {
			return nil, wrongCallf("--rtp-out gives two addresses for the same packets; put WHO= before one")
		}
		out[who] = address
	}
	return out, nil
}
