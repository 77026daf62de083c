package inbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/names"
	"idrelay/node/internal/refers"
	"idrelay/node/internal/rooms"
)

// A user is the member, or the person, whose inbox it is.
type user struct {
	view    *eventstore.View
	key     chain.Key
	person  chain.ID
	arrival string
}

func userOf(view *eventstore.View, self chain.Key) (*user, error) {
	stay := names.Stay(view.State(), self)
	if stay == nil {
		return nil, nil
	}
	u, join := &user{view: view, key: self, person: stay.Person}, cmp.Or(stay.Person, stay.ID)
	e, err := view.Get(chain.Ref{Tenure: join, ID: join})
	if errors.Is(err, eventstore.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	u.arrival = e.Order()
	return u, nil
}

func (u *user) wrote(e eventstore.Entry) bool {
	if u.person.IsZero() || e.Author == u.key {
		return e.Author == u.key
	}
	t := u.view.State().Tenure(e.Tenure)
	return t != nil && t.Person == u.person
}

func isMessage(e eventstore.Entry) bool { return !chain.Reserved(e.Kind) || audit.Unfolded(e) }

// mayBeNew leaves out the user's own messages, edits, and what was said before the user came.
func (u *user) mayBeNew(e eventstore.Entry) bool {
	return !u.wrote(e) && refers.Of(e.Event).Edits == nil && e.Order() > u.arrival
}

// A Tally is what was unread at one moment. All that comes later is unread too.
type Tally struct {
	user  *user
	now   func() time.Time
	boxes map[rooms.Room]box
	// Cursor is that moment.
	Cursor uint64
}

// Tally reads what is new in the log.
func (in *Inbox) Tally(ctx context.Context) (*Tally, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	u, err := in.catchUp(ctx)
	t := &Tally{user: u, now: in.now, boxes: make(map[rooms.Room]box, len(in.boxes)), Cursor: in.scanned}
	for key, b := range in.boxes {
		t.boxes[key] = *b
	}
	if u == nil && err == nil {
		err = in.survey(ctx)
		maps.Copy(t.boxes, in.copied)
	}
	return t, err
}

func (in *Inbox) survey(ctx context.Context) error {
	view := in.log.View()
	return scan(ctx, view, in.surveyed, view.Cursor(), "", func(e eventstore.Entry) {
		if in.surveyed = lastCursor(e); isMessage(e) && len(in.copied) < MaxRooms {
			in.copied[rooms.Of(e).Key()] = box{Room: rooms.Of(e)}
		}
	})
}

// Rooms returns those that have had a message. Only the public ones are sure to have their names.
func (t *Tally) Rooms() (all []rooms.Room) {
	for _, b := range t.boxes {
		all = append(all, b.Room)
	}
	return all
}

// Floor returns a cursor up to which nothing is unread, in one room or with nil in any.
func (t *Tally) Floor(only *rooms.Room) uint64 {
	floor := t.Cursor
	lower := func(b box) {
		if b.Floor < b.Last {
			floor = min(floor, b.Floor)
		}
	}
	if only != nil {
		lower(t.boxes[only.Key()])
		return floor
	}
	for _, b := range t.boxes {
		lower(b)
	}
	return floor
}

// Unread reports whether an entry is, or stands for, a message that the user has yet to read.
func (t *Tally) Unread(e eventstore.Entry) bool {
	if t.user == nil || e.Retracted || e.Erased || !isMessage(e) || t.expired(e) || !t.user.mayBeNew(e) {
		return false
	}
	b, kept := t.boxes[rooms.Of(e).Key()]
	return e.Cursor > t.Cursor || kept && lastCursor(e) > b.Floor && e.Cursor <= b.Last && e.Seq >= b.Seen[e.Tenure]
}

// expired goes by the clock, since the text may stay on the disk until the next compaction.
func (t *Tally) expired(e eventstore.Entry) bool {
	expires := e.Expires
	if audit.Unfolded(e) && len(e.Blobs) > 0 {
		expires = e.Blobs[0].Expires
	}
	return expires != 0 && expires <= t.now().UnixMilli()
}

// Used reports whether a room has had a message, and whether the user wrote one.
func (in *Inbox) Used(ctx context.Context, r rooms.Room) (used, byUser bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	_, err = in.catchUp(ctx)
	b := in.boxes[r.Key()]
	return b != nil, b != nil && b.Wrote, err
}
