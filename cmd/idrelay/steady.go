package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
)

// A steadyReader reads a regular file, and fails in place of ending if the file changed meanwhile.
type steadyReader struct {
	source io.Reader
	file   *os.File
	path   string
	before fs.FileInfo

	start, read int64
	sum         maphash.Hash
}

// steady guards the reading of file through source. Pipes and devices have nothing to compare with.
func steady(source io.Reader, file *os.File, info fs.FileInfo, path string) io.Reader {
	if !info.Mode().IsRegular() {
		return source
	}
	start, _ := file.Seek(0, io.SeekCurrent) // stdin may have been read from already
	return &steadyReader{source: source, file: file, path: path, before: info, start: start}
}

func (r *steadyReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.read += int64(n)
	_, _ = r.sum.Write(p[:n])
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	switch change, err := r.change(); {
	case err != nil:
		return n, err
	case change != "":
		return n, fmt.Errorf("%s %s while it was being read, so it was not sent; send it again once nothing writes to it, or send a copy", r.file.Name(), change)
	}
	return n, io.EOF
}

// change says what happened to the file, if anything did.
func (r *steadyReader) change() (string, error) {
	// Times are coarse and can be set, so the bytes are compared too. Not so for
	// the kernel's files, which belie their sizes and differ at each reading.
	sum := r.sum.Sum64()
	again := sum
	if r.start+r.read == r.before.Size() {
		var second maphash.Hash
		second.SetSeed(r.sum.Seed())
		if _, err := io.CopyBuffer(&second, io.NewSectionReader(r.file, r.start, r.read), make([]byte, 256<<10)); err != nil {
			return "", err
		}
		again = second.Sum64()
	}
	after, err := r.file.Stat()
	switch {
	case err != nil:
		return "", err
	case after.Size() < r.before.Size():
		return "was truncated", nil
	case after.Size() > r.before.Size():
		return "grew", nil
	case !after.ModTime().Equal(r.before.ModTime()) || again != sum:
		return "was rewritten", nil
	}
	if named, err := os.Stat(r.path); r.path != "-" && err == nil && !os.SameFile(named, after) {
		return "was replaced", nil
	}
	return "", nil
}
