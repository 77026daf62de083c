package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"idrelay/cmd/idrelay/internal/autostart"
)

// serviceStart is how long a new service gets to take commands.
const serviceStart = 20 * time.Second

func (c *cli) serviceCommand() *cobra.Command {
	var boot bool
	var o runOptions
	runFlags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	o.addFlags(runFlags)
	install := c.command("install", "Run the node in the background, now and at each login or boot", func(ctx context.Context, _ []string) error {
		return c.installService(ctx, boot, runFlags, o.node.NoListen)
	})
	install.Long = `Have systemd, launchd or Windows run the node, now and at each login, and again if it fails.
It takes the flags and variables of "idrelay run", and keeps them. To change them, uninstall first.

With --boot it starts with the machine, as the user who owns the home. That needs root, and sudo
changes the default home, so give --home. On Windows it always starts at boot, as the system's own account.`
	install.Flags().AddFlagSet(runFlags)
	install.PreRunE = func(*cobra.Command, []string) error { return o.complete(runFlags) }
	uninstall := c.command("uninstall", "Stop the node's service and remove it; the home stays", func(context.Context, []string) error {
		return c.uninstallService(boot)
	})
	for _, command := range []*cobra.Command{install, uninstall} {
		command.Flags().BoolVar(&boot, "boot", false, "the service that starts with the machine, not at login")
	}
	return family("service", "Run the node at login or boot", install, uninstall)
}

func (c *cli) installService(ctx context.Context, boot bool, runFlags *pflag.FlagSet, noListen bool) error {
	home, err := filepath.Abs(c.client.Home)
	if err != nil {
		return err
	}
	if _, err := c.status(ctx); err == nil {
		return fmt.Errorf("a node is running in %s; stop it first, or if it is a service use `idrelay service uninstall`", home)
	}
	arguments, err := givenFlags(runFlags, map[bool]string{false: "no-listen", true: "listen"}[noListen])
	if err != nil {
		return err
	}
	if c.client.Group != "" { // the edge's
		arguments = append(arguments, "--group="+c.client.Group)
	}
	s := autostart.For(home, boot)
	if err := s.Install(autostart.Owner(home), append([]string{"run", "--home=" + home}, arguments...)); err != nil {
		return serviceError(s, err)
	}
	ctx, cancel := context.WithTimeout(ctx, serviceStart)
	defer cancel()
	for _, err := c.status(ctx); err != nil; _, err = c.status(ctx) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the service %s is installed, but its node takes no commands yet; see %s", s.Name, s.Logs())
		}
	}
	return showValue(c, s, func(s autostart.Service) {
		c.printf("The node is running, and starts at each %s. For its log, see %s.\n", map[bool]string{false: "login", true: "boot"}[s.Boot], s.Logs())
	})
}

// givenFlags returns arguments that mean the same in any directory and environment, without the flag that another has overridden.
func givenFlags(flags *pflag.FlagSet, overridden string) (arguments []string, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == overridden {
			return
		}
		v := flag.Value.(*tidyValue)
		for _, value := range v.given {
			if v.kind == "FILE" && err == nil {
				value, err = filepath.Abs(value)
			}
			arguments = append(arguments, "--"+flag.Name+"="+value)
		}
	})
	return arguments, err
}

func (c *cli) uninstallService(boot bool) error {
	home, err := filepath.Abs(c.client.Home)
	if err != nil {
		return err
	}
	s := autostart.For(home, boot)
	if err := s.Uninstall(); err != nil {
		return serviceError(s, err)
	}
	return showValue(c, s, func(autostart.Service) {
		c.printf("The service is stopped and removed. The node's home is as it was.\n")
	})
}

func serviceError(s autostart.Service, err error) error {
	remedy := ""
	switch {
	case errors.Is(err, autostart.ErrInstalled):
		remedy = "; use `idrelay service uninstall` first"
	case errors.Is(err, autostart.ErrNotInstalled):
		remedy = "; give the same --home and --boot as to `idrelay service install`"
	case errors.Is(err, fs.ErrPermission) && s.Boot:
		remedy = "; a service that starts at boot needs root, or an administrator"
	case !s.Boot:
		remedy = "; where nobody logs in, as on a server, use --boot as root"
	}
	return fmt.Errorf("the service %s: %w%s", s.Name, err, remedy)
}
