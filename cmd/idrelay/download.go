package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"idrelay/eventstore/durable"
	"idrelay/node/control"
)

// download writes an operation's output to a file, whole or not at all, and prints its result.
// The size is 0 if it is not known.
func download[T any](ctx context.Context, c *cli, op string, args control.Args, path string, size uint64, human func(T)) error {
	if err := checkOutput(path); err != nil {
		return err
	}
	response, err := c.client.Call(ctx, op, args, nil)
	if err != nil {
		return err
	}
	defer response.Close()
	var result []byte
	fill := func(file *os.File) (err error) {
		meter := newMeter("writing", size)
		defer meter.clear()
		result, err = response.Copy(io.MultiWriter(file, meter))
		return err
	}
	switch info, statErr := os.Stat(path); {
	case path == "-":
		_, err = response.Copy(os.Stdout) // no bar, since a pager may have the screen
		return err
	case statErr == nil && !info.Mode().IsRegular(): // such as /dev/null, which must not be replaced
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			err = errors.Join(fill(file), file.Close())
		}
	default:
		target, _ := filepath.EvalSymlinks(path) // a link, such as /dev/stdout, must stay one
		err = durable.Replace(cmp.Or(target, path), fill)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // its path may be that of the temporary file
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return showLine(c, append(result, '\n'), human)
}

// checkOutput catches a mistake in -o before any long work is done.
func checkOutput(path string) error {
	if path == "" {
		return wrongCallf("-o FILE is missing; use -o - for stdout")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		return fmt.Errorf("%s is a directory; give -o the name of a file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s was not written: %w", path, errors.Unwrap(err))
	}
	return nil
}

func outputFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "output", "o", "", "the `FILE` to write, or - for stdout")
}
