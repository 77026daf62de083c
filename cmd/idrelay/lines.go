package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"idrelay/node/control"
)

// textOf reads text in the encoding that its byte order mark names, and without the mark.
func textOf(r io.Reader) io.Reader {
	in := bufio.NewReaderSize(r, 64<<10)
	// The decoder waits for three bytes, which would hold back a short first line.
	if first, _ := in.Peek(1); len(first) == 0 || first[0] < 0xef {
		return in
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// A lazyText is textOf for a source that may be silent at first.
type lazyText struct{ source, text io.Reader }

func (l *lazyText) Read(p []byte) (int, error) {
	if l.text == nil {
		l.text = textOf(l.source)
	}
	return l.text.Read(p)
}

// A lineItems turns lines of text into an operation's items, as many at a time as have arrived.
type lineItems struct {
	source io.Reader
	limit  int
	// tooLong is told of a line over the limit, which is left out. It says whether to go on.
	tooLong func(line int) bool

	in    *bufio.Reader
	items bytes.Buffer
	line  int
	err   error
}

func (l *lineItems) Read(p []byte) (int, error) {
	if l.in == nil {
		l.in = bufio.NewReaderSize(textOf(l.source), l.limit+len("\r\n"))
	}
	for l.err == nil && (l.items.Len() == 0 || l.items.Len() < len(p) && l.lineWaiting()) {
		l.err = l.next()
	}
	if l.items.Len() == 0 {
		return 0, l.err
	}
	return l.items.Read(p)
}

func (l *lineItems) lineWaiting() bool {
	ahead, _ := l.in.Peek(l.in.Buffered())
	return bytes.IndexByte(ahead, '\n') >= 0
}

func (l *lineItems) next() error {
	line, err := l.in.ReadSlice('\n')
	// A line that an error cut short is no line.
	if len(line) == 0 || err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	l.line++
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if len(line) <= l.limit {
		l.items.Write(control.AppendItem(l.items.AvailableBuffer(), line))
		return err
	}
	if !l.tooLong(l.line) {
		return io.EOF
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = l.in.ReadSlice('\n')
	}
	return err
}
