package main

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// A background holds a script's running processes by name.
type (
	background    map[string]*process
	backgroundKey struct{}
)

func (b background) stopAll() (err error) {
	// Commands go first, since they fail when their node stops.
	for _, nodes := range []bool{false, true} {
		for _, p := range b {
			if (p.cmd.Args[1] == "run") == nodes {
				err = errors.Join(err, p.stop(syscall.SIGTERM))
			}
		}
	}
	return err
}

func running(ts *testscript.TestScript) background { return ts.Value(backgroundKey{}).(background) }

func named(ts *testscript.TestScript, name string) *process {
	p := running(ts)[name]
	if p == nil {
		ts.Fatalf("nothing named %s is running", name)
	}
	return p
}

func launch(ts *testscript.TestScript, name string, start func(dir string) (*process, error)) *process {
	if running(ts)[name] != nil {
		ts.Fatalf("%s is already running", name)
	}
	p := must(start(ts.MkAbs(".")))(ts)
	running(ts)[name] = p
	return p
}

// showOutput makes what a process has printed the script's stdout and stderr.
func showOutput(ts *testscript.TestScript, p *process) {
	_, _ = io.WriteString(ts.Stdout(), p.stdout.String())
	_, _ = io.WriteString(ts.Stderr(), p.stderr.String())
}

var tcpAddr = regexp.MustCompile(`/ip4/([\d.]+)/tcp/(\d+)`)

func cmdStart(ts *testscript.TestScript, args []string) {
	name := args[0]
	p := launch(ts, name, func(dir string) (*process, error) { return startNode(dir, name, args[1:]...) })
	ts.Setenv(name+"_id", text(must(lookUp(p.stdout.String(), "id"))(ts)))
	if addr := tcpAddr.FindStringSubmatch(p.stdout.String()); addr != nil {
		ts.Setenv(name+"_addr", addr[1]+":"+addr[2])
	}
	showOutput(ts, p)
}

func cmdSpawn(ts *testscript.TestScript, args []string) {
	launch(ts, args[0], func(dir string) (*process, error) { return spawn(dir, args[1:]...) })
}

func cmdFeed(ts *testscript.TestScript, args []string) {
	must(io.WriteString(named(ts, args[0]).stdin, unescape(ts, args[1])))(ts)
}

func cmdExpect(ts *testscript.TestScript, args []string) {
	p := named(ts, args[0])
	ts.Check(p.await(p.stdout, pattern(ts, args[1]).Match))
	showOutput(ts, p)
}

func cmdNotices(ts *testscript.TestScript, args []string) {
	p := named(ts, args[0])
	ts.Check(p.await(p.stderr, pattern(ts, args[1]).Match))
}

var signals = map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}

func cmdHalt(ts *testscript.TestScript, args []string) {
	p, signal := named(ts, args[0]), syscall.SIGTERM
	if len(args) > 1 {
		if signal = signals[args[1]]; signal == 0 {
			ts.Fatalf("unknown signal %s", args[1])
		}
	}
	delete(running(ts), args[0])
	ts.Check(p.stop(signal))
	showOutput(ts, p)
}

func cmdEnds(ts *testscript.TestScript, args []string) {
	p := named(ts, args[0])
	code := must(strconv.Atoi(args[1]))(ts)
	delete(running(ts), args[0])
	if len(args) > 2 {
		_ = p.cmd.Process.Signal(signals[args[2]]) // wait fails if this did
	} else {
		_ = p.stdin.Close() // it is closed already if the process has ended
	}
	ts.Check(p.wait(code))
	showOutput(ts, p)
}
