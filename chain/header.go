package chain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const (
	// MaxPayload is the largest payload of an event, in bytes.
	MaxPayload = 64 << 10
	// MaxAfter is how many events of other tenures a header may cite.
	MaxAfter = 16
	// Never is the expiry of a payload that is to last, yet can be absent.
	Never = maxNumber

	edgeAllowance = 2 << 10
	maxKind       = 128
	maxChannel    = 256
	maxBlobs      = 16
	maxExt        = 1 << 10
	maxHeader     = 4 << 10
	// Numbers stay exact in JSON, and sums of them cannot overflow.
	maxNumber = 1<<53 - 1
)

// A Header is the signed part of an event.
type Header struct {
	_       struct{} `cbor:",toarray"`
	Version uint64
	// Group is the ID of the group's genesis event, and zero in that event.
	Group  ID
	Author Key
	// Tenure is the ID of the author's join or genesis, and zero in that event.
	Tenure ID
	// Seq counts a tenure's events from 0, and Prev is the ID of the one before.
	Seq  uint64
	Prev ID
	// After cites heads of other tenures that the author had not cited yet.
	After []Ref
	// Time is the author's claim, in Unix ms. It decides nothing.
	Time    int64
	Kind    string
	Channel []byte
	// Expires is when the payload may be deleted, in Unix ms, or 0 for never.
	Expires     int64
	PayloadHash ID
	PayloadSize uint64
	Blobs       []BlobRef
	// Ext is kept as it is, for later versions.
	Ext []byte
}

// A BlobRef keeps a file alive until Expires (Unix ms), or for ever if that is 0.
type BlobRef struct {
	_       struct{} `cbor:",toarray"`
	Hash    ID
	Size    uint64
	Expires int64
}

// check applies the rules that need nothing but the header.
func (h *Header) check() error {
	if h.PayloadSize > payloadLimit(h.Kind) {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, h.PayloadSize, payloadLimit(h.Kind))
	}
	if err := h.checkContent(); err != nil {
		return err
	}
	return h.checkPosition()
}

func (h *Header) checkContent() error {
	switch {
	case !validKind(h.Kind):
		return fmt.Errorf("a kind is 1 to %d printable ASCII characters without spaces", maxKind)
	case len(h.Channel) > maxChannel:
		return fmt.Errorf("a channel's name is at most %d bytes", maxChannel)
	case len(h.Ext) > maxExt:
		return fmt.Errorf("ext is at most %d bytes", maxExt)
	case len(h.Blobs) > maxBlobs:
		return fmt.Errorf("an event refers to at most %d blobs", maxBlobs)
	case !validTime(h.Time) || !validTime(h.Expires):
		return errors.New("a time is out of range")
	case h.Expires != 0 && !MayExpire(h.Kind):
		return fmt.Errorf("events of kind %s are durable and cannot expire", h.Kind)
	}
	for _, blob := range h.Blobs {
		if blob.Size > maxNumber || !validTime(blob.Expires) {
			return errors.New("a blob's size or expiry is out of range")
		}
	}
	return nil
}

func (h *Header) checkPosition() error {
	opens := h.Seq == 0
	switch {
	case h.Seq > maxNumber:
		return errors.New("seq is out of range")
	case h.Tenure.IsZero() != opens || h.Prev.IsZero() != opens:
		return errors.New("tenure and prev are zero exactly when seq is")
	case h.Group.IsZero() && !opens:
		return errors.New("only a genesis has no group")
	case len(h.After) > MaxAfter || opens && len(h.After) > 0:
		return errors.New("too many events cited")
	}
	for _, ref := range h.After {
		if ref.Tenure == h.Tenure || ref.Seq > maxNumber {
			return errors.New("after must cite events of other tenures")
		}
	}
	return nil
}

func validTime(ms int64) bool { return ms >= 0 && ms <= maxNumber }

// room returns a length that the encoding does not exceed.
func (h *Header) room() int {
	return 224 + len(h.Kind) + len(h.Channel) + len(h.Ext) + 80*len(h.After) + 56*len(h.Blobs)
}

// appendTo gives the bytes that Encode does. Every event that is written or unpacked
// needs them, and reflection would take as long as all the rest of unpacking.
func (h *Header) appendTo(buf []byte) []byte {
	const unsigned, byteString, text, array = 0 << 5, 2 << 5, 3 << 5, 4 << 5
	head := func(major byte, n uint64) {
		switch {
		case n < 24:
			buf = append(buf, major|byte(n))
		case n <= math.MaxUint8:
			buf = append(buf, major|24, byte(n))
		case n <= math.MaxUint16:
			buf = binary.BigEndian.AppendUint16(append(buf, major|25), uint16(n))
		case n <= math.MaxUint32:
			buf = binary.BigEndian.AppendUint32(append(buf, major|26), uint32(n))
		default:
			buf = binary.BigEndian.AppendUint64(append(buf, major|27), n)
		}
	}
	bytes := func(fields ...[]byte) {
		for _, field := range fields {
			head(byteString, uint64(len(field)))
			buf = append(buf, field...)
		}
	}
	head(array, 15)
	head(unsigned, h.Version)
	bytes(h.Group[:], h.Author[:], h.Tenure[:])
	head(unsigned, h.Seq)
	bytes(h.Prev[:])
	head(array, uint64(len(h.After)))
	for i := range h.After {
		head(array, 3)
		bytes(h.After[i].Tenure[:])
		head(unsigned, h.After[i].Seq)
		bytes(h.After[i].ID[:])
	}
	head(unsigned, uint64(h.Time))
	head(text, uint64(len(h.Kind)))
	buf = append(buf, h.Kind...)
	bytes(h.Channel)
	head(unsigned, uint64(h.Expires))
	bytes(h.PayloadHash[:])
	head(unsigned, h.PayloadSize)
	head(array, uint64(len(h.Blobs)))
	for i := range h.Blobs {
		head(array, 3)
		bytes(h.Blobs[i].Hash[:])
		head(unsigned, h.Blobs[i].Size)
		head(unsigned, uint64(h.Blobs[i].Expires))
	}
	bytes(h.Ext)
	return buf
}
