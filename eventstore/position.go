package eventstore

import (
	"bytes"
	"encoding/binary"
	"errors"

	"idrelay/chain"
)

// A span is the index entry of one run: where it is in its branch and in the
// log, and its events' IDs. Dependencies name a position as well as an ID, so
// no index by ID is needed.
type span struct {
	branch  int
	lastSeq uint64
	cursor  uint64 // of the last event
	ids     []byte
}

const idSize = len(chain.ID{})

func (s *span) count() uint64    { return uint64(len(s.ids) / idSize) }
func (s *span) firstSeq() uint64 { return s.lastSeq + 1 - s.count() }

func (s *span) holds(at spot) bool {
	return at.branch == s.branch && at.seq >= s.firstSeq() && at.seq <= s.lastSeq
}

func (s *span) id(seq uint64) chain.ID { return chain.ID(s.ids[int(seq-s.firstSeq())*idSize:]) }

func (s *span) encode() []byte { return seal(append(number(s.cursor), s.ids...)) }

// decodeSpan takes a key of branch and last seq. The span points into value.
func decodeSpan(key, value []byte) (*span, error) {
	value, err := unseal(value)
	if err != nil {
		return nil, err
	}
	return &span{
		branch: int(binary.BigEndian.Uint64(key)), lastSeq: binary.BigEndian.Uint64(key[8:]),
		cursor: binary.BigEndian.Uint64(value), ids: value[8:],
	}, nil
}

// spans returns up to limit spans of one branch, beginning with the one that holds from.
func (l *Log) spans(from spot, limit int) (spans []*span, err error) {
	var lastSeq uint64
	err = l.store.db.scan(l.key(tablePositions, uint64(from.branch)), number(from.seq), func(key, value []byte) (bool, error) {
		lastSeq = cursorOf(key)
		s, err := decodeSpan(append(number(uint64(from.branch)), key...), bytes.Clone(value))
		if err != nil {
			return false, err
		}
		spans = append(spans, s)
		return len(spans) < limit, nil
	})
	if errors.Is(err, ErrDamaged) {
		var rebuilt *span
		rebuilt, err = l.rebuildSpan(from.branch, lastSeq)
		spans = append(spans, rebuilt)
	}
	if err == nil && (len(spans) == 0 || !spans[0].holds(from)) {
		err = ErrDamaged
	}
	return spans, err
}

// findSpan searches the whole index.
func (l *Log) findSpan(match func(*span) bool) (found *span, err error) {
	err = l.store.db.scan(l.key(tablePositions), nil, func(key, value []byte) (bool, error) {
		if s, err := decodeSpan(key, value); err == nil && match(s) {
			s.ids = bytes.Clone(s.ids)
			found = s
		}
		return found == nil, nil
	})
	if err == nil && found == nil {
		err = ErrNotFound
	}
	return found, err
}

func (v *View) spanAt(at spot) (*span, error) {
	if s := v.lastSpan.Load(); s != nil && s.holds(at) {
		return s, nil
	}
	spans, err := v.log.spans(at, 1)
	if err != nil {
		return nil, err
	}
	v.lastSpan.Store(spans[0])
	return spans[0], nil
}

func (v *View) refAt(at spot) (chain.Ref, error) {
	b := &v.branches[at.branch]
	if at.seq == b.End-1 {
		return b.tip(), nil
	}
	s, err := v.spanAt(at)
	if err != nil {
		return chain.Ref{}, err
	}
	return chain.Ref{Tenure: b.Tenure, Seq: at.seq, ID: s.id(at.seq)}, nil
}

// locate returns where a linked event is, or ErrNotFound.
func (v *View) locate(ref chain.Ref) (spot, error) {
	for _, n := range v.byTenure[ref.Tenure] {
		if b := &v.branches[n]; ref.Seq >= b.Start && ref.Seq < b.End {
			if there, err := v.refAt(spot{n, ref.Seq}); err != nil || there == ref {
				return spot{n, ref.Seq}, err
			}
		}
	}
	return spot{}, ErrNotFound
}

// Has reports whether an event is linked.
func (v *View) Has(ref chain.Ref) bool {
	_, err := v.locate(ref)
	return err == nil
}

// Precedes reports whether a is b or one of its chain ancestors, and both are linked.
func (v *View) Precedes(a, b chain.Ref) bool {
	first, errA := v.locate(a)
	second, errB := v.locate(b)
	return errA == nil && errB == nil && v.precedes(first, second)
}

// Landmarks returns chain ancestors of tip at doubling distances, nearest
// first. The first that another node has is close to where their chains part.
func (v *View) Landmarks(tip chain.Ref) (refs []chain.Ref, err error) {
	at, err := v.locate(tip)
	for back := uint64(1); err == nil && back <= tip.Seq; back *= 2 {
		var ref chain.Ref
		ref, err = v.refAt(v.ancestor(at, tip.Seq-back))
		refs = append(refs, ref)
	}
	return refs, err
}

// Fork returns two events of one position in a tenure that has several branches.
func (v *View) Fork(tenure chain.ID) (a, b *chain.Event, err error) {
	n := v.byTenure[tenure][1]
	child := &v.branches[n]
	first, err := v.entryAt(spot{child.Parent, child.Start})
	if err != nil {
		return nil, nil, err
	}
	second, err := v.entryAt(spot{n, child.Start})
	return first.Event, second.Event, err
}
