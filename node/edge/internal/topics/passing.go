package topics

import (
	"crypto/rand"

	"github.com/oklog/ulid/v2"

	"idrelay/chain"
	"idrelay/node"
)

// maxPassed bounds the memory of ephemeral messages, which stands in for their claims on disk.
const maxPassed = 1 << 16

// A passing is a message that never enters the history: an ephemeral one, or a last value. Hosts hand those to each other.
type passing struct {
	Message Message `cbor:"1,keyasint"`
	// The rest are a last value's. Under is the notice of the feed's binding.
	Key     [16]byte `cbor:"2,keyasint,omitzero"`
	Version int64    `cbor:"3,keyasint,omitempty"`
	Under   node.ID  `cbor:"4,keyasint,omitzero"`
}

func (p *passing) edition() edition {
	return edition{Slot: slot{Topic: p.Message.Topic, Key: p.Key}, Version: p.Version, ID: p.Message.ID}
}

// Pass publishes an ephemeral message or, given a key, a last value. It calls done before it delivers anything.
func (f *Feed) Pass(m *Message, key *string, done Answer) {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	now := f.now()
	m.ID = ulid.MustNew(ulid.Timestamp(now), rand.Reader)
	p := &passing{Message: *m}
	if key != nil {
		at := slotOf(m.Topic, *key)
		topic, _ := Parse(m.Topic)
		p.Under, _ = f.noticeOf(topic)
		// It comes after the value that it replaces, whatever the clocks say.
		if p.Key, p.Version = at.Key, max(now.UnixMilli(), 1); f.slots.get(at) != nil {
			p.Version = max(p.Version, f.slots.get(at).Edition.Version+1)
		}
	}
	first, err := f.recentClaim(m.claimKey())
	isNew := first == nil && err == nil
	if isNew {
		first, err = f.takeLocked(p, f.config.Self)
	}
	if err != nil {
		done("", 0, err)
		return
	}
	if done(ulid.ULID(first.Message).String(), first.Stamp, nil); isNew {
		f.deliverLocked(m.Topic, &topicRound{stamps: []stamped{{stamp: first.Stamp}}, messages: []*Message{m}})
		f.spreadLocked(p)
	}
}

// recentClaim returns the message that has had a client's ID within the time for retries, if any.
func (f *Feed) recentClaim(key string) (first *claim, err error) {
	if key == "" {
		return nil, nil
	}
	recent := func(c *claim) bool { return c != nil && f.now().UnixMilli()-c.Accepted <= claimTime.Milliseconds() }
	if first, _ = f.passed.Peek(key); !recent(first) {
		first, err = f.storedClaim(key)
	}
	if !recent(first) {
		return nil, err
	}
	return first, nil
}

// takeLocked stamps a message and, if it is a last value, stores it.
func (f *Feed) takeLocked(p *passing, from node.MemberID) (*claim, error) {
	m, now := &p.Message, f.now().UnixMilli()
	last, err := f.lastStamp(m.Topic)
	if err != nil {
		return nil, err
	}
	// This stamp is not saved, so it must not run ahead of the clock and of those that are.
	c := &claim{Message: m.ID, Host: from, Stamp: max(now, f.clock.given, last), Accepted: now}
	if p.Version > 0 {
		err = f.storeLocked(p, c)
	} else if f.passed.Add(string(m.ID[:]), c); m.ClientID != "" {
		f.passed.Add(m.claimKey(), c)
	}
	if err == nil {
		f.lastStamps.Add(m.Topic, c.Stamp)
	}
	return c, err
}

func (f *Feed) storeLocked(p *passing, c *claim) error {
	m := &p.Message
	h := &head{Edition: p.edition(), Account: m.Account, Under: p.Under, Stamp: c.Stamp, Cleared: len(m.Payload) == 0}
	if !f.slots.hasRoom(h, c.Host == f.config.Self) {
		return ErrNoSlot
	}
	notes := []node.Note{{Key: h.Edition.Slot.note(noteHead), Value: chain.Encode(h)}, {Key: h.Edition.Slot.note(noteValue), Value: chain.Encode(p)}}
	if m.ClientID != "" {
		notes = append(notes, node.Note{Key: []byte(m.claimKey()), Value: chain.Encode(c)})
	}
	if err := f.notes.Put(notes...); err != nil {
		return err
	}
	f.slots.put(h)
	_ = f.freeLocked(f.slots.surplus(m.Account)) // the next clearing tries again
	return nil
}

// allows reports whether a host may hand this edge a message.
func (f *Feed) allows(p *passing, from node.MemberID) bool {
	m, account := &p.Message, f.Directory.Account(p.Message.Account)
	topic, ok := Parse(m.Topic)
	return ok && m.withinLimits() && p.Version >= 0 && p.Version < maxVersion && account.HostedBy(from) && account.Devices[m.Device] != nil &&
		topic.Writable(m.Account, f.Directory) && f.serves(topic, f.config.Self) && f.gateOf(topic).admits(from) && !f.outlived(topic, p.Under)
}

// receive takes a message that allows has passed. A last value that has lost is not delivered, or subscribers would end on it.
func (f *Feed) receive(p *passing, from node.MemberID) error {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	m := &p.Message
	retried, err := f.recentClaim(m.claimKey())
	if err != nil || p.Version == 0 && (retried != nil || f.passed.Contains(string(m.ID[:]))) || p.Version > 0 && !f.wantsLocked(p.edition()) {
		return err
	}
	old := f.slots.get(p.edition().Slot)
	c, err := f.takeLocked(p, from)
	if err != nil {
		return err
	}
	if p.Version > 0 {
		f.offerLocked(p.edition().Slot, from)
	}
	if retried == nil || old == nil || old.Edition.ID != retried.Message {
		f.deliverLocked(m.Topic, &topicRound{stamps: []stamped{{stamp: c.Stamp}}, messages: []*Message{m}})
	}
	return nil
}
