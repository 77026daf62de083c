package eventstore

import (
	"bytes"
	"time"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/eventstore/internal/journal"
	"idrelay/eventstore/internal/link"
)

// A draft is a commit in the making. It gives out the cursors.
type draft struct {
	items   []*item
	content []byte
	// runs holds what was encoded, so that the first readers need not decode it.
	runs   []*run
	cursor uint64
	now    time.Time
}

func (d *draft) add(it *item) {
	if it.Count > 0 {
		it.Cursor, d.cursor = d.cursor+1, d.cursor+it.Count
	}
	d.items = append(d.items, it)
}

// An arrived is a linked event, with all that the log keeps of it.
type arrived struct {
	link.Link
	from   *Source
	hidden bool
	// sealed and shut are as for a run.
	sealed, shut bool
	opens        *opening
	drafted
}

// drafted is what the writer of an own event knows of it.
type drafted struct {
	// parts is how many cursors follow it, for its parts.
	parts uint64
	label *seal.Label
}

// follows reports whether an event can be in the same run as the one before it.
func (a *arrived) follows(before *arrived) bool {
	return a.At.Branch == before.At.Branch && a.from == before.from && a.Act == nil && before.Act == nil && before.parts == 0 &&
		(a.hidden || !before.hidden) && (a.Expires == 0) == (before.Expires == 0) && (a.Body == nil) == (before.Body == nil) &&
		a.sealed == before.sealed && (!a.sealed || bytes.Equal(a.Channel, before.Channel)) &&
		a.Order == before.Order.Next(a.Time)
}

func (d *draft) addEvents(all []arrived) {
	for len(all) > 0 {
		n, size := 1, all[0].Size()
		for ; n < min(len(all), runEvents) && size < runBytes && all[n].follows(&all[n-1]); n++ {
			size += all[n].Size()
		}
		d.addRun(all[:n])
		d.addUnfolding(d.cursor, all[n-1].parts)
		all = all[n:]
	}
}

func (d *draft) addRun(all []arrived) {
	first, last := &all[0], &all[len(all)-1]
	it := &item{
		Count: uint64(len(all)), Branch: first.At.Branch, First: first.Seq, Via: first.from.Via, Tip: last.ID,
		Order: first.Order, Opens: first.opens, Cut: first.Cut, Sealed: first.sealed, Shut: first.shut,
	}
	events := make([]*chain.Event, len(all))
	for i, a := range all {
		if events[i], it.Cites, it.Expires = a.Event, append(it.Cites, a.Cites...), max(it.Expires, a.Expires); a.hidden {
			it.Hidden++
		}
	}
	if it.Sealed && it.Expires != 0 {
		it.Came = d.now.Unix() / 60
	}
	if len(all) > 1 {
		it.Last = last.Order
	}
	if len(all) > 1 && it.Expires == 0 {
		it.Parity = parityOf(events)
	}
	stored := withoutBodies(events)
	if first.Act != nil {
		it.Act = chain.Pack(nil, stored...)
		d.addContent(it, nil, first.from.Trail)
	} else {
		d.addContent(it, stored, first.from.Trail)
	}
	for _, e := range events {
		if e.Expires != 0 {
			d.content, it.BodySize = append(d.content, e.Body...), it.BodySize+len(e.Body)
		}
	}
	d.add(it)
	r := newRun(it, stored, first.from.Trail)
	if it.BodySize > 0 {
		r.whole = events
	}
	for i := range r.labels {
		r.labels[i].Store(all[i].label)
	}
	d.runs = append(d.runs, r)
}

// withoutBodies leaves out those that can be deleted.
func withoutBodies(events []*chain.Event) []*chain.Event {
	if events[0].Expires == 0 {
		return events
	}
	bare := make([]*chain.Event, len(events))
	for i, e := range events {
		bare[i] = e.WithBody(nil)
	}
	return bare
}

func (d *draft) addContent(it *item, events []*chain.Event, trail []byte) {
	start := len(d.content)
	d.content = append(chain.Pack(d.content, events...), trail...)
	it.Size, it.TrailSize, it.Sum = len(d.content)-start-len(trail), len(trail), journal.Checksum(d.content[start:])
}

func (d *draft) addBody(cursor uint64, e *chain.Event) {
	d.content = append(d.content, e.Body...)
	d.add(&item{Kind: itemBody, Of: cursor, BodySize: len(e.Body), Expires: e.Expires})
}

func (d *draft) addUnfolding(cursor, parts uint64) {
	if parts > 0 {
		d.add(&item{Kind: itemUnfolding, Of: cursor, Count: parts})
	}
}

func (d *draft) addShifts(shifts []link.Shift, restored bool) {
	it := &item{Kind: itemShifts, Shifts: shifts, Restored: restored}
	for _, s := range shifts {
		it.Count += s.To - s.From
	}
	if it.Count > 0 {
		d.add(it)
	}
}
