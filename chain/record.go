package chain

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A record is an event as it is stored and sent:
//
//	header length (2 bytes) | header | signature | body length + 1, or 0 if absent (4 bytes) | body
const recordOverhead = 2 + len(Signature{}) + 4

// maxRecord is the size of the largest record.
const maxRecord = recordOverhead + maxHeader + saltSize + MaxPayload + edgeAllowance

// Size returns the length of the event's record.
func (e *Event) Size() int { return recordOverhead + len(e.encoded) + len(e.Body) }

// Append appends the events' records to buf.
func Append(buf []byte, events ...*Event) []byte {
	for _, e := range events {
		buf = binary.BigEndian.AppendUint16(buf, uint16(len(e.encoded)))
		buf = append(append(buf, e.encoded...), e.Signature[:]...)
		if e.Body == nil {
			buf = binary.BigEndian.AppendUint32(buf, 0)
		} else {
			buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(e.Body))+1), e.Body...)
		}
	}
	return buf
}

// Parse reads a sequence of records and checks everything about them but their
// signatures, which are for Verify. The events point into data.
func Parse(data []byte) ([]*Event, error) { return readAll(data, (*Event).parse) }

// Sift is Parse for records among which some may be of a later version. It passes over those, and counts them.
func Sift(data []byte) (events []*Event, later int, err error) {
	events, err = readAll(data, func(e *Event) error {
		if !laterVersion(e.encoded) {
			return e.parse()
		}
		later++
		return nil
	})
	if later > 0 {
		events = slices.DeleteFunc(events, func(e *Event) bool { return e.Version != Version })
	}
	return events, later, err
}

// Load is Parse without the checks, for records that have already passed them.
func Load(data []byte) ([]*Event, error) {
	return readAll(data, func(e *Event) error { return decoder.Unmarshal(e.encoded, &e.Header) })
}

// Cut splits data after its first record, without decoding it.
func Cut(data []byte) (record, rest []byte, err error) {
	var e Event
	if rest, err = e.frame(data); err != nil {
		return nil, nil, err
	}
	return data[:len(data)-len(rest)], rest, nil
}

func readAll(data []byte, decode func(*Event) error) (events []*Event, err error) {
	for len(data) > 0 {
		e := new(Event)
		if data, err = e.frame(data); err != nil {
			return nil, err
		}
		if err := decode(e); err != nil {
			return nil, err
		}
		e.ID = domainEventID.Hash(e.encoded)
		events = append(events, e)
	}
	return events, nil
}

var errTruncated = fmt.Errorf("%w: truncated event", ErrMalformed)

// frame fills in the three parts of the first record in data.
func (e *Event) frame(data []byte) (rest []byte, err error) {
	if len(data) < recordOverhead {
		return nil, errTruncated
	}
	size := int(binary.BigEndian.Uint16(data))
	if len(data) < recordOverhead+size {
		return nil, errTruncated
	}
	e.encoded, data = data[2:2+size:2+size], data[2+size:]
	data = data[copy(e.Signature[:], data):]
	length, data := binary.BigEndian.Uint32(data), data[4:]
	if length == 0 {
		return data, nil
	}
	if length--; uint64(length) > uint64(len(data)) {
		return nil, errTruncated
	}
	e.Body = data[:length:length]
	return data[length:], nil
}

func (e *Event) parse() error {
	if err := e.parseHeader(); err != nil {
		return err
	}
	if !e.fits(e.Body) {
		return fmt.Errorf("%w: the payload does not match its header", ErrMalformed)
	}
	return nil
}

func (e *Event) parseHeader() error {
	if len(e.encoded) > maxHeader {
		return fmt.Errorf("%w: header over %d bytes", ErrMalformed, maxHeader)
	}
	if laterVersion(e.encoded) {
		return errVersion
	}
	if err := Decode(e.encoded, &e.Header); err != nil {
		return err
	}
	if e.Version != Version {
		return fmt.Errorf("%w: version %d", ErrMalformed, e.Version)
	}
	if err := e.check(); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

// laterVersion relies on all that versions have in common: a header is a
// short CBOR array that begins with a small integer.
func laterVersion(header []byte) bool {
	return len(header) > 1 && header[0] > 0x80 && header[0] < 0x98 && header[1] > Version && header[1] < 0x18
}
