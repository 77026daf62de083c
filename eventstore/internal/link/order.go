package link

import "cmp"

// An Order says where an event comes in the order that all nodes share; equal ones go by ID. It depends only on the event
// and its ancestors. It is the time that the event claims if that is after theirs, and otherwise just after the latest of them.
// Count stays below the number of events, so no clock can overflow it.
type Order struct {
	_     struct{} `cbor:",toarray"`
	Time  int64
	Count uint64
}

// Beginning is before every event.
var Beginning = Order{Time: -1}

// Compare returns a negative number if o comes first, and a positive one if other does.
func (o Order) Compare(other Order) int {
	return cmp.Or(cmp.Compare(o.Time, other.Time), cmp.Compare(o.Count, other.Count))
}

// Later returns the later of the two.
func (o Order) Later(other Order) Order {
	if o.Compare(other) < 0 {
		return other
	}
	return o
}

// Next returns the order of an event that claims a time, and whose latest ancestor is at o.
func (o Order) Next(claimed int64) Order {
	if claimed > o.Time {
		return Order{Time: claimed}
	}
	return Order{Time: o.Time, Count: o.Count + 1}
}
