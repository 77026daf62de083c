package eventstore

import (
	"cmp"
	"container/heap"
	"errors"
	"slices"

	"idrelay/chain"
)

// A Range is the part of the chain that ends at Tip, from seq From on.
type Range struct {
	_    struct{} `cbor:",toarray"`
	Tip  chain.Ref
	From uint64
}

// A stretch is the part of a range that lies on one branch.
type stretch struct {
	branch   int
	from, to uint64
	ahead    []*span
}

// Ranges calls send with the records of the events in some ranges, a run at a
// time and in causal order. It passes over ranges that are not linked here,
// and events that are damaged.
func (v *View) Ranges(ranges []Range, send func(records []byte) error) error {
	stretches, err := v.stretches(ranges)
	if err != nil {
		return err
	}
	// The log is in causal order, so merging the stretches by cursor is too.
	for _, s := range stretches {
		if s.ahead, err = v.log.spans(spot{s.branch, s.from}, 1); err != nil {
			return err
		}
	}
	queue := byCursor(stretches)
	for heap.Init(&queue); len(queue) > 0; {
		s := queue[0]
		next := s.ahead[0]
		if err := v.sendPart(next, s.from, s.to, send); err != nil {
			return err
		}
		if s.from, s.ahead = next.lastSeq+1, s.ahead[1:]; s.from >= s.to {
			heap.Pop(&queue)
			continue
		}
		if len(s.ahead) == 0 {
			if s.ahead, err = v.log.spans(spot{s.branch, s.from}, 1+256/len(queue)); err != nil {
				return err
			}
		}
		heap.Fix(&queue, 0)
	}
	return nil
}

// stretches splits ranges by branch and joins those that overlap.
func (v *View) stretches(ranges []Range) (joined []*stretch, err error) {
	var all []*stretch
	for _, r := range ranges {
		at, err := v.locate(r.Tip)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for at.branch != noBranch && at.seq >= r.From {
			b := &v.branches[at.branch]
			all = append(all, &stretch{branch: at.branch, from: max(b.Start, r.From), to: at.seq + 1})
			at = spot{b.Parent, b.Start - 1}
		}
	}
	slices.SortFunc(all, func(a, b *stretch) int { return cmp.Or(cmp.Compare(a.branch, b.branch), cmp.Compare(a.from, b.from)) })
	for _, s := range all {
		if n := len(joined) - 1; n >= 0 && joined[n].branch == s.branch && joined[n].to >= s.from {
			joined[n].to = max(joined[n].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined, nil
}

func (v *View) sendPart(s *span, from, to uint64, send func([]byte) error) error {
	r, err := v.log.runOf(s)
	if err != nil {
		return err
	}
	if !r.damaged && !r.Expiring && from <= s.firstSeq() && to > s.lastSeq {
		return send(r.records)
	}
	events, err := v.log.events(r)
	if err != nil {
		return err
	}
	return send(chain.Append(nil, slices.DeleteFunc(events, func(e *chain.Event) bool {
		return e == nil || e.Seq < from || e.Seq >= to
	})...))
}

type byCursor []*stretch

func (q byCursor) Len() int { return len(q) }
func (q byCursor) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[i].ahead[0].cursor, q[j].ahead[0].cursor), cmp.Compare(q[i].from, q[j].from)) < 0
}
func (q byCursor) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *byCursor) Push(s any)   { *q = append(*q, s.(*stretch)) }
func (q *byCursor) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// Everything returns the ranges that cover all linked events, counted or not,
// and how many those are.
func (v *View) Everything() (ranges []Range, events uint64) {
	for i := range v.branches {
		b := &v.branches[i]
		ranges = append(ranges, Range{Tip: b.tip(), From: b.Start})
		events += b.End - b.Start
	}
	return ranges, events
}
