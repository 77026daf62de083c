package topics

import (
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/node"
)

const (
	// claimTime is how long a client message ID is remembered.
	claimTime = 10 * time.Minute
	// lease is how far ahead of the clock its saved bound is put, to spare most answers a write.
	lease = 1000 // ms
)

// A clock never gives out a time that a later stamp could precede, whatever the real one does.
type clock struct {
	given int64 // the latest time that a client may hold
	saved int64 // a bound on given that is on disk
}

// cover returns the note that must be saved before now is used, if any.
func (c *clock) cover(now int64) (notes []node.Note, bound int64) {
	if now <= c.saved {
		return nil, c.saved
	}
	return []node.Note{{Key: []byte{noteClock}, Value: number(now + lease)}}, now + lease
}

func (f *Feed) lastStamp(topic string) (int64, error) {
	last, ok := f.lastStamps.Get(topic)
	if !ok {
		key, err := f.notes.Last(topicKey(topic))
		if err != nil {
			return 0, err
		}
		last = int64(numberAtEnd(key))
		f.lastStamps.Add(topic, last)
	}
	return last, nil
}

// timeLocked returns a time that is not before any of a topic's stamps, and before all that are to come.
func (f *Feed) timeLocked(topic string) (int64, error) {
	now := max(f.now().UnixMilli(), f.clock.given)
	// On a full disk reading goes on. Only a clock that then steps back across a restart could hurt.
	if notes, bound := f.clock.cover(now); len(notes) > 0 && f.notes.Put(notes...) == nil {
		f.clock.saved = bound
	}
	f.clock.given = now
	last, err := f.lastStamp(topic)
	return max(now, last), err
}

// A round is one batch of publishes being stamped.
type round struct {
	*Feed
	now     int64
	topics  map[string]*topicRound
	claims  map[string]*claim
	later   []uint64
	answers []answer
}

type topicRound struct {
	last     int64
	stamps   []stamped
	messages []*Message
}

func (f *Feed) newRound() *round {
	return &round{Feed: f, now: f.now().UnixMilli(), topics: map[string]*topicRound{}, claims: map[string]*claim{}, later: slices.Clone(f.later)}
}

// accept stamps a batch, saves that with the cursor, and only then tells anyone.
func (f *Feed) accept(batch []node.Entry, cursor uint64) error {
	r := f.newRound()
	if f.reload && len(f.later) > 0 {
		again, err := f.config.Group.At(f.later...)
		if err != nil {
			return err
		}
		batch, r.later = append(again, batch...), nil
	}
	f.stamping.Lock()
	defer f.stamping.Unlock()
	r.now = f.now().UnixMilli()
	for _, entry := range batch {
		if err := r.take(entry); err != nil {
			return err
		}
	}
	r.later = r.later[max(len(r.later)-maxLater, 0):]
	if len(r.topics) > 0 || cursor-f.saved >= cursorSpacing || !slices.Equal(r.later, f.later) {
		if err := r.save(cursor); err != nil {
			return err
		}
	}
	f.later, f.reload = r.later, false
	r.tell()
	f.advance(cursor)
	return nil
}

func (r *round) tell() {
	r.answer(r.answers)
	for topic, t := range r.topics {
		r.lastStamps.Add(topic, t.last)
		r.deliverLocked(topic, t)
	}
}

func (r *round) take(entry node.Entry) error {
	m, valid := r.judge.Open(entry)
	if !valid {
		// Its payload, or the record that allows it, may still be on its way.
		if (m != nil || entry.Compacted && !entry.Retracted) && entry.Expires.UnixMilli() > r.now && entry.Author != r.config.Self {
			r.later = append(r.later, entry.Cursor)
		}
		if m != nil && entry.Author == r.config.Self {
			r.answers = append(r.answers, answer{id: m.ID, err: ErrRefused})
		}
		return nil
	}
	return r.admit(m, entry, true)
}

// admit stamps a message unless it is a retry. Its publisher is answered for the topic that it was published to.
func (r *round) admit(m *Message, entry node.Entry, ownTopic bool) error {
	first, key, err := r.earlier(m, entry.Author)
	if err != nil {
		return err
	}
	if first == nil {
		first = &claim{Message: m.ID, Host: entry.Author, Accepted: r.now}
		if first.Stamp, err = r.stamp(m, entry.Cursor); key != "" {
			first.Content, r.claims[key] = m.content(), first
		}
	}
	if entry.Author == r.config.Self && ownTopic {
		r.answers = append(r.answers, answer{id: m.ID, first: first})
	}
	return err
}

// earlier finds the message of which m is a retry on another host. A host settles its own retries.
func (r *round) earlier(m *Message, host node.MemberID) (first *claim, key string, err error) {
	if key = m.claimKey(); key == "" {
		return nil, "", nil
	}
	if first = r.claims[key]; first == nil {
		first, err = r.storedClaim(key)
	}
	if first == nil || first.Host == host && first.Message != m.ID {
		return nil, key, err
	}
	// Two that were made far apart and came together are a retry under a wrong clock, or a
	// reused ID in a backlog. Only their content tells which.
	apart := ulid.ULID(m.ID).Timestamp().Sub(ulid.ULID(first.Message).Timestamp()).Abs()
	if apart > claimTime && (r.now-first.Accepted > claimTime.Milliseconds() || first.Content != m.content()) {
		return nil, key, nil
	}
	return first, key, nil
}

func (r *round) stamp(m *Message, cursor uint64) (int64, error) {
	t := r.topics[m.Topic]
	if t == nil {
		last, err := r.lastStamp(m.Topic)
		if err != nil {
			return 0, err
		}
		t = &topicRound{last: last}
		r.topics[m.Topic] = t
	}
	t.last = max(r.now, r.clock.given+1, t.last+1)
	t.stamps, t.messages = append(t.stamps, stamped{t.last, cursor}), append(t.messages, m)
	return t.last, nil
}

func (r *round) save(cursor uint64, notes ...node.Note) error {
	notes = append(notes, node.Note{Key: []byte{noteCursor}, Value: number(cursor)})
	if !slices.Equal(r.later, r.Feed.later) {
		notes = append(notes, node.Note{Key: []byte{noteLater}, Value: chain.Encode(r.later)})
	}
	for topic, t := range r.topics {
		notes = append(notes, stampsNote(topic, t.stamps))
	}
	for key, c := range r.claims {
		notes = append(notes, node.Note{Key: []byte(key), Value: chain.Encode(c)})
	}
	err := r.notes.Put(notes...)
	if err == nil {
		r.saved = cursor
	}
	return err
}
