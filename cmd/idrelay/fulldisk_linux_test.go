package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func fails(t *testing.T, dir, words string, args ...string) {
	t.Helper()
	p := doomed(t)(spawn(dir, args...))
	if check(t, p.wait(1)); !strings.Contains(p.stderr.String(), words) {
		t.Fatalf("%v said %q", args, p.stderr)
	}
}

func TestAFullDiskIsSaidSoAndOutlived(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	home := filepath.Join(dir, "node")
	check(t, os.Mkdir(home, 0o700))
	if err := syscall.Mount("tmpfs", home, "tmpfs", 0, "size=96m"); err != nil {
		t.Skipf("no small file system can be made here: %v", err)
	}
	t.Cleanup(func() { check(t, syscall.Unmount(home, syscall.MNT_DETACH)) })
	node := keep(t)(startNode(dir, "node", "--edge", "127.0.0.1:0"))
	var device struct {
		Account string `json:"account_id"`
		ID      string `json:"device_id"`
		Token   string `json:"bearer_token"`
	}
	check(t, json.Unmarshal([]byte(run(t, dir, "", "--home", "node", "edge", "account", "create", "ann", "--json")), &device))
	run(t, dir, "", "--home", "node", "send", "before")
	client, topic := dialEdge(t, node), "account/"+device.Account+"/feed"
	client.hello(device.ID, device.Token)

	// Something else takes every last byte.
	filler := filepath.Join(home, "filler")
	if err := os.WriteFile(filler, make([]byte, 96<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	fails(t, dir, "the disk is full", "--home", "node", "send", "refused")
	if answer := client.publish(topic, "refused"); !strings.Contains(answer, "disk is full") {
		t.Fatalf("the edge answered %q", answer)
	}
	if log := run(t, dir, "", "--home", "node", "log"); !strings.Contains(log, "before") || !strings.Contains(run(t, dir, "", "--home", "node", "status"), "disk is full") {
		t.Fatal(log)
	}
	check(t, os.Remove(filler))
	run(t, dir, "", "--home", "node", "send", "after")
	if answer := client.publish(topic, "after"); strings.Contains(answer, "disk") {
		t.Fatalf("the edge answered %q", answer)
	}

	// The node's own writes stop short of the end, and it can stop and start on a full disk without crashing.
	flood := doomed(t)(spawn(dir, "--home", "node", "send", "--lines"))
	for line, err := []byte(strings.Repeat("x", 60_000)+"\n"), error(nil); err == nil; {
		_, err = flood.stdin.Write(line)
	}
	if check(t, flood.wait(1)); !strings.Contains(flood.stderr.String(), "the disk is full") {
		t.Fatal(flood.stderr)
	}
	check(t, node.stop(syscall.SIGTERM))
	_ = os.WriteFile(filler, make([]byte, 96<<20), 0o600)
	fails(t, dir, "the disk is full", "--home", "node", "run", "--no-listen")
	check(t, os.Remove(filler))
	keep(t)(startNode(dir, "node"))
	run(t, dir, "", "--home", "node", "verify")
	if got, want := strings.Count(run(t, dir, "", "--home", "node", "log"), "\n"), 2+strings.Count(flood.stdout.String(), "\n"); got < want {
		t.Fatalf("%d messages, of %d acknowledged", got, want)
	}
}
