package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"idrelay/eventstore/durable"
	"idrelay/node/control"
)

// download writes an operation's output to a file, whole or not at all, and prints its result.
func download[T any](ctx context.Context, c *cli, op string, args control.Args, path string, human func(T)) error {
	if path == "" {
		return wrongCallf("-o FILE is missing; use -o - for stdout")
	}
	response, err := c.client.Call(ctx, op, args, nil)
	if err != nil {
		return err
	}
	defer response.Close()
	var result []byte
	fill := func(file *os.File) (err error) {
		result, err = response.Copy(file)
		return err
	}
	switch info, statErr := os.Stat(path); {
	case path == "-":
		return fill(os.Stdout)
	case statErr == nil && !info.Mode().IsRegular(): // such as /dev/null, which must not be replaced
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			err = errors.Join(fill(file), file.Close())
		}
	default:
		err = durable.Replace(path, fill)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // its path may be that of the temporary file
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return showLine(c, append(result, '\n'), human)
}

func outputFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "output", "o", "", "the `FILE` to write, or - for stdout")
}
