package ops

import (
	"encoding/binary"
	"errors"
	"io"

	"idrelay/node"
)

// AppendItem frames one of the many items in a call's input.
func AppendItem(buf, item []byte) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(item))), item...)
}

// ReadItem returns the next item, in buf if it fits, or io.EOF.
func (c *Call) ReadItem(buf []byte, limit int) ([]byte, error) {
	if c.public {
		return c.ReadLine(buf, limit)
	}
	size, err := binary.ReadUvarint(c.Input)
	if err != nil {
		return nil, err
	}
	if size > uint64(limit) {
		return nil, node.ErrTooLarge
	}
	buf = append(buf[:0], make([]byte, size)...)
	if _, err = io.ReadFull(c.Input, buf); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buf, err
}
