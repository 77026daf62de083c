package main

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"idrelay/node"
)

// filesAt returns the paths that match a pattern under dir.
func filesAt(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	return paths
}

func sizeAt(dir, pattern string) (size int64) {
	for _, path := range filesAt(dir, pattern) {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// killWhen kills a node as soon as a command has brought its files to some state, or else has ended.
func killWhen(t *testing.T, victim, command *process, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !reached(); runtime.Gosched() {
		select {
		case <-command.exited:
			check(t, victim.stop(syscall.SIGKILL))
			return
		default:
		}
		if time.Now().After(deadline) {
			t.Fatal(command.failure("never got there"))
		}
	}
	check(t, victim.stop(syscall.SIGKILL))
}

func TestATransferSurvivesTheKillOfEitherEnd(t *testing.T) {
	t.Parallel()
	const partial = "fetcher/store/blobs/*/*.part"
	dir, content := t.TempDir(), make([]byte, 48<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	check(t, os.WriteFile(filepath.Join(dir, "original"), content, 0o600))
	sender, fetcher := doomed(t)(startNode(dir, "sender")), doomed(t)(startNode(dir, "fetcher", "--no-listen"))
	run(t, dir, "", "--home", "sender", "group", "create", "team")

	// Killed while it stores a file, the sender keeps no part of it.
	storing := doomed(t)(spawn(dir, "--home", "sender", "send", "--file", "-"))
	_, err := storing.stdin.Write(content[:4<<20])
	check(t, err)
	killWhen(t, sender, storing, func() bool { return sizeAt(dir, "sender/store/blobs/*/*") > 0 })
	check(t, storing.wait(1))
	sender = doomed(t)(startNode(dir, "sender"))
	if left := filesAt(dir, "sender/store/blobs/*/*"); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}

	var file node.File
	check(t, json.Unmarshal([]byte(run(t, dir, "", "--home", "sender", "send", "--file", "original", "--json")), &file))
	run(t, dir, run(t, dir, "", "--home", "sender", "invite"), "--home", "fetcher", "join", "-")
	fetch := func() *process {
		return doomed(t)(spawn(dir, "--home", "fetcher", "fetch", file.Blob.String(), "-o", "copy"))
	}
	fetching := fetch()
	killWhen(t, fetcher, fetching, func() bool { return sizeAt(dir, partial) >= 4<<20 })
	<-fetching.exited
	had := sizeAt(dir, partial)
	if had == 0 {
		t.Skip("the transfer outran the kill")
	}
	if check(t, fetching.wait(1)); len(filesAt(dir, "*copy*")) > 0 {
		t.Fatal("half a file was written")
	}

	keep(t)(startNode(dir, "fetcher", "--no-listen"))
	run(t, dir, "", "--home", "fetcher", "send", "back") // which waits for the link
	fetching = fetch()
	killWhen(t, sender, fetching, func() bool { return sizeAt(dir, partial) >= had+4<<20 })
	keep(t)(startNode(dir, "sender"))
	check(t, fetching.wait(0))
	const rounding = 1 << 20
	shown, _, _ := strings.Cut(strings.TrimPrefix(fetching.stderr.String(), "fetching: "), " of ")
	if first, err := humanize.ParseBytes(shown); err != nil || int64(first)+rounding < had {
		t.Fatalf("it had %d bytes, and went on with %q", had, fetching.stderr)
	}
	copied, err := os.ReadFile(filepath.Join(dir, "copy"))
	if check(t, err); !bytes.Equal(copied, content) {
		t.Fatal("the copy differs")
	}
	run(t, dir, "", "--home", "fetcher", "verify")
	run(t, dir, "", "--home", "sender", "verify")
}

func TestAKillDuringCompactionLosesNothing(t *testing.T) {
	t.Parallel()
	dir, padding := t.TempDir(), strings.Repeat(".", 60_000)
	victim := doomed(t)(startNode(dir, "a"))
	on := func(input string, args ...string) string {
		t.Helper()
		return run(t, dir, input, append([]string{"--home", "a", "--json"}, args...)...)
	}
	on("", "group", "create", "team")
	on("durable", "send")
	on("a durable file", "send", "--file", "-")
	// The short lifetime must outlast the commit, or the text never reaches the disk.
	for range 4 {
		on(strings.Repeat("lasting"+padding+"\n", 60), "send", "--lines", "--expires", "1h")
		on("fleeting", "send", "--expires", "1s", "--channel", "brief")
	}
	on("a fleeting file", "send", "--file", "-", "--expires", "1s", "--channel", "brief")
	for strings.Contains(on("", "log", "--channel", "brief"), `"compacted":false`) {
		runtime.Gosched()
	}
	before := on("", "log", "--all")

	// Each kill falls in the rewriting of a later file than the last.
	for _, path := range filesAt(dir, "a/store/expiring/*") {
		compacting := doomed(t)(spawn(dir, "--home", "a", "compact"))
		killWhen(t, victim, compacting, func() bool {
			return len(filesAt(dir, "a/store/expiring/."+filepath.Base(path)+".*.tmp")) > 0
		})
		<-compacting.exited
		victim = doomed(t)(startNode(dir, "a"))
		on("", "verify")
	}

	on("", "compact")
	if report := on("", "verify"); !strings.Contains(report, `"blobs":1`) || on("", "log", "--all") != before {
		t.Fatalf("the history changed: %s", report)
	}
	for _, path := range append(filesAt(dir, "a/store/expiring/*"), filesAt(dir, "a/store/blobs/*/*")...) {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("fleeting")) {
			t.Fatalf("an expired text is still in %s", path)
		}
	}
}
