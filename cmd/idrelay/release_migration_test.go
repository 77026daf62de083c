package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var addedFields = regexp.MustCompile(`,"(order|author_label|summary)":"(\\.|[^"\\])*"`)

// migrates has the release fill a home through a bridge, and kills this build again and again while it takes that over.
func (r releaseBuild) migrates(t *testing.T, ending syscall.Signal) {
	dir := t.TempDir()
	on := func(home, stdin string, args ...string) string {
		return run(t, dir, stdin, append([]string{"--home", home, "--json"}, args...)...)
	}
	link := filepath.Join(dir, "old"+releaseLink)
	check(t, os.Symlink(r.program, link))
	keep(t)(startNode(dir, "bridge"))
	keep(t)(startNode(dir, "writer", "--no-listen"))
	old := doomed(t)(startNode(dir, "old", "--no-listen"))
	on("bridge", "", "group", "create", "team")
	on("bridge", "", "channel", "set", "live", "--mode", "live")
	for _, home := range []string{"writer", "old"} {
		on(home, run(t, dir, "", "--home", "bridge", "invite"), "join", "-")
	}
	follower := doomed(t)(spawn(dir, "--home", "old", "log", "--follow", "--channel", "live"))
	on("old", strings.Repeat("own\n", 20_000), "send", "--lines")
	on("writer", strings.Repeat("for a while\n", 2000), "send", "--lines", "--expires", "1h")
	on("writer", strings.Repeat("live\n", 500)+"the end\n", "send", "--lines", "--channel", "live")
	check(t, follower.await(follower.stdout, func(text []byte) bool { return bytes.Contains(text, []byte("the end")) }))
	before := on("old", "", "log", "--all")
	check(t, old.stop(ending))

	check(t, os.Remove(link))
	for range 5 {
		node := doomed(t)(spawn(dir, "--home", "old", "run", "--no-listen"))
		enough := rand.Int64N(3 << 20)
		killWhen(t, node, node, func() bool {
			return sizeAt(dir, "old/store/groups.new/*/events.*") >= enough && len(filesAt(dir, "old/store/groups*/*/*")) > 0 || len(filesAt(dir, "old/store/groups/*")) > 0
		})
	}
	keep(t)(startNode(dir, "old", "--no-listen"))
	if after := addedFields.ReplaceAllString(on("old", "", "log", "--all"), ""); !strings.HasPrefix(after, before) || !strings.Contains(before, `"verified":true`) {
		t.Fatalf("%d bytes of log became %d", len(before), len(after))
	}
	on("old", "", "verify")
	// It finds the bridge by the address that the release had noted.
	reader := keep(t)(spawn(dir, "--home", "writer", "log", "--follow", "--channel", "after"))
	on("old", "", "send", "--channel", "after", fmt.Sprint("moved after ", ending))
	check(t, reader.await(reader.stdout, func(text []byte) bool { return bytes.Contains(text, []byte("moved after")) }))
}
