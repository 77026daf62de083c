package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"idrelay/eventstore/durable"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

// download writes an operation's output to a file, whole or not at all, and prints its result.
// The size is 0 if it is not known.
func download[A, R any](ctx context.Context, c *cli, op api.Op[A, R], args A, path string, size uint64, human func(R)) error {
	if err := checkOutput(path); err != nil {
		return err
	}
	response, err := control.Start(ctx, c.client, op, args, nil)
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
	case path == "-" || statErr == nil && isStdout(info):
		// No bar, since a pager may have the screen.
		_, err = interruptibly(ctx, func() ([]byte, error) { return response.Copy(os.Stdout) })
		return err
	case statErr == nil && (!info.Mode().IsRegular() || descriptor.MatchString(path)): // such as /dev/null, which must not be replaced
		_, err = interruptibly(ctx, func() (any, error) { return nil, writeInPlace(path, info, fill) })
	default:
		var target string
		if target, err = followLinks(path); err == nil { // a link must stay one
			err = durable.Replace(target, fill)
		}
	}
	if err != nil {
		return notWritten(path, err)
	}
	return showLine(c, append(result, '\n'), human)
}

// descriptor matches the names of files that the caller has opened for this process.
var descriptor = regexp.MustCompile(`^(/dev/stderr|(/dev|/proc/\w+)/fd/\d+)$`)

func isStdout(info fs.FileInfo) bool {
	out, err := os.Stdout.Stat()
	return err == nil && os.SameFile(info, out)
}

func writeInPlace(path string, info fs.FileInfo, fill func(*os.File) error) error {
	mode := os.O_WRONLY
	if info.Mode().IsRegular() { // whoever opened it has emptied it, if that was meant
		mode |= os.O_APPEND
	}
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

func notWritten(path string, err error) error {
	// Their paths may be that of the temporary file.
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s was not written: %w", path, err)
}

// checkOutput catches a mistake in -o before any long work is done.
func checkOutput(path string) error {
	if path == "" {
		return wrongCallf("-o FILE is missing; use -o - for stdout")
	}
	info, err := os.Stat(path)
	switch {
	case path == "-" || err == nil && !info.IsDir():
		return nil
	case err == nil:
		return fmt.Errorf("%s is a directory; give -o the name of a file", path)
	case os.IsPathSeparator(path[len(path)-1]):
		return fmt.Errorf("%s ends in a slash, as a directory does; give -o the name of a file", path)
	case errors.Is(err, fs.ErrNotExist):
		if _, err = followLinks(path); err == nil {
			return nil
		}
	}
	return notWritten(path, err)
}

func outputFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "output", "o", "", "the `FILE` to write, or - for stdout")
}
