package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"idrelay/node/control"
	"idrelay/node/control/api"
)

// A lone is a node that is alone in its group, for what a transcript cannot stage.
type lone struct {
	*testing.T
	dir  string
	node *process
}

// startLone runs the node from a shell, after some commands that set the stage.
func startLone(t *testing.T, prelude string, flags ...string) lone {
	t.Parallel()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or the commands would inherit a nohup
	l := lone{T: t, dir: t.TempDir()}
	l.node = l.shell(prelude + " idrelay run --json --name lone --no-listen " + strings.Join(flags, " "))
	l.check(l.node.await(l.node.stdout, func(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }))
	l.run("idrelay group create team")
	return l
}

func (l lone) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// shell starts a command line in a process group of its own, as a terminal does.
func (l lone) shell(line string) *process {
	l.Helper()
	p := &process{cmd: exec.Command("sh", "-c", line), stdout: newTranscript(), stderr: newTranscript(), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = l.dir, p.stdout, p.stderr
	p.cmd.Env = append(os.Environ(), raceOptions, "IDRELAY_HOME=home")
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	l.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait reports the exit code
		close(p.exited)
	}()
	l.Cleanup(func() { _ = p.stop(syscall.SIGKILL) })
	return p
}

func (l lone) run(line string) string {
	l.Helper()
	p := l.shell(line)
	l.check(p.wait(0))
	return p.stdout.String()
}

func (l lone) shows(line, pattern string) {
	l.Helper()
	if got := l.run(line); !regexp.MustCompile(pattern).MatchString(got) {
		l.Fatalf("`%s` printed %q, want %s", line, got, pattern)
	}
}

// until repeats a check for something that gives no notice.
func (l lone) until(holds func() bool) {
	l.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			l.Fatal("it never came true")
		}
	}
}

func TestInputThatASignalCutsShortIsNotSent(t *testing.T) {
	l := startLone(t, "exec")
	l.run("idrelay export -o whole.idr")
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
	commands := []string{"send", "send --file -", "send --file pipe", "send --lines", "live send --audit", "import -", "verify -", "join -"}
	for i := range len(commands) * len(signals) {
		command, signal := commands[i%len(commands)], signals[i%len(signals)]
		path := filepath.Join(l.dir, "pipe")
		l.check(unix.Mkfifo(path, 0o600))
		p := l.shell("exec idrelay " + command + " < pipe")
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
		l.check(err)
		_, err = pipe.WriteString("half")
		l.check(err)
		l.until(func() bool {
			unread, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
			return err != nil || unread == 0
		})
		// Stopped, the command meets the end of its input and the signal at the same instant.
		l.check(p.cmd.Process.Signal(syscall.SIGSTOP))
		l.check(errors.Join(p.cmd.Process.Signal(signal), pipe.Close(), p.cmd.Process.Signal(syscall.SIGCONT), os.Remove(path)))
		l.check(p.wait(exitFailure))
		if got := p.stderr.String(); got != "idrelay: interrupted\n" {
			t.Errorf("%s, on %v: %q", command, signal, got)
		}
	}
	l.shows("idrelay log --json", `^$`)
	l.shows("idrelay status --json", `"blobs_bytes":0`)
}

func TestAHangupEndsCommandsUnlessItIsIgnored(t *testing.T) {
	l := startLone(t, "trap '' HUP; exec")
	l.check(l.node.cmd.Process.Signal(syscall.SIGHUP))
	l.run("idrelay send alive")

	follower := l.shell("exec idrelay log --follow")
	l.check(follower.await(follower.stdout, regexp.MustCompile("alive").Match))
	l.check(follower.stop(syscall.SIGHUP))

	other := l.shell("exec idrelay run --home other --no-listen")
	l.check(other.await(other.stdout, regexp.MustCompile("Leave this running").Match))
	l.check(other.stop(syscall.SIGHUP))
	l.shows("idrelay log", "alive")
}

func TestAFileThatIsTruncatedDuringASendIsNotPublished(t *testing.T) {
	l := startLone(t, "exec")
	l.run("truncate -s 32M big")
	// With the node stopped, the command gets no further than the socket's buffer.
	l.check(l.node.cmd.Process.Signal(syscall.SIGSTOP))
	sender := l.shell("exec idrelay send --file - < big")
	l.until(func() bool {
		position, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/0", sender.cmd.Process.Pid))
		return regexp.MustCompile(`^pos:\s+[1-9]`).Match(position)
	})
	l.run("truncate -s 4M big")
	l.check(l.node.cmd.Process.Signal(syscall.SIGCONT))
	l.check(sender.wait(exitFailure))
	if got := sender.stderr.String(); !strings.Contains(got, "was truncated while it was being read") {
		t.Fatal(got)
	}
	l.shows("idrelay log --json", `^$`)
	l.shows("idrelay send --file /proc/uptime", "^Sent uptime")
}

func TestConnectionsCannotUseUpTheNodesFiles(t *testing.T) {
	l := startLone(t, "ulimit -n 256; exec", "--metrics 127.0.0.1:0")
	l.run("idrelay send first")
	client := control.Client{Home: filepath.Join(l.dir, "home")}
	var followers []*control.Response
	for range 300 {
		follower, err := control.Start(t.Context(), client, api.Log, api.LogArgs{Follow: true}, nil)
		if err == nil {
			followers = append(followers, follower)
		} else if !strings.Contains(err.Error(), "limit of 256 open files") {
			t.Fatal(err)
		}
	}
	metrics := regexp.MustCompile(`http://(.*)/metrics`).FindStringSubmatch(l.node.stdout.String())[1]
	var last net.Conn
	for range 300 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", metrics)
		l.check(err)
		t.Cleanup(func() { _ = conn.Close() })
		last = conn
	}
	_, _ = io.Copy(io.Discard, last) // until the node has dealt with it
	l.shows("idrelay status --json", `connections are at their limit.*--metrics has refused.*"followers":60,"max_followers":60,"refused":240`)

	// Enough to make the store open further files.
	l.run("head -c 12000000 /dev/zero | tr '\\0' x | fold -w 60000 | idrelay send --lines --channel bulk")
	l.run("idrelay send second && idrelay group set max-hops 3")
	for _, follower := range followers {
		follower.Close()
	}
	l.until(func() bool { return strings.Contains(l.run("idrelay status --json"), `"followers":0`) })
	follower := l.shell("exec idrelay log --follow --channel general")
	l.check(follower.await(follower.stdout, regexp.MustCompile("second").Match))
}
