package session

import (
	"encoding/binary"
	"fmt"

	"idrelay/chain"
)

// A session's frames are a sequence of records, the same in the window, on the
// wire and in audit blobs. A record is a frame's length plus one, as a varint,
// and then the frame; or a zero, which ends a segment.
const (
	segmentEnd = 0
	maxRecord  = MaxFrame + 3
)

// A Position is a place between two records: how many frames and how many segment ends precede it.
type Position struct {
	_              struct{} `cbor:",toarray"`
	Index, Segment uint64
}

func (p Position) records() uint64 { return p.Index + p.Segment }

func appendFrame(records, frame []byte) []byte {
	return append(binary.AppendUvarint(records, uint64(len(frame))+1), frame...)
}

var errRecord = fmt.Errorf("%w: frame record", chain.ErrMalformed)

// next moves p past the first record. The frame is nil for the end of a segment.
func (p *Position) next(records []byte) (frame, rest []byte, err error) {
	return p.nextUpTo(records, MaxFrame)
}

func (p *Position) nextUpTo(records []byte, maxFrame uint64) (frame, rest []byte, err error) {
	length, n := binary.Uvarint(records)
	switch {
	case n <= 0 || n > 1 && records[n-1] == 0 || length > maxFrame+1 || int(length)-1 > len(records)-n:
		return nil, nil, errRecord
	case length == segmentEnd:
		p.Segment++
		return nil, records[n:], nil
	}
	p.Index++
	end := n + int(length) - 1
	return records[n:end:end], records[end:], nil
}

// skip moves p past all of records.
func (p *Position) skip(records []byte) (err error) {
	for len(records) > 0 && err == nil {
		_, records, err = p.next(records)
	}
	return err
}

// MaxAudit is the size of the largest audit blob: a segment is sealed early rather than pass it.
const MaxAudit = 17 << 20

// OpenAudit checks an audit blob, which is the salt and then a segment's
// records, against its checkpoint. It returns the salt and the frames.
func OpenAudit(blob []byte, c *Checkpoint) (salt Salt, frames [][]byte, err error) {
	return openAudit(blob, c, MaxFrame)
}

func openAudit(blob []byte, c *Checkpoint, maxFrame uint64) (salt Salt, frames [][]byte, err error) {
	if len(blob) < len(salt) {
		return salt, nil, errRecord
	}
	var t tree
	var at Position
	salt = Salt(blob)
	t.reset(salt)
	for records := blob[len(salt):]; len(records) > 0; {
		var frame []byte
		if frame, records, err = at.nextUpTo(records, maxFrame); err != nil || frame == nil || at.Index > c.Count {
			return salt, nil, errRecord
		}
		t.add(frame)
		frames = append(frames, frame)
	}
	if at.Index != c.Count || t.root() != c.Root {
		return salt, nil, fmt.Errorf("%w: the audit blob does not match its checkpoint", chain.ErrMalformed)
	}
	return salt, frames, nil
}
