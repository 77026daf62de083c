package ops

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"idrelay/node"
)

// ReadLine returns the next line of the input without its ending, in buf if it fits, or io.EOF.
func (c *Call) ReadLine(buf []byte, limit int) ([]byte, error) {
	for buf = buf[:0]; len(buf) <= limit+len("\r"); {
		part, err := c.Input.ReadSlice('\n')
		if buf = append(buf, part...); errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		// A line that an error cut short is no line.
		if len(buf) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if buf = bytes.TrimSuffix(bytes.TrimSuffix(buf, []byte("\n")), []byte("\r")); len(buf) <= limit {
			return buf, nil
		}
		break
	}
	return nil, node.ErrTooLarge
}
