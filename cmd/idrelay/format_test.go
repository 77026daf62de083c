package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files in testdata/format-1 are what users of that format have on disk, and are never
// made again. Their key and token belong to nobody. A later format adds a folder beside them.
func TestFormat1StillOpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	archive, err := zip.OpenReader("testdata/format-1/home.zip")
	check(t, err)
	defer func() { _ = archive.Close() }()
	check(t, os.CopyFS(dir, archive))
	check(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	check(t, os.Chmod(filepath.Join(dir, "home", "key"), 0o600))
	prints := func(command string, parts ...string) {
		t.Helper()
		output := run(t, dir, "", strings.Fields(command+" --json")...)
		for rest, found := output, false; len(parts) > 0; parts = parts[1:] {
			if _, rest, found = strings.Cut(rest, parts[0]); !found {
				t.Fatalf("%s: %s is missing, or out of order, in:\n%s", command, parts[0], output)
			}
		}
	}
	const digest = "d67233dc82107ef19a28ab9eae326a01ef74253cc6b844368466145162db2319"

	node := keep(t)(startNode(dir, "home", "--no-listen", "--edge", "127.0.0.1:0"))
	prints("--home home status", "12D3KooWPzQFfZgk9CvnHPrpxoZg9t8w9YwEFFPy4D8pNFh37GVc", "desktop", digest)
	prints("--home home verify", `"ok":true`, `"events":26`, `"blobs":4`)
	prints("--home home member list", "desktop", "founder", "laptop", "admin")
	prints("--home home log", `"cursor":15`, "kept for ever", "Grüße aus 東京", "before the removal", "expires late",
		`"compacted":true`, "digits.txt", `"cursor":25`, "live one", "live two")
	prints("--home home fetch 9138eba5948c46a8 -o digits.txt", `"size":300000`)
	prints("--home home live replay fbdc3637b39161bc", "frame 0", "frame 1", `"verified":true`, `"clean":true`)
	prints("--home home attest show 7d524e67dd284822", `"state":"agreed"`)
	prints("--home home send more", `"seq":`)
	const account = "71ffa1510e02bb4e64c81536abb7384e"
	client := dialEdge(t, node)
	if answer := client.hello("bd0f3a3b-507f-441f-b1eb-85b199cd9800", account+".6a78933eae2eb21011729c05f8398fec0215c7abcb82ed346a095d21e8a6e9d7"); !strings.Contains(answer, account) {
		t.Fatalf("the edge answered %q", answer)
	}

	prints("verify attestation.idr", `"ok":true`, `"outcome":"1-0"`)
	keep(t)(startNode(dir, "other", "--no-listen"))
	prints("--home other import history.idr", `"events":26`)
	prints("--home other status", digest)
}
