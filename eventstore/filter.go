package eventstore

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"idrelay/chain"
	"idrelay/eventstore/internal/link"
)

// A Filter says what a reader is looking for, so that the index can spare it most of the rest. The reader must still check each entry.
type Filter struct {
	// Channel, if set, is matched by Options.ChannelKey.
	Channel string
	// Since and Until, if set, bound the claimed times, in Unix ms. An event up to a day outside them is kept too, for its parts.
	Since, Until int64
	// FromOrder and BeforeOrder, if set, bound Entry.Order, and any text that begins with it. They leave out no
	// retraction or restoration, so with no room between them a Reader goes straight to those.
	FromOrder, BeforeOrder string
	// Author, if set, leaves out the others, but for the devices of Person.
	Author chain.Key
	Person chain.ID
	// Payload, if set, may leave out an event whose payload it refuses. It is not asked about one that has blobs or
	// lacks its body, nor about a retraction or a restoration. It must not keep the payload, or use the store.
	Payload func([]byte) bool
	// Shut has a Reader give the entries that wait for a key too, whether or not they count.
	Shut bool
}

// A sieve finds the pages in which a filter may pick something.
type sieve struct {
	Filter
	// dated holds, in order, the first and last cursors of such pages among those before datedUntil.
	dated      [][2]uint64
	datedUntil uint64
	// picked holds the first and last of some cursors that previous need not look up again.
	picked [2]uint64
	// passed counts the events that Payload has ruled out in a row, and peeked is room for opening the next.
	passed int
	peeked []byte
}

func (s *sieve) picks(v *View, branch int) bool {
	if s.Author == (chain.Key{}) {
		return true
	}
	t := v.State().Tenure(v.tree.Branch(branch).Tenure)
	return t.Author == s.Author || !s.Person.IsZero() && t.Person == s.Person
}

// shows reports whether an item gives cursors to events that the filter may pick.
func (s *sieve) shows(v *View, it *item) bool {
	return it.Kind == itemReveal || it.Kind == itemRun && !it.Shut && s.picks(v, it.Branch) && !s.tooEarly(it.lastOrder()) && !s.tooLate(it.Order)
}

// tooEarly reports whether all the events at a place are before FromOrder.
func (s *sieve) tooEarly(o link.Order) bool {
	if s.FromOrder == "" {
		return false
	}
	place := appendPlace(make([]byte, 0, 32), o)
	return string(place) < s.FromOrder[:min(len(place), len(s.FromOrder))]
}

// tooLate reports whether none of the events at a place is before BeforeOrder.
func (s *sieve) tooLate(o link.Order) bool {
	return s.BeforeOrder != "" && string(appendPlace(make([]byte, 0, 32), o)) >= s.BeforeOrder
}

func (s *sieve) byDate(c *catalog) (ok bool, err error) {
	if s.Channel != "" || s.Since <= 0 && s.Until == 0 {
		return false, nil
	}
	if s.datedUntil > 0 {
		return true, nil
	}
	first, last := uint64(max(s.Since/msPerDay-1, 0)), uint64(max(cmp.Or(s.Until, math.MaxInt64)/msPerDay+1, 0))
	pages := map[[2]uint64]bool{} // with wild clocks, a page has a day for each event
	for _, days := range [][2]uint64{{first, last}, {everyTag, everyTag}} {
		err = cmp.Or(err, c.table.Scan(key(keyDay), number(days[0]), func(k, value []byte) bool {
			if numberOf(k) <= days[1] {
				pages[[2]uint64{numberOf(value), numberOf(k[8:])}] = true
			}
			return numberOf(k) <= days[1]
		}))
	}
	if err != nil {
		return false, err
	}
	s.dated = slices.SortedFunc(maps.Keys(pages), func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	s.datedUntil = c.firstOpen()
	return true, nil
}

func (s *sieve) channelKeys(c *catalog) [2][]byte {
	return [2][]byte{key(keyChannel, c.log.store.channelTag([]byte(s.Channel)).value), key(keyChannel, everyTag)}
}

// next returns the first cursor from one on that is worth reading.
func (s *sieve) next(c *catalog, from uint64) (next uint64, err error) {
	if s.BeforeOrder != "" && s.BeforeOrder <= s.FromOrder {
		return c.nextTagged(from, key(keyShifts, 0))
	}
	dated, err := s.byDate(c)
	switch {
	case err != nil || from >= c.firstOpen() || dated && from >= s.datedUntil:
	case dated:
		if i := sort.Search(len(s.dated), func(i int) bool { return s.dated[i][1] >= from }); i < len(s.dated) {
			return max(from, s.dated[i][0]), nil
		}
		return s.datedUntil, nil
	case s.Channel != "":
		prefixes := s.channelKeys(c)
		return c.nextTagged(from, prefixes[:]...)
	}
	return from, err
}

// nextTagged returns the first cursor from one on whose page is open, or has one of some tags.
func (c *catalog) nextTagged(from uint64, prefixes ...[]byte) (next uint64, err error) {
	next = c.firstOpen()
	for i := 0; i < len(prefixes) && from < next && err == nil; i++ {
		err = c.table.Scan(prefixes[i], number(from), func(_, first []byte) bool {
			next = min(next, numberOf(first))
			return false
		})
	}
	return max(from, next), err
}

// previous returns the last cursor up to one that is worth reading, or 0.
func (s *sieve) previous(c *catalog, upTo uint64) (last uint64, err error) {
	dated, err := s.byDate(c)
	switch {
	case s.picked[0] <= upTo && upTo <= s.picked[1]:
		return upTo, nil
	case err != nil || upTo >= c.firstOpen() || dated && upTo >= s.datedUntil || !dated && s.Channel == "":
		return upTo, err
	case dated:
		if i := sort.Search(len(s.dated), func(i int) bool { return s.dated[i][0] > upTo }); i > 0 {
			last = s.dated[i-1][1]
		}
	default:
		items, _, err := c.pageAt(upTo)
		if err != nil {
			return 0, err
		}
		for _, prefix := range s.channelKeys(c) {
			err = cmp.Or(err, c.table.ScanBack(prefix, number(items[len(items)-1].lastCursor()), func(k, _ []byte) bool {
				last = max(last, numberOf(k))
				return false
			}))
		}
		return min(last, upTo), err
	}
	return min(last, upTo), nil
}
