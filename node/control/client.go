package control

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"slices"
	"syscall"

	"idrelay/node/control/api"
	"idrelay/node/internal/home"
	"idrelay/node/internal/ops"
)

// A Client calls the node that runs in a home.
type Client struct {
	Home string
	// Group is the name or ID of the group to act on. It may be empty while the node is in one.
	Group string
}

// Args are an operation's arguments, by name.
type Args map[string]any

// AppendItem frames one line or frame for the operations whose input is many of them.
func AppendItem(input, item []byte) []byte { return ops.AppendItem(input, item) }

var errCutOff = errors.New("the node stopped before it had answered; see its log")

// A Response is an operation's output. It must be closed.
type Response struct {
	// OnProgress, if set, hears how far a long operation has come.
	OnProgress func(done, total uint64)

	http *http.Response
	body *bufio.Reader
	stop func()
	// inputFailed holds the reason, if the client itself cut the call short.
	inputFailed chan error
}

func (c Client) dial(ctx context.Context) (net.Conn, error) {
	conn, err := connect(ctx, socketIn(c.Home))
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("the node in %s belongs to another user; run this command as that user", c.Home)
	case errno == syscall.EAGAIN:
		return nil, fmt.Errorf("too many connections wait for the node in %s; try again", c.Home)
	case slices.Contains([]syscall.Errno{syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EMFILE}, errno):
		return nil, fmt.Errorf("cannot look for a node in %s: %w", c.Home, errno)
	case home.InUse(c.Home):
		return nil, fmt.Errorf("a node is open in %s, but takes no commands: it is starting or stopping, or is part of an app that does not call control.Serve", c.Home)
	}
	return nil, fmt.Errorf("no node is running in %s; start one with [Server.Serve], and give every command the same [Client.Home]", c.Home)
}

// Start starts an operation as Call does, with its arguments checked by the compiler. Each result is an R in JSON.
func Start[A, R any](ctx context.Context, c Client, op api.Op[A, R], args A, input io.Reader) (*Response, error) {
	var fields map[string]json.RawMessage
	encoded, err := json.Marshal(args)
	if err == nil {
		err = json.Unmarshal(encoded, &fields)
	}
	if err != nil {
		return nil, err
	}
	named := Args{}
	for name, value := range fields {
		named[name] = value
	}
	return c.Call(ctx, op.Spec().Name, named, input)
}

// Call starts an operation by its name. Input, if not nil, is sent while the output is read.
func (c Client) Call(ctx context.Context, op string, args Args, input io.Reader) (*Response, error) {
	request := Args{"group": c.Group}
	maps.Copy(request, args)
	head, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	unwatch := context.AfterFunc(ctx, func() { _ = conn.Close() })
	r := &Response{stop: func() { unwatch(); _ = conn.Close() }, inputFailed: make(chan error, 1)}
	// net/http's client would give up on the answer when the node stops reading the input.
	if input != nil {
		input = watchedReader{input, func(err error) { r.inputFailed <- err; _ = conn.Close() }}
	}
	go func() {
		_ = writeRequest(ctx, conn, op, head, input) // the answer says why the node stopped reading
	}()
	if r.http, err = http.ReadResponse(bufio.NewReader(conn), nil); err != nil { //nolint:bodyclose // Close ends the connection
		r.stop()
		return nil, r.cutOff()
	}
	r.body = bufio.NewReaderSize(r.http.Body, 64<<10)
	if r.http.StatusCode != http.StatusOK {
		defer r.stop()
		var outcome ops.Outcome
		if json.NewDecoder(r.body).Decode(&outcome) != nil {
			return nil, errCutOff
		}
		return nil, errors.New(outcome.Error)
	}
	return r, nil
}

// cutOff says why the connection ended early.
func (r *Response) cutOff() error {
	select {
	case err := <-r.inputFailed:
		return err
	default:
		return errCutOff
	}
}

type watchedReader struct {
	io.Reader
	failed func(error)
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed(err)
	}
	return n, err
}

func writeRequest(ctx context.Context, conn net.Conn, op string, head []byte, input io.Reader) error {
	var body io.Reader = bytes.NewReader(head)
	if input != nil {
		body = io.MultiReader(body, input)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://idrelay"+ops.Prefix+op, body)
	if err != nil {
		return err
	}
	return request.Write(conn)
}

// Next returns the next result as a line of JSON, or io.EOF after the last.
func (r *Response) Next() ([]byte, error) {
	for {
		line, err := r.body.ReadBytes('\n')
		if err != nil {
			if _, err := r.outcome(err); err != nil {
				return nil, err
			}
			return nil, io.EOF
		}
		if !bytes.HasPrefix(line, []byte(`{"progress":`)) {
			return line, nil
		}
		var p ops.Progress
		if err := json.Unmarshal(line, &p); err != nil {
			return nil, err
		}
		if r.OnProgress != nil {
			r.OnProgress(p.Progress.Done, p.Progress.Total)
		}
	}
}

// Buffered reports whether more output has arrived, so that a flush can wait.
func (r *Response) Buffered() bool {
	ahead, _ := r.body.Peek(r.body.Buffered())
	return bytes.IndexByte(ahead, '\n') >= 0
}

// Copy copies raw output to w, and returns the result that follows it.
func (r *Response) Copy(w io.Writer) ([]byte, error) {
	_, err := r.body.WriteTo(w)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	return r.outcome(io.EOF)
}

func (r *Response) outcome(readErr error) ([]byte, error) {
	var outcome ops.Outcome
	if !errors.Is(readErr, io.EOF) || json.Unmarshal([]byte(r.http.Trailer.Get(ops.Trailer)), &outcome) != nil {
		return nil, r.cutOff()
	}
	if outcome.Error != "" {
		return nil, errors.New(outcome.Error)
	}
	return outcome.Result, nil
}

// Close abandons what is left of the operation.
func (r *Response) Close() { r.stop() }
