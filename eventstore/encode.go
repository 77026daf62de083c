package eventstore

import (
	"idrelay/chain"
	"idrelay/chain/group"
)

// A draftRun is a run that its batch can still add to.
type draftRun struct {
	branch int
	source *Source
	events []*chain.Event
	marks  [][]Mark // of each event
	size   int
	act    *group.Act // an act is always a run of its own
	cut    []int
	parts  uint64 // that its last event is unfolded into
}

func (b *batch) appendToRun(w *waiter, on int, cut []int) {
	e := w.event
	var r *draftRun
	if len(b.runs) > 0 {
		r = b.runs[len(b.runs)-1]
	}
	if r == nil || r.branch != on || r.source != w.source || r.act != nil || w.act != nil || r.parts > 0 ||
		r.size >= runBytes || len(r.events) >= runEvents || (r.events[0].Expires == 0) != (e.Expires == 0) {
		r = &draftRun{branch: on, source: w.source, act: w.act, cut: cut}
		b.runs = append(b.runs, r)
		b.size += runCost + len(w.source.Trail)
	}
	r.events = append(r.events, e)
	r.size += e.Size()
	b.size += e.Size() + idSize
	if w.act != nil {
		b.size += e.Size()
	}
	if e.Expires != 0 {
		b.size += eventCost
	}
	marks := b.log.store.options.Marks(e)
	for _, mark := range marks {
		b.size += len(mark.Key) + markCost
	}
	r.marks = append(r.marks, marks)
}

// encode gives out the cursors and returns what to write. What counts again
// goes before the new events, which may follow from it; what no longer counts
// goes after the event that caused that.
func (b *batch) encode() (changes []change, err error) {
	restored, retracted := b.shifts()
	changes = b.encodeShifts(changes, restored, true)
	var expiring []expiringRun
	for _, r := range b.runs {
		changes = b.encodeRun(changes, r)
		if r.events[0].Expires != 0 {
			expiring = append(expiring, expiringRun{b.cursor, r.events})
		}
		changes = b.encodeUnfolding(changes, unfolding{b.cursor, r.parts})
	}
	for _, p := range b.settled {
		changes = append(b.encodeUnfolding(changes, *p.settles), change{key: b.log.todoKey(p.settles.cursor)})
	}
	changes = b.encodeShifts(changes, retracted, false)
	for n := range b.dirty {
		changes = append(changes, change{b.log.key(tableBranches, uint64(n)), seal(chain.Encode(&b.branches[n]))})
	}
	return b.encodePayloads(changes, expiring)
}

func (b *batch) encodeRun(changes []change, d *draftRun) []change {
	l, first := b.log, d.events[0]
	r := run{
		Branch: d.branch, First: first.Seq, Count: uint64(len(d.events)),
		Via: d.source.Via, Trail: d.source.Trail, Expiring: first.Expires != 0,
		records: make([]byte, 0, d.size+len(d.source.Trail)+64),
	}
	s := span{ids: make([]byte, 0, len(d.events)*idSize)}
	for i, e := range d.events {
		b.cursor++
		if b.counts(spot{d.branch, e.Seq}, e.ID) {
			r.Shown++
		}
		for _, mark := range d.marks[i] {
			if !mark.Todo || d.source != ownSource {
				changes = append(changes, l.encodeMark(mark, b.cursor))
			}
		}
		if r.Expiring {
			e = e.WithBody(nil)
		}
		r.records = chain.Append(r.records, e)
		s.ids = append(s.ids, e.ID[:]...)
	}
	s.cursor, b.branches[d.branch].Touched = b.cursor, b.cursor
	if d.act != nil {
		b.markApplied(first.ID, r.Shown > 0)
		record := actRecord{Record: r.records, Branch: d.branch, CutBranches: d.cut, Applied: r.Shown > 0}
		changes = append(changes, change{l.key(tableActs, b.cursor), seal(chain.Encode(&record))})
	}
	return append(changes,
		change{l.key(tableLog, b.cursor), r.encode()},
		change{l.key(tablePositions, uint64(d.branch), first.Seq+r.Count-1), s.encode()})
}

// shifts compares what counted before the batch with what counts of the same events now.
func (b *batch) shifts() (restored, retracted []shift) {
	if b.state == b.base.state {
		return nil, nil
	}
	for _, act := range b.base.acts {
		counts := b.state.Counts(act.Event.ID)
		if counts == b.base.state.Counts(act.Event.ID) {
			continue
		}
		at := b.spotOf(act.Event.Ref())
		s := shift{Branch: at.branch, From: at.seq, To: at.seq + 1, Acts: true}
		if counts {
			restored = append(restored, s)
		} else {
			retracted = append(retracted, s)
		}
	}
	for n, old := range b.base.branches {
		before := old.countedEnd()
		old.counted = b.branches[n].counted
		switch after := old.countedEnd(); {
		case after > before:
			restored = append(restored, shift{Branch: n, From: before, To: after})
		case after < before:
			retracted = append(retracted, shift{Branch: n, From: after, To: before})
		}
	}
	return restored, retracted
}

func (b *batch) encodeShifts(changes []change, shifts []shift, restored bool) []change {
	if len(shifts) == 0 {
		return changes
	}
	r := run{Shifts: shifts, Restored: restored}
	for _, s := range shifts {
		r.Count += s.To - s.From
	}
	b.cursor += r.Count
	return append(changes, change{b.log.key(tableLog, b.cursor), r.encode()})
}
