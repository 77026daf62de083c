// Package archive is the file that events are exported to.
//
//	"idrelay export 1 " kind "\n" | frames | 4 zero bytes | checksum
//
// A frame is a 4-byte length and whole event records. The checksum is the
// SHA-256 of all before it; it catches damage and truncation, while the events'
// own signatures catch tampering. In an encrypted attestation's archive, each record follows the key that opens it.
package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A Kind says what an archive holds.
type Kind string

// The kinds of archive.
const (
	Group       Kind = "group"
	Attestation Kind = "attestation"
	// The first release refuses these two, which come from encrypted groups.
	EncryptedGroup       Kind = "encrypted-group"
	EncryptedAttestation Kind = "encrypted-attestation"
)

// IsHistory reports whether an archive of the kind holds a group's events.
func (k Kind) IsHistory() bool { return k == Group || k == EncryptedGroup }

// HistoryKind returns the kind that holds the events of a group with these rules.
func HistoryKind(rules group.Rules) Kind {
	if rules == group.Encrypted {
		return EncryptedGroup
	}
	return Group
}

const (
	version     = 1
	firstLine   = "idrelay export %d %s\n"
	maxFrame    = 1 << 20
	frameTarget = 256 << 10

	domainChecksum chain.Domain = "export"
)

var errDamaged = errors.New("the file is damaged or incomplete")

func newChecksum() hash.Hash {
	sum := sha256.New()
	sum.Write(domainChecksum.Prefix(nil))
	return sum
}

// Write makes an archive of the records that produce passes to add.
func Write(w io.Writer, kind Kind, produce func(add func(records []byte) error) error) error {
	sum := newChecksum()
	out := io.MultiWriter(w, sum)
	frame := make([]byte, 4, frameTarget)
	flush := func() error {
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		_, err := out.Write(frame)
		frame = frame[:4]
		return err
	}
	_, err := fmt.Fprintf(out, firstLine, version, kind)
	if err == nil {
		err = produce(func(records []byte) error {
			if frame = append(frame, records...); len(frame) < frameTarget {
				return nil
			}
			return flush()
		})
	}
	if err == nil && len(frame) > 4 {
		err = flush()
	}
	if err == nil {
		err = flush()
	}
	if err == nil {
		_, err = w.Write(sum.Sum(nil))
	}
	return err
}

// A Reader reads an archive a frame at a time.
type Reader struct {
	Kind Kind

	in  *bufio.Reader
	sum hash.Hash
}

// NewReader reads an archive's first line.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReader(in), sum: newChecksum()}
	line, err := r.in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	r.sum.Write(line)
	var found int
	if _, err := fmt.Sscanf(string(line), firstLine, &found, &r.Kind); err != nil {
		return nil, errors.New("the file is not an idrelay export")
	}
	if found != version || !r.Kind.IsHistory() && r.Kind != Attestation && r.Kind != EncryptedAttestation {
		return nil, errors.New("the file is damaged, or from a newer idrelay than this one")
	}
	return r, nil
}

// Each passes every frame's events to take, parsed but not verified. It returns
// nil only if the file is whole.
func (r *Reader) Each(take func([]*chain.Event) error) error {
	return r.eachFrame(func(frame []byte) error {
		events, err := chain.Parse(frame)
		if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		return take(events)
	})
}

func (r *Reader) eachFrame(take func([]byte) error) error {
	for {
		length, err := r.read(4)
		if err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(length)
		if size == 0 {
			return r.finish()
		}
		if size > maxFrame {
			return errDamaged
		}
		frame, err := r.read(int(size))
		if err == nil {
			err = take(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Reader) read(n int) ([]byte, error) {
	data := make([]byte, n)
	if _, err := io.ReadFull(r.in, data); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errDamaged
	} else if err != nil {
		return nil, err
	}
	r.sum.Write(data)
	return data, nil
}

func (r *Reader) finish() error {
	rest, err := io.ReadAll(io.LimitReader(r.in, sha256.Size+1))
	if err == nil && !bytes.Equal(rest, r.sum.Sum(nil)) {
		return errDamaged
	}
	return err
}
