package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
)

var kills = flag.Int("kills", 15, "how often a sending node is killed")

func TestNothingAcknowledgedIsLostToAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The witness would see a fork if an event were ever sent before it was safe.
	keep(t)(startNode(dir, "witness"))
	run(t, dir, "", "--home", "witness", "group", "create", "team")
	var acknowledged []result
	for round := range *kills {
		node := doomed(t)(startNode(dir, "victim", "--no-listen"))
		if round == 0 {
			run(t, dir, run(t, dir, "", "--home", "witness", "invite"), "--home", "victim", "join", "-")
		}
		sender := doomed(t)(spawn(dir, "--home", "victim", "send", "--lines", "--json"))
		go func() {
			for n, err := 0, error(nil); err == nil; n++ {
				_, err = io.WriteString(sender.stdin, strings.Repeat(fmt.Sprintf("round %d, batch %d\n", round, n), 1+n%50))
			}
		}()
		enough := 1 + rand.IntN(600)
		check(t, sender.await(sender.stdout, func(text []byte) bool { return bytes.Count(text, []byte("\n")) >= enough }))
		check(t, node.stop(syscall.SIGKILL))
		check(t, sender.wait(1))
		acknowledged = append(acknowledged, decodeLines(t, sender.stdout.String())...)
	}

	keep(t)(startNode(dir, "victim", "--no-listen"))
	follower := keep(t)(spawn(dir, "--home", "witness", "log", "--follow", "--json"))
	run(t, dir, "", "--home", "victim", "send", "the end")
	check(t, follower.await(follower.stdout, func(text []byte) bool { return bytes.Contains(text[max(0, len(text)-1024):], []byte(`"the end"`)) }))
	for _, home := range []string{"victim", "witness"} {
		stored := map[string]bool{}
		for _, entry := range decodeLines(t, run(t, dir, "", "--home", home, "log", "--json")) {
			stored[entry.ID] = true
		}
		for _, receipt := range acknowledged {
			if !stored[receipt.ID] {
				t.Fatalf("%s lacks seq %d", home, receipt.Seq)
			}
		}
		if status := run(t, dir, "", "--home", home, "status", "--json"); !strings.Contains(status, `"forks":0`) {
			t.Fatal(status)
		}
	}
	run(t, dir, "", "--home", "victim", "verify")
}
