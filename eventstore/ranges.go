package eventstore

import (
	"cmp"
	"errors"
	"slices"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// A Range is the part of the chain that ends at Tip, from seq From on.
type Range struct {
	_    struct{} `cbor:",toarray"`
	Tip  chain.Ref
	From uint64
}

// Ranges calls send with the records of the events in some ranges, a run at a
// time and in causal order. It passes over ranges that are not linked here,
// and events that are damaged.
func (v *View) Ranges(ranges []Range, send func(records []byte) error) error {
	how := v.log.passing()
	return v.eachRunIn(ranges, func(w *walk) error {
		events, err := v.log.eventsIn(w, how)
		if err != nil || len(events) == 0 {
			return err
		}
		return send(chain.Append(nil, events...))
	})
}

// PackedRanges is Ranges in the packed form, in which most runs go as they are stored. send must not change the bytes.
func (v *View) PackedRanges(ranges []Range, send func(packed []byte, events int) error) error {
	how := v.log.passing()
	return v.eachRunIn(ranges, func(w *walk) (err error) {
		var packed []byte
		var sound bool
		it := w.ahead[0]
		if it.Expires == 0 && it.Size > 0 && w.from <= it.First && it.lastSeq() < w.to {
			err = v.log.consult(func(c *catalog) (err error) {
				packed, _, sound, err = c.content(it, how)
				return err
			})
		}
		if err == nil && sound {
			return send(packed, int(it.Count))
		}
		events, err := v.log.eventsIn(w, how)
		if err != nil || len(events) == 0 {
			return err
		}
		return send(chain.Pack(nil, events...), len(events))
	})
}

// eventsIn returns the sound events of a walk's next run that are within its stretch.
func (l *Log) eventsIn(w *walk, how reading) (events []*chain.Event, err error) {
	err = l.consult(func(c *catalog) error {
		r, err := c.load(w.ahead[0], how)
		if err == nil {
			events, err = c.eventsOf(r, how)
		}
		return err
	})
	return slices.DeleteFunc(slices.Clone(events), func(e *chain.Event) bool { return e == nil || e.Seq < w.from || e.Seq >= w.to }), err
}

// eachRunIn merges the ranges by cursor. The log is in causal order, so that is too.
func (v *View) eachRunIn(ranges []Range, visit func(*walk) error) error {
	walks, err := v.walks(ranges)
	if err != nil {
		return err
	}
	return merge(walks,
		func(a, b *walk) bool {
			return cmp.Or(cmp.Compare(a.ahead[0].Cursor, b.ahead[0].Cursor), cmp.Compare(a.from, b.from)) < 0
		},
		func(w *walk) (bool, error) { return w.fill(v.log) },
		func(w *walk) (bool, error) {
			defer w.pass()
			return true, visit(w)
		})
}

// walks splits ranges by branch and joins those that overlap.
func (v *View) walks(ranges []Range) (joined []*walk, err error) {
	var all []*walk
	for _, r := range ranges {
		at, err := v.locate(r.Tip)
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for at.Branch != link.NoBranch && at.Seq >= r.From {
			b := v.tree.Branch(at.Branch)
			all = append(all, &walk{branch: at.Branch, from: max(b.Start, r.From), to: at.Seq + 1})
			at = link.Spot{Branch: b.Parent, Seq: b.Start - 1}
		}
	}
	slices.SortFunc(all, func(a, b *walk) int { return cmp.Or(cmp.Compare(a.branch, b.branch), cmp.Compare(a.from, b.from)) })
	for _, w := range all {
		if n := len(joined) - 1; n >= 0 && joined[n].branch == w.branch && joined[n].to >= w.from {
			joined[n].to = max(joined[n].to, w.to)
		} else {
			joined = append(joined, w)
		}
	}
	return joined, nil
}

// Everything returns the ranges that cover all linked events, counted or not,
// and how many those are.
func (v *View) Everything() (ranges []Range, events uint64) {
	for _, b := range v.tree.Branches() {
		ranges = append(ranges, Range{Tip: b.Ref(), From: b.Start})
		events += b.End - b.Start
	}
	return ranges, events
}
