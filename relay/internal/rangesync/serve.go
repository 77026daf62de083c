// Package rangesync brings one node the events that another has.
//
// The puller asks for the other's tips, works out which ranges it lacks, and
// has them streamed in causal order. It need tell the other nothing but which
// of the other's own events it wants, so it can pull from a stranger. To a member
// it sends a sketch of its own tips, and gets only those that differ. Each
// request has a stream of its own, and the server keeps nothing between them.
package rangesync

import (
	"errors"
	"fmt"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/sketch"
	"idrelay/relay/internal/wire"
)

const (
	maxRanges    = 8192
	maxLandmarks = 256
	frameTarget  = 96 << 10
)

// A request with neither landmarks nor ranges asks for the tips.
type request struct {
	Landmarks []chain.Ref        `cbor:"1,keyasint,omitempty"`
	Ranges    []eventstore.Range `cbor:"2,keyasint,omitempty"`
	// Features are the puller's. They go with the ranges, since it may have neither a link nor a note yet.
	Features feature.Set `cbor:"3,keyasint,omitempty"`
	// Sketch is of the puller's tips, which the answer leaves out.
	Sketch sketch.Sketch `cbor:"4,keyasint,omitempty"`
}

// A reply answers a request for tips or landmarks. Ranges are answered by
// frames of events, plain or packed, then an empty frame.
type reply struct {
	Tips      []chain.Ref   `cbor:"1,keyasint,omitempty"`
	Landmarks [][]chain.Ref `cbor:"2,keyasint,omitempty"`
	// Narrow says that the tips differ by more than the sketch can show.
	Narrow bool `cbor:"3,keyasint,omitempty"`
}

// Serve answers one request.
func Serve(stream *wire.Framer, log *eventstore.Log) error {
	return ServeTips(stream, log, (*eventstore.View).Tips)
}

// ServeTips is Serve with other tips. A puller can ask only for what it can name, so it gets no more than leads up to these.
func ServeTips(stream *wire.Framer, log *eventstore.Log, tipsOf func(*eventstore.View) []chain.Ref) error {
	var req request
	if err := stream.Receive(&req, wire.MaxFrame); err != nil {
		return err
	}
	view := log.View()
	switch {
	case len(req.Ranges) > maxRanges || len(req.Landmarks) > maxLandmarks:
		return fmt.Errorf("%w: sync request too long", chain.ErrMalformed)
	case len(req.Ranges) > 0:
		return serveRanges(stream, view, req)
	case len(req.Landmarks) > 0:
		return serveLandmarks(stream, view, req.Landmarks)
	case len(req.Sketch) > 0:
		tips, ok, err := req.Sketch.Absent(tipsOf(view))
		if err != nil {
			return err
		}
		return stream.Send(reply{Tips: tips, Narrow: !ok})
	}
	return stream.Send(reply{Tips: tipsOf(view)})
}

func serveLandmarks(stream *wire.Framer, view *eventstore.View, tips []chain.Ref) error {
	var rep reply
	for _, tip := range tips {
		refs, err := view.Landmarks(tip)
		if err != nil && !errors.Is(err, eventstore.ErrNotFound) {
			return err
		}
		rep.Landmarks = append(rep.Landmarks, refs)
	}
	return stream.Send(rep)
}

func serveRanges(stream *wire.Framer, view *eventstore.View, req request) error {
	serve := servePlain
	if req.Features.Has(feature.Packing) {
		serve = servePacked
	}
	if err := serve(stream, view, req.Ranges); err != nil {
		return err
	}
	return stream.WriteMessage(nil)
}

func servePlain(stream *wire.Framer, view *eventstore.View, ranges []eventstore.Range) error {
	var frame []byte
	err := view.Ranges(ranges, func(records []byte) (err error) {
		if frame = append(frame, records...); len(frame) >= frameTarget {
			err, frame = stream.WriteMessage(frame), frame[:0]
		}
		return err
	})
	if err == nil && len(frame) > 0 {
		err = stream.WriteMessage(frame)
	}
	return err
}
