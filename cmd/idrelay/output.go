package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"idrelay/cmd/idrelay/internal/safetext"
	"idrelay/node/control"
	"idrelay/node/control/api"
)

// printf writes to stdout, with the control characters of every string argument disarmed.
func (c *cli) printf(format string, args ...any) { fprintf(c.out, format, args...) }

// notef is printf for stderr.
func notef(format string, args ...any) { fprintf(os.Stderr, format, args...) }

// A block is text whose line breaks are kept, with the later lines indented.
type block string

func fprintf(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			args[i] = safetext.Line(text)
		case block:
			args[i] = safetext.Lines(string(text), "    ")
		}
	}
	_, _ = fmt.Fprintf(w, format, args...) // a failed stdout shows at the flush
}

func (c *cli) table() *tabwriter.Writer { return tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0) }

// each passes on the lines of an operation, and flushes stdout whenever it has caught up.
func each[A, R any](ctx context.Context, c *cli, op api.Op[A, R], args A, input io.Reader, take func(line []byte) error) error {
	response, err := control.Start(ctx, c.client, op, args, input)
	if err != nil {
		return err
	}
	defer response.Close()
	bar := progress{activity: activities[op.Spec().Name]}
	if bar.begun != "" {
		notef("%s\n", bar.begun)
	}
	response.OnProgress = bar.show
	for {
		line, err := response.Next()
		bar.clear()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(line)
		}
		if err == nil && !response.Buffered() {
			err = c.out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

// show runs an operation and prints each result: as JSON if asked, and otherwise through human.
func show[A, R any](ctx context.Context, c *cli, op api.Op[A, R], args A, input io.Reader, human func(R)) error {
	return each(ctx, c, op, args, input, func(line []byte) error { return showLine(c, line, human) })
}

func showLine[T any](c *cli, line []byte, human func(T)) error {
	if c.json {
		_, err := c.out.Write(safetext.JSON(line))
		return err
	}
	var result T
	if err := json.Unmarshal(line, &result); err != nil {
		return err
	}
	human(result)
	return nil
}

// showValue prints a result that the command made itself.
func showValue[T any](c *cli, value T, human func(T)) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return errors.Join(showLine(c, append(line, '\n'), human), c.out.Flush())
}

// showTable prints a list under a heading, or a hint if it is empty.
func showTable[A, R any](ctx context.Context, c *cli, op api.Op[A, R], args A, heading, empty string, row func(io.Writer, R)) error {
	table, rows := c.table(), 0
	err := show(ctx, c, op, args, nil, func(result R) {
		if rows++; rows == 1 {
			_, _ = fmt.Fprintln(table, heading)
		}
		row(table, result)
	})
	if err == nil && rows == 0 && !c.json {
		notef("%s\n", empty)
	}
	return errors.Join(err, table.Flush())
}

// ask returns an operation's one result.
func ask[A, R any](ctx context.Context, c *cli, op api.Op[A, R], args A) (result R, err error) {
	err = each(ctx, c, op, args, nil, func(line []byte) error { return json.Unmarshal(line, &result) })
	return result, err
}

func clock(ms int64) string { return time.UnixMilli(ms).Format(time.DateTime) }

func count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// A jsonLog is stderr, for lines of JSON.
type jsonLog struct{}

func (jsonLog) Write(line []byte) (int, error) {
	_, err := os.Stderr.Write(safetext.JSON(line))
	return len(line), err
}
