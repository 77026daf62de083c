package rangesync

import (
	"context"
	"sync"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/wire"
)

const (
	// framesAhead is how many frames are read while those before are dealt with.
	framesAhead = 8
	// fullBatch is the size at which a batch takes no more frames.
	fullBatch = 1 << 20
)

// A parsedFrame with no size ends the stream.
type parsedFrame struct {
	events []*chain.Event
	size   int
	later  int
	err    error
}

// Stream hands over the events of some ranges, parsed but not verified. It gives
// all that have arrived at once, since large batches cost less to verify and to
// commit, while small frames keep a slow link's progress in sight.
func (p *Puller) Stream(ctx context.Context, ranges []eventstore.Range, take func([]*chain.Event, int) (more bool, err error)) error {
	var reader sync.WaitGroup
	defer reader.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.send(ctx, request{Ranges: ranges, Features: feature.Own})
	if err != nil {
		return err
	}
	frames := make(chan parsedFrame, framesAhead)
	reader.Go(func() { readFrames(ctx, p.Log.ID(), stream, frames) })
	for p.wasted <= quota {
		var batch parsedFrame
		ended := false
		for !ended && (batch.size == 0 || batch.size < fullBatch && len(frames) > 0) {
			frame, open := <-frames
			if !open {
				return context.Cause(ctx)
			}
			batch.events, batch.size, batch.err, ended = append(batch.events, frame.events...), batch.size+frame.size, frame.err, frame.size == 0
			p.Unreadable += frame.later
		}
		if batch.size > 0 {
			if more, err := take(batch.events, batch.size); !more || err != nil {
				return err
			}
		}
		if ended {
			return batch.err
		}
	}
	return ErrQuota
}

func readFrames(ctx context.Context, group chain.ID, stream *wire.Framer, frames chan<- parsedFrame) {
	defer close(frames)
	for more := true; more; {
		data, err := stream.ReadMessage(nil, wire.MaxFrame)
		frame := parsedFrame{err: err}
		if err == nil {
			frame = parseFrame(group, data)
		}
		select {
		case frames <- frame:
			more = frame.size > 0
		case <-ctx.Done():
			return
		}
	}
}
