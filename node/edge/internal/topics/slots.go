package topics

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"idrelay/chain"
	"idrelay/node"
)

const (
	topicSlots   = 1024
	accountSlots = 4096
	// Hosts that were apart may each have filled an account's slots, and must still agree afterwards.
	mergedSlots = 4 * accountSlots
	mostSlots   = 1 << 18
	// keptClearings is how many of an account's cleared slots are remembered, so that a host that was away cannot fill them again.
	keptClearings = 4096
	maxVersion    = 1 << 53
)

// ErrNoSlot is the answer to a last value that would need one slot too many.
var ErrNoSlot = errors.New("a topic holds 1,024 last values, and an account 4,096; clear one by publishing an empty payload to its key")

// A slot is where a last value is kept. Its Key is the hash of the client's.
type slot struct {
	_     struct{} `cbor:",toarray"`
	Topic string
	Key   [16]byte
}

func slotOf(topic, key string) slot {
	hash := domainSlot.Hash([]byte(topic), []byte{0}, []byte(key))
	return slot{Topic: topic, Key: [16]byte(hash[:])}
}

func (s slot) note(table byte) []byte {
	return slices.Concat([]byte{table}, topicKey(s.Topic)[1:], s.Key[:])
}

// An edition names one value of a slot. The later of two wins on every host.
type edition struct {
	_       struct{} `cbor:",toarray"`
	Slot    slot
	Version int64
	ID      [16]byte
}

func (e edition) compare(other edition) int {
	return cmp.Or(cmp.Compare(e.Version, other.Version), bytes.Compare(e.ID[:], other.ID[:]))
}

// A head is what stays in memory of a slot's value.
type head struct {
	_       struct{} `cbor:",toarray"`
	Edition edition
	Account string
	Under   node.ID
	Stamp   int64
	Cleared bool
}

// slots holds the heads, by topic and by their sender's account. The feed's stamping lock guards it.
type slots struct {
	topics          map[string]map[slot]*head
	filled, cleared map[string]map[slot]*head
	total           int
}

func loadSlots(notes node.Notes) (*slots, error) {
	s := &slots{topics: map[string]map[slot]*head{}, filled: map[string]map[slot]*head{}, cleared: map[string]map[slot]*head{}}
	for from := []byte{noteHead}; ; {
		page, err := notes.Scan([]byte{noteHead}, from, 1024)
		if err != nil || len(page) == 0 {
			return s, err
		}
		for _, note := range page {
			if h := new(head); chain.Decode(note.Value, h) == nil {
				s.put(h)
			}
		}
		from = append(slices.Clone(page[len(page)-1].Key), 0)
	}
}

func (s *slots) get(at slot) *head { return s.topics[at.Topic][at] }

func (s *slots) indexesOf(h *head) map[string]map[slot]*head {
	if h.Cleared {
		return s.cleared
	}
	return s.filled
}

func (s *slots) put(h *head) {
	at := h.Edition.Slot
	s.remove(at)
	file := func(index map[string]map[slot]*head, key string) {
		if index[key] == nil {
			index[key] = map[slot]*head{}
		}
		index[key][at] = h
	}
	file(s.topics, at.Topic)
	file(s.indexesOf(h), h.Account)
	s.total++
}

func (s *slots) remove(at slot) {
	unfile := func(index map[string]map[slot]*head, key string) {
		if delete(index[key], at); len(index[key]) == 0 {
			delete(index, key)
		}
	}
	if h := s.get(at); h != nil {
		unfile(s.topics, at.Topic)
		unfile(s.indexesOf(h), h.Account)
		s.total--
	}
}

// in returns a topic's values, the oldest first.
func (s *slots) in(topic string) []*head {
	all := slices.DeleteFunc(slices.Collect(maps.Values(s.topics[topic])), func(h *head) bool { return h.Cleared })
	slices.SortFunc(all, func(a, b *head) int { return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), a.Edition.compare(b.Edition)) })
	return all
}

// hasRoom is true of any replacement. A client is held to lower limits than another host.
func (s *slots) hasRoom(h *head, fromClient bool) bool {
	old, filled := s.get(h.Edition.Slot), len(s.filled[h.Account])
	switch {
	case old != nil && (h.Cleared || !old.Cleared):
		return true
	case old == nil && s.total >= mostSlots:
		return false
	case h.Cleared:
		return true
	case fromClient:
		topic := h.Edition.Slot.Topic
		return filled < accountSlots && (len(s.topics[topic]) < topicSlots || len(s.in(topic)) < topicSlots)
	}
	return filled < mergedSlots
}

// surplus returns the account's oldest clearing if it has too many.
func (s *slots) surplus(account string) []*head {
	if len(s.cleared[account]) <= keptClearings {
		return nil
	}
	return []*head{slices.MinFunc(slices.Collect(maps.Values(s.cleared[account])), func(a, b *head) int { return a.Edition.compare(b.Edition) })}
}

// freeLocked deletes slots.
func (f *Feed) freeLocked(heads []*head) error {
	for some := range slices.Chunk(heads, 1024) {
		var notes []node.Note
		for _, h := range some {
			notes = append(notes, node.Note{Key: h.Edition.Slot.note(noteHead)}, node.Note{Key: h.Edition.Slot.note(noteValue)})
		}
		if err := f.notes.Put(notes...); err != nil {
			return err
		}
		for _, h := range some {
			f.slots.remove(h.Edition.Slot)
		}
	}
	return nil
}

// counts reports whether a value's sender may still write to its topic, under the same binding.
func (f *Feed) counts(h *head) bool {
	topic, _ := Parse(h.Edition.Slot.Topic)
	return topic.Writable(h.Account, f.Directory) && !f.outlived(topic, h.Under)
}

// wantsLocked reports whether an edition would replace what is here.
func (f *Feed) wantsLocked(e edition) bool {
	h := f.slots.get(e.Slot)
	return h == nil || e.compare(h.Edition) > 0 || e != h.Edition && !f.counts(h)
}

// valueLocked returns nil if a slot's value has been lost to damage, and forgets the slot so that another host supplies it.
func (f *Feed) valueLocked(h *head) (*passing, error) {
	stored, err := f.notes.Get(h.Edition.Slot.note(noteValue))
	if p := new(passing); err == nil && chain.Decode(stored, p) == nil {
		return p, nil
	} else if err == nil {
		f.slots.remove(h.Edition.Slot)
	}
	return nil, err
}

// reviewSlots frees the values of accounts and bindings that have ended, and offers the rest to whoever now hosts them. With nil it takes in all accounts.
func (f *Feed) reviewSlots(changed map[string]bool) error {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	var ended []*head
	for name, heads := range f.slots.topics {
		topic, _ := Parse(name)
		if changed != nil && !changed[topic.first] && !changed[topic.second] {
			continue
		}
		for at, h := range heads {
			if f.Directory.Account(topic.first).Ended() || f.Directory.Account(topic.second).Ended() || f.outlived(topic, h.Under) {
				ended = append(ended, h)
			} else {
				f.offerLocked(at, f.config.Self)
			}
		}
	}
	return f.freeLocked(ended)
}
