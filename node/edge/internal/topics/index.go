package topics

import (
	"encoding/binary"
	"slices"

	"idrelay/chain"
	"idrelay/node"
)

// The edge's notes. Topics and client IDs appear only as hashes.
const (
	noteCursor  = 'c' // → the cursor up to which the log is indexed
	noteClock   = 'l' // → a time later than any that has been given out
	noteStamps  = 't' // topic, last stamp → stamps and cursors
	noteClaims  = 'd' // account and client message ID → claim
	noteLater   = 'w' // → cursors of publishes that are not valid yet
	noteHead    = 'h' // topic, key → a last value's head
	noteValue   = 'v' // topic, key → that value
	noteBinding = 'b' // account → progress

	domainSlot  chain.Domain = "edge-slot"
	domainTopic chain.Domain = "edge-topic"
	domainClaim chain.Domain = "edge-claim"

	hashSize = 16
)

// A stamped is where a message is in the log, and when this edge accepted it.
type stamped struct {
	stamp  int64
	cursor uint64
}

// A claim is the first message that had a client message ID.
type claim struct {
	_        struct{} `cbor:",toarray"`
	Message  [16]byte
	Host     node.MemberID
	Content  node.ID
	Stamp    int64
	Accepted int64 // by the clock, which a stamp can run ahead of
}

func number[N int64 | uint64](n N) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// numberAtEnd returns the number in the last 8 bytes, or 0.
func numberAtEnd(b []byte) uint64 {
	if len(b) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(b[len(b)-8:])
}

func topicKey(topic string) []byte {
	hash := domainTopic.Hash([]byte(topic))
	return slices.Clip(append([]byte{noteStamps}, hash[:hashSize]...))
}

func claimKey(account, clientID string) string {
	hash := domainClaim.Hash([]byte(account), []byte{0}, []byte(clientID))
	return string(noteClaims) + string(hash[:hashSize])
}

func (m *Message) content() node.ID { return domainClaim.Hash([]byte(m.Topic), []byte{1}, m.Payload) }

func stampsNote(topic string, run []stamped) node.Note {
	value := make([]byte, 0, 16*len(run))
	for _, s := range run {
		value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(value, uint64(s.stamp)), s.cursor)
	}
	return node.Note{Key: append(topicKey(topic), number(run[len(run)-1].stamp)...), Value: value}
}

// stamps returns up to limit of a topic's messages with stamps in (after, until].
func (f *Feed) stamps(topic string, after, until int64, limit int) (found []stamped, err error) {
	const runsAtOnce = 32
	for prefix := topicKey(topic); after < until; {
		runs, err := f.notes.Scan(prefix, append(prefix, number(max(after, 0)+1)...), runsAtOnce)
		for _, run := range runs {
			for pair := range slices.Chunk(run.Value, 16) {
				s := stamped{int64(numberAtEnd(pair[:min(len(pair), 8)])), numberAtEnd(pair)}
				if s.stamp > until || len(found) == limit {
					return found, nil
				}
				if s.stamp > after {
					found = append(found, s)
				}
			}
			after = max(after, int64(numberAtEnd(run.Key)))
		}
		if err != nil || len(runs) < runsAtOnce {
			return found, err
		}
	}
	return found, nil
}

func (f *Feed) storedClaim(key string) (*claim, error) {
	value, err := f.notes.Get([]byte(key))
	if c := new(claim); value != nil && chain.Decode(value, c) == nil {
		return c, nil
	}
	return nil, err
}

// sweep deletes the notes about messages that are past the horizon.
func (f *Feed) sweep(stop <-chan struct{}) error {
	const pageSize = 512
	oldest := f.now().Add(-Horizon).UnixMilli()
	for _, table := range []byte{noteStamps, noteClaims} {
		for from := []byte{table}; from != nil; {
			select {
			case <-stop:
				return nil
			default:
			}
			page, err := f.notes.Scan([]byte{table}, from, pageSize)
			if from = nil; len(page) == pageSize {
				from = append(slices.Clone(page[pageSize-1].Key), 0)
			}
			page = slices.DeleteFunc(page, func(note node.Note) bool {
				c := claim{Stamp: int64(numberAtEnd(note.Key))}
				return table == noteClaims && chain.Decode(note.Value, &c) != nil || c.Stamp >= oldest
			})
			for i := range page {
				page[i].Value = nil
			}
			if err == nil && len(page) > 0 {
				err = f.notes.Put(page...)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
