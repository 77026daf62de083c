package rangesync

import (
	"bytes"
	"fmt"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/wire"
)

const (
	// packedMark begins a frame of packed events. No record of any version has an empty header.
	packedMark = "\x00\x00"
	// frameEvents keeps a frame within wire.MaxFrame as records too, each of which adds under 700 bytes.
	frameEvents = 1024
)

func servePacked(stream *wire.Framer, view *eventstore.View, ranges []eventstore.Range) error {
	frame, held := []byte(packedMark), 0
	flush := func() (err error) {
		if held > 0 {
			err = stream.WriteMessage(frame)
		}
		frame, held = frame[:len(packedMark)], 0
		return err
	}
	err := view.PackedRanges(ranges, func(packed []byte, events int) (err error) {
		if len(frame)+len(packed) > frameTarget || held+events > frameEvents {
			err = flush()
		}
		frame, held = append(frame, packed...), held+events
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

// parseFrame reads a frame of either form. Its size is that of its events as
// records, so that packing lets a peer fill no more memory, and waste no more work.
func parseFrame(group chain.ID, data []byte) (frame parsedFrame) {
	if packed, ok := bytes.CutPrefix(data, []byte(packedMark)); ok {
		frame.events, frame.err = chain.Unpack(group, packed)
		for _, e := range frame.events {
			frame.size += e.Size()
		}
		if frame.err == nil && (frame.size == 0 || frame.size > wire.MaxFrame) {
			frame.err = fmt.Errorf("%w: a frame of %d bytes once unpacked", chain.ErrMalformed, frame.size)
		}
	} else {
		frame.events, frame.later, frame.err = chain.Sift(data)
		frame.size = len(data)
	}
	if frame.err != nil {
		return parsedFrame{err: frame.err}
	}
	return frame
}
