package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// stdin returns standard input, with a hint if a person is to type it.
func stdin(hint string) io.Reader {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		notef("%s\n", hint)
	}
	return os.Stdin
}

// readFile passes a file, or stdin for "-", to use, and shows how much of it has been read.
func readFile(path, doing string, use func(file io.Reader) error) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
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
	if term.IsTerminal(int(file.Fd())) {
		return use(stdin("Reading from the terminal. End with Ctrl-D."))
	}
	return use(meteredReader{file, newMeter(doing, uint64(info.Size()))})
}

// interruptibly lets a signal end a command that is reading. A read cannot be
// cancelled, so it is left to end with the process.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
