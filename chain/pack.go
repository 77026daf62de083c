package chain

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// maxPacked is how many events Unpack reads at once. Packed, an event can take a tenth of what it does in memory.
const maxPacked = 4096

// What an event in a packed run spells out.
const (
	withAfter = 1 << iota
	withKind
	withChannel
	withExpires
	withBlobs
	withExt
	withoutBody
	withoutGroup
)

// Pack appends events of one group to buf in the packed form, which leaves out all that follows
// from the group and from the event before: the author, tenure, seq, prev and payload hash.
func Pack(buf []byte, events ...*Event) []byte {
	for len(events) > 0 {
		first, n := events[0], 1
		for n < len(events) && events[n].follows(events[n-1]) {
			n++
		}
		buf = binary.AppendUvarint(append(binary.AppendUvarint(buf, uint64(n)), first.Author[:]...), first.Seq)
		if first.Seq > 0 {
			buf = append(append(buf, first.Tenure[:]...), first.Prev[:]...)
		}
		before := new(Header)
		for _, e := range events[:n] {
			buf, before = e.pack(buf, before), &e.Header
		}
		events = events[n:]
	}
	return buf
}

func (e *Event) follows(before *Event) bool {
	return e.Seq > 0 && e.PrevRef() == before.Ref() && e.Author == before.Author
}

func appendSized[T string | []byte](buf []byte, field T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(field))), field...)
}

func (e *Event) pack(buf []byte, before *Header) []byte {
	flags := len(buf)
	buf = binary.AppendVarint(append(buf, 0), e.Time-before.Time)
	with := func(flag byte, set bool) bool {
		if set {
			buf[flags] |= flag
		}
		return set
	}
	if with(withAfter, len(e.After) > 0) {
		buf = binary.AppendUvarint(buf, uint64(len(e.After)))
		for _, ref := range e.After {
			buf = append(binary.AppendUvarint(append(buf, ref.Tenure[:]...), ref.Seq), ref.ID[:]...)
		}
	}
	if with(withKind, e.Kind != before.Kind) {
		buf = appendSized(buf, e.Kind)
	}
	if with(withChannel, !bytes.Equal(e.Channel, before.Channel)) {
		buf = appendSized(buf, e.Channel)
	}
	if with(withExpires, e.Expires != before.Expires) {
		buf = binary.AppendVarint(buf, e.Expires-before.Expires)
	}
	if with(withBlobs, len(e.Blobs) > 0) {
		buf = binary.AppendUvarint(buf, uint64(len(e.Blobs)))
		for _, blob := range e.Blobs {
			buf = binary.AppendUvarint(binary.AppendUvarint(append(buf, blob.Hash[:]...), blob.Size), uint64(blob.Expires))
		}
	}
	if with(withExt, len(e.Ext) > 0) {
		buf = appendSized(buf, e.Ext)
	}
	with(withoutGroup, e.Group.IsZero())
	buf = append(binary.AppendUvarint(buf, e.PayloadSize), e.Signature[:]...)
	if with(withoutBody, e.Body == nil) {
		return append(buf, e.PayloadHash[:]...)
	}
	return append(buf, e.Body...)
}

// Unpack is Parse for the packed form. With an error it also returns the events before the fault.
func Unpack(group ID, data []byte) (events []*Event, err error) {
	in := unpacker{rest: data}
	for len(in.rest) > 0 {
		count := in.number(uint64(maxPacked - len(events)))
		position := Header{Version: Version, Author: Key(in.id()), Seq: in.number(maxNumber)}
		if position.Seq > 0 {
			position.Tenure, position.Prev = in.id(), in.id()
		}
		if count == 0 || count > uint64(len(in.rest)/len(Signature{})) {
			return events, errPacked
		}
		run, headers := make([]Event, count), []byte(nil)
		for i := range run {
			e := &run[i]
			if e.Header = position; !in.event(e, group) {
				return events, errPacked
			}
			if err := e.check(); err != nil {
				return events, fmt.Errorf("%w: %w", ErrMalformed, err)
			}
			if headers = headers[len(headers):]; cap(headers) < e.room() {
				headers = make([]byte, 0, min(len(run)-i, 32)*e.room())
			}
			headers = e.appendTo(headers)
			e.encoded, e.ID = headers[:len(headers):len(headers)], domainEventID.Hash(headers)
			position = e.Header
			position.Tenure, position.Seq, position.Prev = e.Ref().Tenure, e.Seq+1, e.ID
			position.After, position.Blobs, position.Ext = nil, nil, nil
			events = append(events, e)
		}
	}
	return events, nil
}

var errPacked = fmt.Errorf("%w: packed events", ErrMalformed)

// An unpacker gives zeros once it has failed.
type unpacker struct {
	rest   []byte
	failed bool
}

func (in *unpacker) fail() { in.rest, in.failed = nil, true }

func (in *unpacker) take(n uint64) (field []byte) {
	if n > uint64(len(in.rest)) {
		in.fail()
		return nil
	}
	field, in.rest = in.rest[:n:n], in.rest[n:]
	return field
}

func (in *unpacker) id() (id ID) {
	copy(id[:], in.take(uint64(len(id))))
	return id
}

func (in *unpacker) number(most uint64) uint64 {
	n, size := binary.Uvarint(in.rest)
	if size <= 0 || n > most {
		in.fail()
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

func (in *unpacker) change() int64 {
	n := in.number(2 * maxNumber)
	return int64(n>>1) ^ -int64(n&1)
}

// event fills in an event whose header holds what it inherits.
func (in *unpacker) event(e *Event, group ID) (ok bool) {
	var flags byte
	if first := in.take(1); first != nil {
		flags = first[0]
	}
	e.Time += in.change()
	if flags&withAfter != 0 {
		for range in.number(MaxAfter) {
			e.After = append(e.After, Ref{Tenure: in.id(), Seq: in.number(maxNumber), ID: in.id()})
		}
	}
	if flags&withKind != 0 {
		e.Kind = string(in.take(in.number(maxKind)))
	}
	if flags&withChannel != 0 {
		e.Channel = in.take(in.number(maxChannel))
	}
	if flags&withExpires != 0 {
		e.Expires += in.change()
	}
	if flags&withBlobs != 0 {
		for range in.number(maxBlobs) {
			e.Blobs = append(e.Blobs, BlobRef{Hash: in.id(), Size: in.number(maxNumber), Expires: int64(in.number(maxNumber))})
		}
	}
	if flags&withExt != 0 {
		e.Ext = in.take(in.number(maxExt))
	}
	if e.Group = group; flags&withoutGroup != 0 {
		e.Group = ID{}
	}
	e.PayloadSize = in.number(maxNumber)
	copy(e.Signature[:], in.take(uint64(len(e.Signature))))
	if flags&withoutBody != 0 {
		e.PayloadHash = in.id()
		return !in.failed && e.Expires != 0
	}
	e.Body = in.take(e.BodySize())
	e.PayloadHash = e.hashBody(e.Body)
	return !in.failed
}
