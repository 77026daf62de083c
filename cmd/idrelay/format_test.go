package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A fixture is a copy of one of the folders testdata/format-N. They are what users of those formats have
// on disk, and are never made again. Their keys and tokens belong to nobody. A later format adds a folder beside them.
type fixture struct {
	*testing.T
	dir string
}

func unpack(t *testing.T, format string) fixture {
	dir := t.TempDir()
	archive, err := zip.OpenReader("testdata/" + format + "/home.zip")
	check(t, err)
	defer func() { _ = archive.Close() }()
	check(t, os.CopyFS(dir, archive))
	check(t, os.CopyFS(dir, os.DirFS("testdata/"+format)))
	check(t, os.Chmod(filepath.Join(dir, "home", "key"), 0o600))
	return fixture{t, dir}
}

func (f fixture) prints(command string, parts ...string) {
	f.Helper()
	output := run(f.T, f.dir, "", strings.Fields(command+" --json")...)
	for rest, found := output, false; len(parts) > 0; parts = parts[1:] {
		if _, rest, found = strings.Cut(rest, parts[0]); !found {
			f.Fatalf("%s: %s is missing, or out of order, in:\n%s", command, parts[0], output)
		}
	}
}

func (f fixture) admits(node *process, device, token string) {
	f.Helper()
	account, _, _ := strings.Cut(token, ".")
	if answer := dialEdge(f.T, node).hello(device, token); !strings.Contains(answer, account) {
		f.Fatalf("the edge answered %q", answer)
	}
}

func (f fixture) filesOpen(events, digest string) {
	f.Helper()
	f.prints("verify attestation.idr", `"ok":true`, `"outcome":"1-0"`)
	keep(f.T)(startNode(f.dir, "other", "--no-listen"))
	f.prints("--home other import history.idr", `"events":`+events)
	f.prints("--home other status", digest)
}

func TestFormat1StillOpensWhole(t *testing.T) {
	t.Parallel()
	const digest = "d67233dc82107ef19a28ab9eae326a01ef74253cc6b844368466145162db2319"
	f := unpack(t, "format-1")
	node := keep(t)(startNode(f.dir, "home", "--no-listen", "--edge", "127.0.0.1:0"))
	f.prints("--home home status", "12D3KooWPzQFfZgk9CvnHPrpxoZg9t8w9YwEFFPy4D8pNFh37GVc", "desktop", digest)
	f.prints("--home home verify", `"ok":true`, `"events":26`, `"blobs":4`)
	f.prints("--home home member list", "desktop", "founder", "laptop", "admin")
	f.prints("--home home log", `"cursor":15`, "kept for ever", "Grüße aus 東京", "before the removal", "expires late",
		`"compacted":true`, "digits.txt", `"cursor":25`, "live one", "live two")
	f.prints("--home home fetch 9138eba5948c46a8 -o digits.txt", `"size":300000`)
	f.prints("--home home live replay fbdc3637b39161bc", "frame 0", "frame 1", `"verified":true`, `"clean":true`)
	f.prints("--home home attest show 7d524e67dd284822", `"state":"agreed"`)
	f.prints("--home home send more", `"seq":`)
	f.admits(node, "bd0f3a3b-507f-441f-b1eb-85b199cd9800", "71ffa1510e02bb4e64c81536abb7384e.6a78933eae2eb21011729c05f8398fec0215c7abcb82ed346a095d21e8a6e9d7")
	f.filesOpen("26", digest)
}

// Its journal has been compacted, and "burst two" is there only in a patch that mended it. Its audit blobs are in packs.
func TestFormat2StillOpensWhole(t *testing.T) {
	t.Parallel()
	const digest = "e2c9490d0dffab4761ea6c958f377c06ac8e8c4d8eed2b683bc591a25f51727f"
	f := unpack(t, "format-2")
	node := keep(t)(startNode(f.dir, "home", "--no-listen", "--edge", "127.0.0.1:0"))
	f.prints("--home home status", "12D3KooWQ97ZFVRgUQYFrJo9UPHd9rtZYf1VzxjkhN8g7ZoKCKN2", "desktop", digest, `"warnings":[]`)
	f.prints("--home home verify", `"ok":true`, `"events":28`, `"blobs":3`)
	f.prints("--home home member list", "laptop", "founder", "desktop", "admin")
	f.prints("--home home log", `"cursor":9`, "kept for ever", "Grüße aus 東京", "before the removal", "burst one",
		`"cursor":14`, `"order":"0001a2b60b1d5f0000000000000001a802f5`, "burst two", "burst three", "expires late",
		`"compacted":true`, "digits.txt", `"cursor":24`, "live one", "live two")
	f.prints("--home home trace e32d42e91c8b", `"via":"gossip"`)
	f.prints("--home home fetch 9138eba5948c46a8 -o digits.txt", `"size":300000`)
	f.prints("--home home live replay b1157421f3c2102d", "frame 0", "frame 1", `"verified":true`, `"clean":true`)
	f.prints("--home home attest show 06d9b20ff2f5d7a5", `"state":"agreed"`)
	f.prints("--home home send more", `"seq":`)
	f.admits(node, "f302c93f-e555-43f6-a507-5d746dbe59d8", "dbe69cd8e7f6bcb7ae83f131cef93ff8.3135aaf293def1dcfde1c9a6806c7a963443acd8e9e64636b0ddacfe10bfcda0")
	f.filesOpen("28", digest)
}
