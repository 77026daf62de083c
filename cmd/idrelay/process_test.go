package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience turns a hang into a failure. No passing test waits for it.
const patience = 2 * time.Minute

// Without this a binary built with -race lingers for a second at each exit.
const raceOptions = "GORACE=atexit_sleep_ms=0"

// A process is an idrelay command in the background.
type process struct {
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *transcript
	exited         chan struct{}
}

// spawn starts idrelay in dir. Leading arguments of the form VAR=VALUE go to its environment.
func spawn(dir string, args ...string) (_ *process, err error) {
	env := []string{raceOptions, "PATH=" + os.Getenv("PATH"), "XDG_STATE_HOME=" + dir, "TMPDIR=" + os.TempDir(), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	for len(args) > 0 && isVariable(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	p := &process{cmd: exec.Command("idrelay", args...), stdout: newTranscript(), stderr: newTranscript(), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, env, p.stdout, p.stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // wait reports the exit code
		close(p.exited)
	}()
	return p, nil
}

var isVariable = regexp.MustCompile(`^[A-Z_]+=`).MatchString

var choosesListen = regexp.MustCompile(`^(--listen|--no-listen$|IDRELAY_LISTEN=.|IDRELAY_NO_LISTEN=true$)`).MatchString

// startNode runs the node whose home is dir/name, on loopback unless told
// otherwise, and returns once it takes commands. Its stdout is its status.
func startNode(dir, name string, options ...string) (*process, error) {
	args := []string{"IDRELAY_HOME=" + name}
	if _, err := os.Stat(dir + "/" + name); err != nil { // so that a restart shows what is remembered
		args = append(args, "IDRELAY_NAME="+name)
	}
	for len(options) > 0 && isVariable(options[0]) {
		args, options = append(args, options[0]), options[1:]
	}
	args = append(append(args, "run", "--json"), options...)
	if !slices.ContainsFunc(args, choosesListen) {
		args = append(args, "--listen", "127.0.0.1:0")
	}
	p, err := spawn(dir, args...)
	if err != nil {
		return nil, err
	}
	if err := p.await(p.stdout, func(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }); err != nil {
		return nil, errors.Join(err, p.stop(syscall.SIGKILL))
	}
	return p, nil
}

// await blocks until one of the process's outputs satisfies a condition.
func (p *process) await(output *transcript, holds func([]byte) bool) error {
	timeout := time.After(patience)
	for exited := false; ; {
		text, grown := output.snapshot()
		if holds(text) {
			return nil
		}
		if exited {
			return p.failure("ended first")
		}
		select {
		case <-grown:
		case <-p.exited:
			exited = true
		case <-timeout:
			return p.failure("never printed it")
		}
	}
}

// wait blocks until the process ends, and checks its exit code.
func (p *process) wait(code int) error {
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // for its stacks
		<-p.exited
		return p.failure("did not end")
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		return p.failure(fmt.Sprintf("exited with %d, want %d", got, code))
	}
	return nil
}

// stop signals the process. Unless it is killed, it must end cleanly.
func (p *process) stop(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal) // wait tells if it had failed before
	if signal == syscall.SIGKILL {
		<-p.exited
		return nil
	}
	return p.wait(0)
}

func (p *process) failure(what string) error {
	out := p.stdout.String()
	return fmt.Errorf("`%s` %s\n[stdout]\n%s[stderr]\n%s", strings.Join(p.cmd.Args, " "), what, out[max(0, len(out)-4096):], p.stderr)
}

// A transcript is output that can be read while it grows.
type transcript struct {
	mu    sync.Mutex
	text  []byte
	grown chan struct{}
}

func newTranscript() *transcript { return &transcript{grown: make(chan struct{})} }

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	close(t.grown)
	t.grown = make(chan struct{})
	return len(p), nil
}

func (t *transcript) snapshot() (text []byte, grown <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text, t.grown
}

func (t *transcript) String() string {
	text, _ := t.snapshot()
	return string(text)
}
