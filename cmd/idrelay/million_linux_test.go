package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var million = flag.Bool("million", false, "write a million events and catch up on them, in little memory")

// capped holds a node to 256 MiB, and returns a function that gives its greatest private memory so far, in MiB.
func capped(t *testing.T, node *process) func() int {
	pid := node.cmd.Process.Pid
	check(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 256 << 20, Max: 256 << 20}, nil))
	peaks := make(chan int)
	go func() {
		for peak, sample := 0, time.Tick(20*time.Millisecond); ; {
			select {
			case <-sample:
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
				_, rest, _ := bytes.Cut(status, []byte("RssAnon:"))
				var kib int
				_, _ = fmt.Sscan(string(rest), &kib)
				peak = max(peak, kib>>10)
			case peaks <- peak:
			case <-node.exited:
				close(peaks)
				return
			}
		}
	}()
	return func() int { return <-peaks }
}

func TestAMillionEventsTakeLittleMemory(t *testing.T) {
	if !*million {
		t.Skip("needs -million")
	}
	dir, peaks := t.TempDir(), map[string]func() int{}
	start := func(home string) { peaks[home] = capped(t, keep(t)(startNode(dir, home, "GOMAXPROCS=2"))) }
	join := func(home string) {
		start(home)
		run(t, dir, run(t, dir, "", "--home", "writer", "invite"), "--home", home, "join", "-")
	}
	start("writer")
	run(t, dir, "", "--home", "writer", "group", "create", "team")
	join("follower")
	for range 10 {
		run(t, dir, strings.Repeat(strings.Repeat("x", 256)+"\n", 100_000), "--home", "writer", "send", "--lines")
	}
	join("newcomer")
	if status := run(t, dir, "", "--home", "newcomer", "status", "--json"); !strings.Contains(status, `"events":1000007`) {
		t.Fatal(status)
	}
	for home, peak := range peaks {
		if t.Logf("%s: %d MiB", home, peak()); peak() == 0 || peak() >= 120 {
			t.Errorf("the %s took too much", home)
		}
	}
}
