package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"idrelay/cmd/idrelay/internal/autostart"
	"idrelay/node"
	"idrelay/node/control"
)

type runOptions struct {
	node      node.Config
	edge      edgeOptions
	console   consoleOptions
	web       webOptions
	metrics   string
	onMessage string
	verbose   bool
}

func (c *cli) runCommand() *cobra.Command {
	var o runOptions
	command := c.command("run", "Run the node in the foreground", func(ctx context.Context, _ []string) error {
		return autostart.Attend(ctx, func(ctx context.Context) error { return c.run(ctx, o) })
	})
	command.Long = `Run the node until SIGINT, SIGTERM or SIGHUP. Its key and store are made on first use.
It contacts only the members of its groups.

Each flag is also a variable: --listen is IDRELAY_LISTEN, and so on.`
	o.addFlags(command.Flags())
	command.PreRunE = func(*cobra.Command, []string) error { return o.complete(command.Flags()) }
	return command
}

func (o *runOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.node.Name, "name", "", "the `NAME` that others see; remembered (default: the host name)")
	flags.StringSliceVar(&o.node.Listen, "listen", nil, "`HOST:PORT` for QUIC and TCP; repeatable; port 0 picks one (default: all interfaces, port 7420 if free)")
	flags.BoolVar(&o.node.NoListen, "no-listen", false, "only dial out")
	flags.StringSliceVar(&o.node.Announce, "announce", nil, "the public `HOST:PORT`, where it differs; may be a DNS name; repeatable")
	flags.BoolVar(&o.node.MDNS, "mdns", false, "find members on the local network, and be found there")
	flags.BoolVar(&o.node.PortMap, "port-map", false, "ask the router to forward the port, by UPnP or NAT-PMP")
	flags.StringVar(&o.node.PrivacyRelay, "privacy-relay", "", "talk only to the member at this `MULTIADDR`, and listen nowhere; remembered until it is off")
	flags.BoolVar(&o.node.ServePrivacyRelay, "serve-privacy-relay", false, "agree to be other members' privacy relay")
	flags.Var((*keptSize)(&o.node.KeepFiles), "keep-files", "fetch others' files unasked, newest first, up to `SIZE`, such as 20GiB; remembered until it is off")
	o.edge.addFlags(flags)
	o.console.addFlags(flags)
	o.web.addFlags(flags)
	flags.StringVar(&o.metrics, "metrics", "", "serve Prometheus metrics at `HOST:PORT`, under /metrics")
	flags.StringVar(&o.onMessage, "on-message", "", "have the shell run `COMMAND` for each new message from someone else, with the entry as JSON on its stdin")
	flags.BoolVar(&o.verbose, "verbose", false, "log each link and sync")
}

// complete takes the options that were left out from the environment.
func (o *runOptions) complete(flags *pflag.FlagSet) error {
	listen, noListen := flags.Changed("listen"), o.node.NoListen
	if err := fromEnvironment(flags); err != nil {
		return err
	}
	switch {
	case listen != noListen: // either flag overrides the other's variable
		o.node.NoListen = noListen
	case o.node.NoListen && len(o.node.Listen) > 0:
		return errors.New("--listen and --no-listen contradict each other; give one")
	}
	if flags.Changed("privacy-relay") && o.node.PrivacyRelay == "" {
		return errors.New("--privacy-relay is empty; give the relay's address, or off")
	}
	// The default is every interface, which an unset shell variable must not select.
	if listen && len(o.node.Listen) == 0 {
		return errors.New("--listen is empty; give HOST:PORT, or use --no-listen")
	}
	return cmp.Or(o.edge.check(), o.web.check(), o.console.certificate.check(o.console.address))
}

func (c *cli) logger(verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo, ReplaceAttr: rewordAttr}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if c.json {
		return slog.New(slog.NewJSONHandler(jsonLog{}, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (c *cli) run(ctx context.Context, o runOptions) (err error) {
	o.node.Home, o.node.Logger = c.client.Home, c.logger(o.verbose)
	adoptLibraryLogs(o.node.Logger)
	edgeFace, err := o.edge.open(ctx)
	if err != nil {
		return err
	}
	defer edgeFace.close()
	metricsFace, err := openFace(ctx, "metrics", o.metrics)
	if err != nil {
		return err
	}
	defer metricsFace.close()
	consolePort, err := o.console.open(ctx, o.node.Home)
	if err != nil {
		return err
	}
	defer consolePort.close()
	webPort, err := o.web.open(ctx, o.node.Home)
	if err != nil {
		return err
	}
	defer webPort.close()
	o.node.WebURL = webPort.url
	if err := danglingLink(o.node.Home); err != nil {
		return err
	}
	n, err := node.Open(o.node)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	hub, stopEdge, err := o.edge.start(n, edgeFace, c.client.Group, o.node.Logger)
	if err != nil {
		return err
	}
	defer stopEdge()
	defer serveMetrics(metricsFace, n, hub, o.node.Logger)()
	consoleURL, stopConsole := consolePort.start(n, o.node.Logger)
	defer stopConsole()
	webWarnings, stopWeb := webPort.start(n, o.node.Logger)
	defer stopWeb()
	server, onMessage := control.NewServer(n), &hook{command: o.onMessage, logger: o.node.Logger}
	server.Extend(control.Extras{Wording: hints, Edge: hub, Amend: func(s *control.Status) {
		s.EdgeURL, s.ConsoleURL = o.edge.url, consoleURL()
		s.Warnings = append(s.Warnings, slices.Concat(o.edge.warnings(hub, len(s.Groups)), faceWarnings(edgeFace, metricsFace, consolePort.face, webPort.face), webWarnings(), onMessage.warnings())...)
		if metricsFace != nil {
			s.MetricsURL = "http://" + metricsFace.hostPort() + "/metrics"
		}
	}})
	// The socket comes first and goes last, since the hook's commands may use it.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var stopping sync.WaitGroup
	defer stopping.Wait()
	defer stopServing()
	return server.Serve(serving, func() {
		stopHook := onMessage.start(ctx, n)
		stopping.Go(func() {
			select {
			case <-ctx.Done():
			case <-serving.Done():
			}
			stopHook()
			stopServing()
		})
		_ = showValue(c, status(server.Status()), func(s status) {
			c.printSelf(s)
			c.printWarnings(s)
			if len(s.Groups) == 0 && s.ConsoleURL != "" {
				c.printf("\nLeave this running, and open the console's address to create or join a group.\n")
			} else if len(s.Groups) == 0 {
				c.printf("\nLeave this running. In another terminal: `idrelay group create NAME`, or `idrelay join TICKET`.\n")
			}
		})
	})
}
