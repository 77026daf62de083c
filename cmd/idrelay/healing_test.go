package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// flipIn flips a bit of a text in a home's journal.
func flipIn(t *testing.T, dir, home, text string) {
	t.Helper()
	for _, path := range filesAt(dir, home+"/store/groups/*/events.*") {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			data[bytes.Index(data, []byte(text))] ^= 1
			check(t, os.WriteFile(path, data, 0o600))
			return
		}
	}
	t.Fatalf("the journal lacks %q", text)
}

func TestAFlippedBitAfterAKillIsToldAndHealed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	on := func(home string, args ...string) string {
		return run(t, dir, "", append([]string{"--home", home}, args...)...)
	}
	peer, victim := keep(t)(startNode(dir, "peer")), doomed(t)(startNode(dir, "victim", "--no-listen"))
	on("peer", "group", "create", "team")
	run(t, dir, on("peer", "invite"), "--home", "victim", "join", "-")
	follower := doomed(t)(spawn(dir, "--home", "peer", "log", "--follow"))
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, "message %03d\n", i)
	}
	run(t, dir, lines.String(), "--home", "victim", "send", "--lines")
	check(t, follower.await(follower.stdout, func(text []byte) bool { return bytes.Contains(text, []byte("message 199")) }))
	before := decodeLines(t, on("victim", "log", "--json"))
	check(t, victim.stop(syscall.SIGKILL))
	check(t, peer.stop(syscall.SIGTERM))
	flipIn(t, dir, "victim", "message 037")
	flipIn(t, dir, "victim", "message 199")

	victim = keep(t)(startNode(dir, "victim", "--no-listen"))
	if status, log := on("victim", "status"), on("victim", "log"); !strings.Contains(status, "2 stored events are damaged") || strings.Count(log, "\n") != 198 {
		t.Fatalf("%d messages, and\n%s", strings.Count(log, "\n"), status)
	}
	reading := doomed(t)(spawn(dir, "--home", "victim", "log", "-n", "1", "--json"))
	if check(t, reading.wait(0)); !strings.Contains(reading.stderr.String(), "leaves out 2 damaged events") || len(decodeLines(t, reading.stdout.String())) != 1 {
		t.Fatalf("log printed %q, and said %q", reading.stdout, reading.stderr)
	}
	fails(t, dir, "found 2 faults", "--home", "victim", "verify")
	fails(t, dir, "idrelay resume", "--home", "victim", "send", "nobody could link this yet")

	keep(t)(startNode(dir, "peer"))
	check(t, victim.await(victim.stderr, func(text []byte) bool { return bytes.Contains(text, []byte("replaced damaged events")) }))
	on("victim", "send", "whole again")
	on("victim", "verify")
	after, status := decodeLines(t, on("victim", "log", "--json")), on("victim", "status", "--json")
	if fmt.Sprint(after[:len(after)-1]) != fmt.Sprint(before) || !strings.Contains(status, `"forks":0`) || !strings.Contains(status, `"warnings":[]`) {
		t.Fatalf("%d messages, and %s", len(after), status)
	}
}

func TestANodeThatIsAloneHealsFromAnExportOrResumes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	on := func(args ...string) string { return run(t, dir, "", append([]string{"--home", "alone"}, args...)...) }
	node := keep(t)(startNode(dir, "alone"))
	on("group", "create", "team")
	on("send", "exported")
	on("export", "-o", "history.idr")
	on("send", "sound")
	on("send", "the latest")
	check(t, node.stop(syscall.SIGTERM))
	flipIn(t, dir, "alone", "exported")
	flipIn(t, dir, "alone", "the latest")

	keep(t)(startNode(dir, "alone"))
	on("import", "history.idr")
	if resumed := on("resume", "--json"); !strings.Contains(resumed, `"given_up":1`) || !strings.Contains(on("status"), "are given up") {
		t.Fatal(resumed)
	}
	on("send", "instead")
	on("verify")
	keep(t)(startNode(dir, "newcomer"))
	run(t, dir, on("invite"), "--home", "newcomer", "join", "-")
	if log := run(t, dir, "", "--home", "newcomer", "log"); log != on("log") || strings.Count(log, "\n") != 3 {
		t.Fatal(log)
	}
}
