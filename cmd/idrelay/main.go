// Command idrelay runs a peer-to-peer relay node, and drives one that is running.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"idrelay/cmd/idrelay/internal/safetext"
	"idrelay/node/control"
)

const (
	exitFailure   = 1
	exitWrongCall = 2
)

// A cli holds what all commands share.
type cli struct {
	client control.Client
	json   bool
	out    *bufio.Writer
	// called is set once a command's arguments have been accepted.
	called bool
}

// A wrongCall is an error in how a command was called.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

func main() { os.Exit(execute()) }

func execute() int {
	ctx := watchSignals()
	c := &cli{out: bufio.NewWriterSize(os.Stdout, 64<<10)}
	command, err := c.root().ExecuteContextC(ctx)
	if flushed := c.out.Flush(); err == nil {
		err = flushed
	}
	switch {
	case err == nil:
		return 0
	case !c.called || errors.As(err, new(wrongCall)):
		fmt.Fprintf(os.Stderr, "idrelay: %s\nSee `%s --help`.\n", safetext.Lines(strings.TrimSpace(err.Error()), ""), command.CommandPath())
		return exitWrongCall
	case ctx.Err() != nil:
		err = errInterrupted
	}
	fmt.Fprintf(os.Stderr, "idrelay: %s\n", safetext.Lines(hints.Reword(err.Error()), ""))
	return exitFailure
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "idrelay",
		Short: "Chat, edit, play and call in a group, with no server to trust",
		Long: `idrelay keeps a group's signed history on its members' own devices, and relays it between them.

Start a node and leave it running:  idrelay run
Then, in another terminal:          idrelay group create NAME
                                    idrelay invite
To see it work first:               idrelay demo`,
		Version: version().Version, SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if channel := command.Flag("channel"); channel != nil {
				noteHash(channel.Value.String())
			}
			err := fromEnvironment(command.Root().PersistentFlags())
			if err == nil && c.client.Home == "" {
				return errors.New("--home is empty; name a directory, or leave the flag out")
			}
			c.warnOfRepeats(command)
			return err
		},
	}
	root.SetFlagErrorFunc(explainFlagError)
	flags := root.PersistentFlags()
	flags.StringVar(&c.client.Home, "home", filepath.Join(xdg.StateHome, "idrelay"), "the node's `DIR`, or set IDRELAY_HOME")
	flags.StringVar(&c.client.Group, "group", "", "`NAME` or ID of the group, if it is not the only one or the one in use; or set IDRELAY_GROUP")
	flags.BoolVar(&c.json, "json", false, "print JSON: one object, or one a line")
	_ = root.MarkPersistentFlagDirname("home")
	_ = root.RegisterFlagCompletionFunc("group", c.completeGroup())

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	section("The node", c.runCommand(), c.serviceCommand(), c.statusCommand(), c.renameCommand(), c.pingCommand(), c.connectCommand(), c.doctorCommand(), c.demoCommand(), c.versionCommand())
	section("Groups", c.groupCommand(), c.inviteCommand(), c.joinCommand(), c.memberCommand())
	section("Your devices", c.deviceCommand(), c.recoveryCommand(), c.recoverCommand())
	section("Messages", c.sendCommand(), c.logCommand(), c.editCommand(), c.deleteCommand(), c.fetchCommand(), c.traceCommand(), c.channelCommand())
	section("Live sessions, calls and attestations", c.liveCommand(), c.callCommand(), c.attestCommand())
	section("Browsers and Quickring", c.webCommand(), c.edgeCommand())
	section("The store", c.verifyCommand(), c.resumeCommand(), c.compactCommand(), c.exportCommand(), c.importCommand(), c.backupCommand(), c.restoreCommand())
	refuseUnknownTopics(root)
	tidyFlags(root)
	return root
}
