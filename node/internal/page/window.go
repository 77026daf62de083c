package page

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"idrelay/node"
)

const (
	// reach is how many messages a window holds on either side of its middle.
	reach = 100
	// end sorts after every order.
	end = "\x7f"
	// maxUnreadEarlier is where that count stops.
	maxUnreadEarlier = 1000
)

// changeKinds are the events that are lines in the default channel.
var changeKinds = []string{
	"member.join", "member.leave", "member.remove", "member.promote", "member.demote", "member.approve",
	"member.device", "member.revoke", "member.name", "group.handover",
}

// A window reads one conversation around a place in the common order.
type window struct {
	ctx     context.Context
	group   *node.Group
	channel string
	middle  string
	// floor is an order below which there is nothing to show. It spares reading again what has expired.
	floor string
}

// A stretch is what a window holds.
type stretch struct {
	entries               []node.Entry
	moreBefore, moreAfter bool
}

// shown leaves out edits, which show in their originals.
func shown(e node.Entry) bool { return e.Edits.IsZero() && !e.Retracted && !expired(e) }

func byOrder(a, b node.Entry) int { return cmp.Compare(a.Order, b.Order) }

func (w *window) query(from, before string) node.Query {
	return node.Query{Channel: w.channel, Order: node.CommonOrder, FromOrder: max(from, w.floor), BeforeOrder: before}
}

func (w *window) read() (s stretch, _ error) {
	earlier, err := w.earlier()
	later, failure := w.later()
	changes, missing := w.changes()
	if err = cmp.Or(err, failure, missing); err != nil {
		return s, err
	}
	all := slices.Concat(earlier, later)
	if len(all) > 0 && len(earlier) <= reach {
		w.floor = all[0].Order
	}
	all = slices.SortedFunc(slices.Values(append(all, changes...)), byOrder)
	middle, _ := slices.BinarySearchFunc(all, node.Entry{Order: w.middle}, byOrder)
	return stretch{all[max(0, middle-reach):min(len(all), middle+reach)], middle > reach, len(all)-middle > reach}, nil
}

// earlier and later return more than reach, if there is more.
func (w *window) earlier() (found []node.Entry, _ error) {
	for before, step := w.middle, reach+1; len(found) <= reach; step = min(2*step, 16*reach) {
		q := w.query("", before)
		q.Last = step
		entries, err := collect(w.group.Read(w.ctx, q))
		all := len(entries) < step
		if !all {
			before = entries[0].Order
		}
		if found = append(slices.DeleteFunc(entries, func(e node.Entry) bool { return !shown(e) }), found...); all || err != nil {
			return found, err
		}
	}
	return found, nil
}

func (w *window) later() (found []node.Entry, _ error) {
	if w.middle == end {
		return nil, nil
	}
	for e, err := range w.group.Read(w.ctx, w.query(w.middle, "")) {
		if err != nil || len(found) > reach {
			return found, err
		} else if shown(e) {
			found = append(found, e)
		}
	}
	return found, nil
}

func (w *window) changes() (found []node.Entry, _ error) {
	if w.channel != node.DefaultChannel {
		return nil, nil
	}
	for _, prefix := range []string{"member.", "group.handover"} {
		entries, err := collect(w.group.Records(prefix))
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(entries, func(e node.Entry) bool { return !slices.Contains(changeKinds, e.Kind) || w.group.Describe(e) == "" })...)
	}
	return found, nil
}

// touched reports whether the history between two cursors may have changed the window.
func (w *window) touched(after, upTo uint64) (touched bool, _ error) {
	for e, err := range w.group.Read(w.ctx, node.Query{After: after, UpTo: upTo, Channel: w.channel}) {
		if err != nil {
			return false, err
		}
		touched, w.floor = true, min(w.floor, e.Order)
	}
	if touched {
		return true, nil
	}
	for e, err := range w.group.Read(w.ctx, node.Query{After: after, UpTo: upTo, All: true}) {
		if err != nil || strings.HasPrefix(e.Kind, "member.") || e.Kind == "group.handover" { // names and labels too
			return true, err
		}
	}
	return false, nil
}

// unread returns the first of the unread messages between two orders, at most so many.
func (w *window) unread(from, before string, most int) (found []node.Entry, _ error) {
	q := w.query(from, before)
	q.Unread = true
	for e, err := range w.group.Read(w.ctx, q) {
		if err != nil || len(found) == most {
			return found, err
		}
		found = append(found, node.Entry{ID: e.ID, Order: e.Order})
	}
	return found, nil
}

func collect(entries iter.Seq2[node.Entry, error]) (all []node.Entry, _ error) {
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}
