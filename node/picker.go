package node

import (
	"math"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/node/internal/names"
	"idrelay/node/internal/rooms"
	"idrelay/session"
)

// A picker applies a query's filters.
type picker struct {
	Query
	// since is the first claimed time that passes, and until the first that does not.
	since, until int64
	text         *names.Needle
	// person is the one whose device From is, in an encrypted group.
	person ID
	// room is the one that Channel stands for. If that name fits several, anyCircle is set.
	room      rooms.Room
	anyCircle bool
	// channel is the last that was seen, which spares comparing Unicode forms for each entry.
	channel       string
	channelPasses bool
}

func newPicker(q Query, state *group.State) *picker {
	p := &picker{Query: q, person: personBehind(state, q.From), since: math.MinInt64, until: math.MaxInt64}
	roundedUp := func(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }
	if !q.Since.IsZero() {
		p.since = roundedUp(q.Since)
	}
	if !q.Until.IsZero() {
		p.until = roundedUp(q.Until)
	}
	if q.Grep != "" {
		p.text = names.NewNeedle(q.Grep)
	}
	return p
}

// picksOrigin checks what a checkpoint's messages share with it.
func (p *picker) picksOrigin(state *group.State, e eventstore.Entry) bool {
	return (p.Channel == "" || p.picksRoom(e)) && (!p.Unread || p.tally.Unread(e)) && p.nearOrder(e) &&
		(p.From == MemberID{} || p.From == e.Author || !p.person.IsZero() && p.person == state.Tenure(e.Ref().Tenure).Person)
}

func (p *picker) boundsOrder() bool { return p.FromOrder != "" || p.BeforeOrder != "" }

// nearOrder reports whether the bounds take in some text that begins with an event's order, as its messages' do.
func (p *picker) nearOrder(e eventstore.Entry) bool {
	if !p.boundsOrder() {
		return true
	}
	order := e.Order()
	return p.picksOrder(order) || strings.HasPrefix(p.FromOrder, order)
}

func (p *picker) picksOrder(order string) bool {
	return p.FromOrder <= order && (order < p.BeforeOrder || p.BeforeOrder == "")
}

func (p *picker) picksRoom(e eventstore.Entry) bool {
	if e.Circle != p.room.Circle && !p.anyCircle {
		return false
	}
	if p.channel != string(e.Channel) {
		p.channel = string(e.Channel)
		p.channelPasses = names.Same(p.room.Name, p.channel)
	}
	return p.channelPasses || !p.room.Public()
}

// onlyRoom returns nil if the query takes in several.
func (p *picker) onlyRoom() *rooms.Room {
	if p.Channel == "" || p.anyCircle {
		return nil
	}
	return &p.room
}

func (p *picker) takesMessages() bool { return !chain.Reserved(p.Kind) }

func (p *picker) picksEvent(e eventstore.Entry) bool {
	return p.picksPlace(e.Cursor, e.Time) && p.picks(e.Kind) && (!p.boundsOrder() || p.picksOrder(e.Order())) &&
		p.picksText(e.Payload(), e.Retracted && e.Body == nil)
}

func (p *picker) picksEntry(e Entry) bool {
	return p.picksPlace(e.Cursor, e.Time.UnixMilli()) && p.picks(e.Kind) && p.picksOrder(e.Order) && p.picksText(e.Payload, e.Retracted && e.Compacted)
}

func (p *picker) picksPlace(cursor uint64, ms int64) bool {
	return p.After < cursor && cursor <= p.UpTo && p.picksTime(ms)
}

func (p *picker) picksTime(ms int64) bool {
	return p.since <= ms && (ms < p.until || p.Until.IsZero())
}

// picksText passes a retraction whose text is gone, since the reader may have had it.
func (p *picker) picksText(payload []byte, retractedAndGone bool) bool {
	return p.text == nil || retractedAndGone || p.text.In(payload)
}

// hint returns what the store may go by. It knows only the times of events, so
// the bounds take in each stray checkpoint that has a message within the query's.
func (p *picker) hint(view *eventstore.View) (f eventstore.Filter, err error) {
	f = eventstore.Filter{Channel: p.room.Name, Author: p.From, Person: p.person, FromOrder: p.FromOrder, BeforeOrder: p.BeforeOrder}
	if p.text != nil {
		f.Payload = p.text.In
	}
	if p.Since.IsZero() && p.Until.IsZero() {
		return f, nil
	}
	f.Since, f.Until = max(p.since, 0), max(p.until, 1)
	err = view.Marked(marks.Stray.Key(), nil, func(e eventstore.Entry) bool {
		if c, _ := session.ParseCheckpoint(e.Event); p.picksTime(c.FromMs) || p.picksTime(c.ToMs) {
			f.Since, f.Until = min(f.Since, e.Time), max(f.Until, e.Time)
		}
		return true
	})
	return f, err
}
