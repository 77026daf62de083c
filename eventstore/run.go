package eventstore

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A run stops growing at either limit, so reading one event stays cheap.
const (
	runBytes  = 64 << 10
	runEvents = 256
)

// Via says how an event reached this node.
type Via uint8

// The ways in.
const (
	Local Via = iota
	Gossip
	Sync
)

// A run is one record of the local log: consecutive events of one branch that
// came the same way, or else a list of shifts, or an unfolding. It is stored as
//
//	event records | CBOR of the fields | length of that (4 bytes) | checksum
//
// with the events first, so that they can be salvaged whatever else is damaged.
type run struct {
	Branch int    `cbor:"1,keyasint,omitempty"`
	First  uint64 `cbor:"2,keyasint,omitempty"`
	// Count is the number of cursors that the run takes.
	Count uint64 `cbor:"3,keyasint,omitempty"`
	// Shown is how many of the leading events counted when they were linked.
	Shown    uint64  `cbor:"4,keyasint,omitempty"`
	Via      Via     `cbor:"5,keyasint,omitempty"`
	Trail    []byte  `cbor:"6,keyasint,omitempty"`
	Expiring bool    `cbor:"7,keyasint,omitempty"`
	Shifts   []shift `cbor:"8,keyasint,omitempty"`
	Restored bool    `cbor:"9,keyasint,omitempty"`
	// Unfolds is the cursor of the event whose parts the run gives cursors to.
	Unfolds uint64 `cbor:"10,keyasint,omitempty"`

	last    uint64 // cursor
	records []byte
	damaged bool
}

// A shift is a stretch of a branch that stopped counting, or started to. It
// covers either the acts there or the ordinary events, and takes a cursor for each seq.
type shift struct {
	_        struct{} `cbor:",toarray"`
	Branch   int
	From, To uint64
	Acts     bool
}

func (r *run) firstCursor() uint64 { return r.last + 1 - r.Count }

func (r *run) encode() []byte {
	fields := chain.Encode(r)
	return seal(binary.BigEndian.AppendUint32(append(r.records, fields...), uint32(len(fields))))
}

// decodeRun keeps value. A damaged run has only its bytes, for salvage.
func decodeRun(last uint64, value []byte) *run {
	r := &run{last: last}
	if whole, err := unseal(value); err == nil && len(whole) >= 4 {
		end := len(whole) - 4
		start := end - int(binary.BigEndian.Uint32(whole[end:]))
		if start >= 0 && cbor.Unmarshal(whole[start:end], r) == nil {
			r.records = whole[:start:start]
			return r
		}
	}
	return &run{last: last, records: value, damaged: true}
}

func (l *Log) runOf(s *span) (*run, error) {
	value, err := l.store.db.get(l.key(tableLog, s.cursor))
	return decodeRun(s.cursor, value), err
}

// events decodes a run, with the payloads that have not expired. A damaged
// event is nil.
func (l *Log) events(r *run) (events []*chain.Event, err error) {
	if r.damaged {
		events, err = l.salvage(r)
	} else {
		events, err = chain.Load(r.records)
	}
	if err == nil && r.Expiring {
		err = l.attachPayloads(r.last, events)
	}
	return events, err
}

// salvage rebuilds a run that failed its checksum from the index, and keeps
// each event that still proves itself.
func (l *Log) salvage(r *run) ([]*chain.Event, error) {
	l.sawDamage.Store(true)
	s, err := l.findSpan(func(s *span) bool { return s.cursor == r.last })
	if errors.Is(err, ErrNotFound) {
		return nil, nil // it held no events
	}
	if err != nil {
		return nil, err
	}
	r.Branch, r.First, r.Count, r.Shown, r.Via = s.branch, s.firstSeq(), s.count(), s.count(), Sync
	events := make([]*chain.Event, s.count())
	// A broken length hides where the next record begins, so try every offset.
	for rest := r.records; len(rest) > 0 && slices.Contains(events, nil); {
		e, after := soundEvent(rest)
		if e == nil || !s.holds(spot{s.branch, e.Seq}) || s.id(e.Seq) != e.ID {
			rest = rest[1:]
			continue
		}
		events[e.Seq-r.First], rest = e, after
		r.Expiring = e.Expires != 0
	}
	return events, nil
}

func soundEvent(data []byte) (e *chain.Event, rest []byte) {
	record, rest, err := chain.Cut(data)
	if err != nil {
		return nil, nil
	}
	events, err := chain.Parse(record)
	if err != nil || chain.Verify(events...) != nil {
		return nil, nil
	}
	return events[0], rest
}

// An actRecord is a second copy of an act, so that opening need not search the
// log, and membership survives damage to either copy.
type actRecord struct {
	_           struct{} `cbor:",toarray"`
	Record      []byte
	Branch      int
	CutBranches []int
	Applied     bool
}

// detach copies an event out of the buffer that it came in, before it is kept.
func detach(e *chain.Event) (*chain.Event, *group.Act, error) {
	events, err := chain.Load(chain.Append(make([]byte, 0, e.Size()), e))
	if err != nil {
		return nil, nil, err
	}
	act, err := group.Parse(events[0])
	return events[0], act, err
}
