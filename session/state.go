package session

import (
	"encoding/binary"
	"fmt"
	"slices"

	"idrelay/chain"
)

// An audited session's last state outlives it. Its last checkpoint then seals no frames, and has a state
// blob in the place of a large frame's audit blob. So members keep one state of a session, however many it had.

const stateHead = len(Salt{}) + 8

// A StateBlob is the session's salt, the segment that the state came after, and the state.
type StateBlob []byte

func (w *Writer) stateBlob() StateBlob {
	return slices.Concat(w.salt[:], binary.BigEndian.AppendUint64(nil, w.stateAt.Segment-1), w.state)
}

func (w *Writer) keepsState() bool { return w.header.Audited && w.stateAt.Segment > 0 }

// Carry makes a last checkpoint, which must seal no frames, refer to a state.
func (s *Sealed) Carry(state StateBlob) { s.Audit, s.large = state, true }

// HoldsState reports whether a checkpoint's blob is a state blob.
func HoldsState(e *chain.Event, c *Checkpoint) bool {
	_, second := LargeAudit(e)
	return second && c.Ending != Continues && c.Count == 0
}

// ParseState returns the state blob of a last checkpoint. Only [StateBlob.Open] vouches for the state in it.
func ParseState(blob []byte, last *Checkpoint) (StateBlob, error) {
	if len(blob) < stateHead || len(blob) > stateHead+MaxState {
		return nil, fmt.Errorf("%w: state blob", chain.ErrMalformed)
	}
	if last.Ending == Closed {
		if _, _, err := OpenAudit(blob[:len(Salt{})], last); err != nil {
			return nil, err
		}
	}
	return blob, nil
}

// Segment returns that of the checkpoint which signed the state.
func (b StateBlob) Segment() uint64 { return binary.BigEndian.Uint64(b[len(Salt{}):]) }

// Open returns the state, if it is the one that a checkpoint signed.
func (b StateBlob) Open(c *Checkpoint) ([]byte, error) {
	if c.Segment != b.Segment() || c.State != domainState.Hash(b[:len(Salt{})], b[stateHead:]) {
		return nil, fmt.Errorf("%w: the state does not match its checkpoint", chain.ErrMalformed)
	}
	return b[stateHead:], nil
}
