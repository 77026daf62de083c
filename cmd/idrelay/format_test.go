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
	const digest = "bb49236c236d5edb1741a79b03d5c73ba0f252f37b2c6cf8b47e21b925698f5c"

	node := keep(t)(startNode(dir, "home", "--no-listen", "--edge", "127.0.0.1:0"))
	prints("--home home status", "12D3KooWRertmaJp3Qo1gvDsqy9sXXjzhjLttwvQ98kJQ5FpRMCn", "desktop", digest)
	prints("--home home verify", `"ok":true`, `"events":26`, `"blobs":3`)
	prints("--home home member list", "desktop", "founder", "laptop", "admin")
	prints("--home home log", `"cursor":15`, "kept for ever", "Grüße aus 東京", "before the removal", "expires late",
		`"compacted":true`, "digits.txt", `"cursor":23`, "live one", "live two")
	prints("--home home fetch 9138eba5948c46a8 -o digits.txt", `"size":300000`)
	prints("--home home live replay 4d85b4d97e5c7e4e", "frame 0", "frame 1", `"verified":true`, `"clean":true`)
	prints("--home home attest show fa91dd830b2971ae", `"state":"agreed"`)
	prints("--home home send more", `"seq":`)
	const account = "36d7e76260274721977a4c9fe540e26e"
	client := dialEdge(t, node)
	if answer := client.hello("8e9b7168-0824-4cfd-99b1-b8b0322b264e", account+".408320f1f68ece5a10be759e120ec2632d7b6b434ab114509f28f8b7f69df850"); !strings.Contains(answer, account) {
		t.Fatalf("the edge answered %q", answer)
	}

	prints("verify attestation.idr", `"ok":true`, `"outcome":"1-0"`)
	keep(t)(startNode(dir, "other", "--no-listen"))
	prints("--home other import history.idr", `"events":26`)
	prints("--home other status", digest)
}
