package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/term"
)

// stdin returns standard input, with a hint if a person is to type it.
func stdin(hint string) io.Reader { return readerOf(os.Stdin, hint) }

func readerOf(file *os.File, hint string) io.Reader {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file
	}
	if term.IsTerminal(int(file.Fd())) {
		notef("%s\n", hint)
	}
	return &pipeReader{source: file}
}

// readFile passes a file, or stdin for "-", to use, and shows how much of it has been read.
func readFile(path, doing string, use func(file io.Reader) error) error {
	return openInput(path, func(file *os.File, info fs.FileInfo) error { return use(metered(file, info, doing)) })
}

func openInput(path string, use func(*os.File, fs.FileInfo) error) (err error) {
	file := os.Stdin
	if path != "-" {
		// Opening a named pipe waits for its writer.
		if file, err = unless(interrupted, func() (*os.File, error) { return os.Open(path) }); err != nil {
			return explainPath(path, err)
		}
		defer func() { _ = file.Close() }()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a directory; name a file", path)
	}
	return use(file, info)
}

func metered(file *os.File, info fs.FileInfo, doing string) io.Reader {
	source := readerOf(file, "Reading from the terminal. End with Ctrl-D.")
	if term.IsTerminal(int(file.Fd())) {
		return source
	}
	return meteredReader{source, newMeter(doing, uint64(info.Size()))}
}

// checkInput catches a mistake in the name of a file, without disturbing a pipe.
func checkInput(path string) error {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	return openInput(path, func(*os.File, fs.FileInfo) error { return nil })
}
