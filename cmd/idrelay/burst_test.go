package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestBurstReachesFollowerWholeOnceAndInOrder(t *testing.T) {
	t.Parallel()
	size := 100_000
	if testing.Short() || raceDetector() {
		size = 5000
	}
	dir := t.TempDir()
	keep(t)(startNode(dir, "sender"))
	keep(t)(startNode(dir, "reader", "--no-listen"))
	run(t, dir, "", "--home", "sender", "group", "create", "team")
	run(t, dir, run(t, dir, "", "--home", "sender", "invite"), "--home", "reader", "join", "-")
	follower := keep(t)(spawn(dir, "--home", "reader", "log", "--follow", "--json"))

	var input strings.Builder
	for i := range size {
		fmt.Fprintf(&input, "message %d\n", i)
	}
	receipts := decodeLines(t, run(t, dir, input.String(), "--home", "sender", "send", "--lines", "--json"))
	// Any repeat of the burst would come before this.
	run(t, dir, "", "--home", "sender", "send", "the end")
	check(t, follower.await(follower.stdout, func(text []byte) bool {
		return bytes.Contains(text[max(0, len(text)-1024):], []byte(`"the end"`)) && bytes.HasSuffix(text, []byte("\n"))
	}))

	entries := decodeLines(t, follower.stdout.String())
	if len(receipts) != size || len(entries) != size+1 {
		t.Fatalf("%d receipts and %d entries, want %d and one more", len(receipts), len(entries), size)
	}
	for i, receipt := range receipts {
		want := result{ID: receipt.ID, Seq: receipts[0].Seq + uint64(i), Text: fmt.Sprint("message ", i)}
		if entries[i] != want || receipt.Seq != want.Seq {
			t.Fatalf("line %d has receipt %+v and entry %+v, want %+v", i, receipt, entries[i], want)
		}
	}
}

type result struct {
	ID   string
	Seq  uint64
	Text string
}

func decodeLines(t *testing.T, output string) (results []result) {
	t.Helper()
	for line := range strings.Lines(output) {
		var r result
		check(t, json.Unmarshal([]byte(line), &r))
		results = append(results, r)
	}
	return results
}

func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keep leaves a process running until the test ends, when it must stop cleanly.
func keep(t *testing.T) func(*process, error) *process {
	return func(p *process, err error) *process {
		t.Helper()
		check(t, err)
		t.Cleanup(func() { check(t, p.stop(syscall.SIGTERM)) })
		return p
	}
}

// doomed is for a process that the test expects to fail or be killed.
func doomed(t *testing.T) func(*process, error) *process {
	return func(p *process, err error) *process {
		t.Helper()
		check(t, err)
		t.Cleanup(func() { check(t, p.stop(syscall.SIGKILL)) })
		return p
	}
}

// run returns the stdout of a command that must succeed.
func run(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	p, err := spawn(dir, args...)
	check(t, err)
	go func() {
		_, _ = io.WriteString(p.stdin, input) // a command that stops reading fails below
		_ = p.stdin.Close()
	}()
	check(t, p.wait(0))
	return p.stdout.String()
}
