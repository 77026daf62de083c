// Command build compiles the browser's node into site/built, the same to the byte on every machine.
// It is committed, so that `go install` needs no step before it.
package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/andybalholm/brotli"
)

const (
	toolchain = "go1.26.8"
	target    = "site/built/member.wasm.br"
	// maxSize leaves room for the scripts in a download of 3.5 MB.
	maxSize = 3_400_000
)

// Inlining adds an eighth to the download, so only the packages that do the arithmetic have it.
var inlined = []string{
	"runtime", "internal/runtime/...", "internal/byteorder", "internal/abi", "sync/atomic", "math/bits", "encoding/binary",
	"crypto/internal/fips140deps/byteorder", "crypto/internal/fips140/sha256", "crypto/internal/fips140/sha512", "crypto/internal/fips140/edwards25519/...",
	"golang.org/x/crypto/...", "vendor/golang.org/x/crypto/...", "github.com/oasisprotocol/...", "lukechampine.com/blake3/...",
}

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOOS=js", "GOARCH=wasm", "GOWASM=", "GOFLAGS=-mod=readonly", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	cmd.Stderr = os.Stderr
	return cmd
}

func compile() ([]byte, error) {
	dir, err := os.MkdirTemp("", "member")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := []string{"build", "-o", filepath.Join(dir, "out"), "-tags=idrelay_page", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-gcflags=all=-l -dwarf=false"}
	for _, pattern := range inlined {
		args = append(args, "-gcflags="+pattern+"=-dwarf=false")
	}
	if err := goCommand(append(args, "./internal/member")...).Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "out"))
}

// copyLoader takes the script that a toolchain's WebAssembly needs.
func copyLoader() error {
	root, err := goCommand("env", "GOROOT").Output()
	loader, unread := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
	if err = cmp.Or(err, unread); err != nil {
		return err
	}
	return os.WriteFile("site/built/wasm_exec.js", append([]byte("// @ts-nocheck\n// Copied from "+toolchain+" by go generate. DO NOT EDIT.\n\n"), loader...), 0o644)
}

func pack(program []byte, quick bool) error {
	stored, _ := os.ReadFile(target)
	if current, _ := io.ReadAll(brotli.NewReader(bytes.NewReader(stored))); bytes.Equal(current, program) && (quick || len(stored) <= maxSize) {
		return nil
	}
	options := brotli.WriterOptions{Quality: brotli.BestCompression, LGWin: 24}
	if quick {
		options.Quality = 3
	}
	var packed bytes.Buffer
	w := brotli.NewWriterOptions(&packed, options)
	_, err := w.Write(program)
	return cmp.Or(err, w.Close(), os.WriteFile(target, packed.Bytes(), 0o644))
}

func main() {
	quick := flag.Bool("quick", false, "compress in a second and not in minutes, for trying out; too large to commit")
	flag.Parse()
	program, err := compile()
	if err == nil {
		err = cmp.Or(copyLoader(), pack(program, *quick))
	}
	if err != nil {
		log.Fatal(err)
	}
}
