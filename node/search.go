package node

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/rooms"
)

// A search answers one Query. It holds no entries, so its memory does not grow with the history or with Last.
type search struct {
	*picker
	ctx   context.Context
	group *Group
	// start is the view that divides what is there already from what is new.
	start    *eventstore.View
	hint     eventstore.Filter
	maker    *entryMaker
	messages *audit.Reader
}

// A beginning is an entry, and the stored one that it came from. The zero value is that of the history.
type beginning struct {
	Entry
	stored eventstore.Entry
}

func newSearch(ctx context.Context, g *Group, q Query) (s *search, err error) {
	s = &search{ctx: ctx, group: g, start: g.log.View(), messages: g.audits.NewReader()}
	if err = q.check(s.start.Cursor()); err != nil {
		return nil, err
	}
	q.UpTo = cmp.Or(q.UpTo, math.MaxUint64)
	s.picker = newPicker(q, s.start.State())
	if err = s.turnTo(s.start); err != nil {
		return nil, err
	}
	if q.Unread && q.tally == nil {
		if s.tally, err = g.inbox.Tally(ctx); err != nil {
			return nil, err
		}
	}
	if q.Unread {
		s.After = max(q.After, min(s.tally.Floor(s.onlyRoom()), s.start.Cursor()))
	}
	s.hint, err = s.picker.hint(s.start)
	return s, err
}

// turnTo makes ready for a view's entries. A name may have come to stand for a private channel since the last.
func (s *search) turnTo(view *eventstore.View) (err error) {
	last := s.maker
	if s.maker, err = newEntryMaker(s.group, view); err != nil || s.Channel == "" || last != nil && last.atlas == s.maker.atlas {
		return err
	}
	room, err := s.group.resolveIn(s.maker.atlas, s.Channel)
	_, shared := errors.AsType[rooms.Shared](err)
	if s.anyCircle = shared && rooms.Plain(s.Channel); s.anyCircle {
		room, err = rooms.Room{Name: s.Channel}, nil
	}
	if err == nil {
		s.room, s.channel, s.channelPasses = room, "", false
	} else if last == nil {
		return err
	}
	return nil
}

// run returns errEnough if visit has had that.
func (s *search) run(visit func(Entry) bool) (err error) {
	switch {
	case s.Last == 0:
		err = s.history(beginning{}, visit)
	case s.Last > 0:
		err = s.tail(visit)
	}
	if err != nil || !s.Follow {
		return err
	}
	reader := s.start.Read(s.start.Cursor(), 0, s.hint)
	for view := s.start; err == nil; {
		drained := view
		select {
		case <-view.Replaced():
			view = s.group.log.View()
		case <-s.ctx.Done():
		}
		if err = s.turnTo(view); s.hint.Channel != s.room.Name {
			s.hint.Channel = s.room.Name
			reader = drained.Read(drained.Cursor(), 0, s.hint)
		}
		if err == nil {
			err = reader.Drain(s.ctx, view, func(stored eventstore.Entry) error { return s.expand(view, stored, visit) })
		}
	}
	return err
}

// history visits what is there already. In the common order, news of the entries up to After comes first.
func (s *search) history(from beginning, visit func(Entry) bool) (err error) {
	common := s.Order == CommonOrder
	if !common || s.After > 0 && from.Cursor == 0 {
		hint := s.hint
		if common { // bounds with nothing between them leave only the news
			hint.FromOrder, hint.BeforeOrder = "0", "0"
		}
		err = s.start.Read(s.After, from.Cursor, hint).Drain(s.ctx, s.start, func(stored eventstore.Entry) error {
			switch {
			case stored.Cursor > s.UpTo:
				return errPastTheEnd
			case common && !stored.Retracted && !stored.Restored:
				return nil
			}
			return s.expand(s.start, stored, visit)
		})
	}
	if errors.Is(err, errPastTheEnd) {
		err = nil
	}
	if err != nil || !common {
		return err
	}
	later := func(e Entry) bool { return e.Order < from.Order || visit(e) }
	for stored, err := range s.start.Ordered(s.After, from.stored, s.hint) {
		if err = cmp.Or(err, context.Cause(s.ctx)); err == nil {
			err = s.expand(s.start, stored, later)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errPastTheEnd = errors.New("the entry is past the query's last cursor")

// tail visits the last of what history would.
func (s *search) tail(visit func(Entry) bool) error {
	from, err := s.countBack()
	surplus := -s.Last
	if err == nil && s.After > 0 { // retractions and restorations are entries too, and countBack meets none
		err = s.history(from, func(Entry) bool { surplus++; return true })
	}
	if err != nil {
		return err
	}
	return s.history(from, func(e Entry) bool {
		surplus--
		return surplus >= 0 || visit(e)
	})
}

// countBack returns the earliest of the last entries that match, if there are so many.
func (s *search) countBack() (beginning, error) {
	backwards := s.start.Backwards(s.After, s.UpTo, s.hint)
	if s.Order == CommonOrder {
		backwards = s.start.OrderedBackwards(s.After, s.hint)
	}
	var found []Entry
	left, keep := s.Last, func(e Entry) bool { found = append(found, e); return true }
	for stored, err := range backwards {
		if err = cmp.Or(err, context.Cause(s.ctx)); err == nil {
			err = s.expand(s.start, stored, keep)
		}
		if err != nil {
			return beginning{}, err
		}
		if len(found) >= left {
			return beginning{found[len(found)-left], stored}, nil
		}
		left, found = left-len(found), slices.Delete(found, 0, len(found))
	}
	return beginning{}, nil
}

// expand visits those that match of the entries that a stored one stands for: itself, and a live channel's messages.
func (s *search) expand(view *eventstore.View, stored eventstore.Entry, visit func(Entry) bool) error {
	if !s.picksOrigin(view.State(), stored) {
		return nil
	}
	if !audit.Unfolded(stored) && s.picksEvent(stored) {
		if e, err := s.maker.make(stored); err != nil {
			return err
		} else if (!e.Deleted || e.Retracted || s.text == nil) && !visit(e) {
			return errEnough
		}
	}
	if !audit.MayHaveMessages(stored) || !s.takesMessages() {
		return nil
	}
	checkpoint, err := s.maker.make(stored)
	if err != nil {
		return err
	}
	more := s.messages.Each(view, stored, func(m audit.Message) bool {
		e := checkpoint.asMessage(m)
		return !s.picksEntry(e) || visit(e)
	})
	if !more {
		return errEnough
	}
	return nil
}
