package topics

import (
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/socket"
)

const (
	replayPage  = 256
	replayBytes = 256 << 10
	// readAtOnce keeps a page of large messages from being loaded whole before it is cut to size.
	readAtOnce = 32

	fieldDeliver        = 100 // of Envelope
	fieldSubscriptionID = 1   // of DDeliver
)

// A Subscription is one client's interest in a topic.
type Subscription struct {
	ID, Topic string
	Socket    *socket.Socket
	// Issuers are the members who could have the client's token.
	Issuers []node.MemberID

	// Guarded by the feed's stamping lock. Only the client's goroutine sets backlog.
	ended   bool
	backlog *backlog
}

func (m *Message) delivery(stamp int64) *quickring.DDeliver {
	return &quickring.DDeliver{
		Topic: m.Topic, MessageId: m.ULID(), SenderDeviceId: m.Device, SenderAccountId: m.Account,
		ServerTimeMs: stamp, Payload: m.Payload, PayloadType: m.Type,
	}
}

// encode leaves out the subscription's ID, so that all subscribers can share the bytes.
func encode(d *quickring.DDeliver) []byte {
	body, _ := proto.Marshal(d) // its strings came from valid CBOR text
	return body
}

func burstOf(subscription string, bodies [][]byte) *socket.Burst {
	id := protowire.AppendString(protowire.AppendTag(nil, fieldSubscriptionID, protowire.BytesType), subscription)
	burst, head := new(socket.Burst), protowire.AppendTag(make([]byte, 0, 16), fieldDeliver, protowire.BytesType)
	for _, body := range bodies {
		burst.Add(protowire.AppendVarint(head, uint64(len(id)+len(body))), id, body)
	}
	return burst
}

func (s *Subscription) send(bodies [][]byte) { s.Socket.SendBurst(burstOf(s.ID, bodies)) }

func (f *Feed) deliverLocked(topic string, t *topicRound) {
	if len(f.subscribers[topic]) == 0 {
		return
	}
	bodies := make([][]byte, len(t.messages))
	for i, m := range t.messages {
		bodies[i] = encode(m.delivery(t.stamps[i].stamp))
	}
	// Each connection numbers its subscriptions from 1, so most subscribers get the same bytes.
	gate, bursts := f.gateAt(topic), map[string]*socket.Burst{}
	for s := range f.subscribers[topic] {
		switch {
		case !gate.admits(s.Issuers...):
		case s.backlog != nil:
			s.hold(bodies)
		default:
			if bursts[s.ID] == nil {
				bursts[s.ID] = burstOf(s.ID, bodies)
			}
			s.Socket.SendBurst(bursts[s.ID])
		}
	}
}

func (f *Feed) attachLocked(s *Subscription) {
	if s.ended {
		return
	}
	if f.subscribers[s.Topic] == nil {
		f.subscribers[s.Topic] = map[*Subscription]struct{}{}
	}
	f.subscribers[s.Topic][s] = struct{}{}
}

// A Start says what a subscription begins with.
type Start int

// The starts.
const (
	// Retained is for a new subscription. Its caller must go on with SendRetained.
	Retained Start = iota
	// Live is for one that is resumed.
	Live
	// Replayed is for one whose caller goes on with Replay.
	Replayed
)

// Subscribe calls confirm with the topic's time, and then delivers every later message.
func (f *Feed) Subscribe(s *Subscription, start Start, confirm func(timeMs int64)) error {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	if !f.gateAt(s.Topic).admits(s.Issuers...) {
		return ErrBound
	}
	now, err := f.timeLocked(s.Topic)
	if err != nil {
		return err
	}
	if start == Retained && len(f.slots.topics[s.Topic]) > 0 {
		s.backlog = &backlog{values: f.slots.in(s.Topic)}
	}
	if confirm(now); start != Replayed {
		f.attachLocked(s)
	}
	return nil
}

// Unsubscribe ends a subscription's deliveries.
func (f *Feed) Unsubscribe(s *Subscription) {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	s.ended = true
	if delete(f.subscribers[s.Topic], s); len(f.subscribers[s.Topic]) == 0 {
		delete(f.subscribers, s.Topic)
	}
}

// Replay delivers one page of what came after since, at the client's pace. Once
// there is no more, the subscription goes live with no gap and no repeat.
func (f *Feed) Replay(ctx context.Context, s *Subscription, since int64) (next int64, done bool, err error) {
	if !s.Socket.Await(ctx) {
		return 0, true, nil
	}
	f.stamping.Lock()
	last, err := f.lastStamp(s.Topic)
	if done = err != nil || s.ended || last <= since; done && err == nil {
		f.attachLocked(s)
	}
	f.stamping.Unlock()
	if done {
		return 0, true, err
	}
	page, err := f.page(s, "", since, last, replayPage, replayBytes)
	if err != nil {
		return 0, true, err
	}
	bodies := make([][]byte, len(page.Deliveries))
	for i, d := range page.Deliveries {
		bodies[i] = encode(d)
	}
	f.stamping.Lock()
	defer f.stamping.Unlock()
	if !s.ended {
		s.send(bodies)
	}
	return page.ServerTimeMs, false, nil
}

// CatchUp returns up to limit messages after since, within size bytes unless the first alone is more.
func (f *Feed) CatchUp(s *Subscription, since int64, limit, size int) (*quickring.RCatchUp, error) {
	f.stamping.Lock()
	now, err := f.timeLocked(s.Topic)
	f.stamping.Unlock()
	if err != nil {
		return nil, err
	}
	return f.page(s, s.ID, since, now, limit, size)
}

// page reads the stamps in (since, until]. Its time is where the next page begins.
func (f *Feed) page(s *Subscription, subscription string, since, until int64, limit, size int) (*quickring.RCatchUp, error) {
	topic, gate := s.Topic, f.gateAt(s.Topic)
	if !gate.admits(s.Issuers...) {
		return nil, ErrBound
	}
	page, judge := &quickring.RCatchUp{ServerTimeMs: until}, Judge{Directory: f.Directory}
	for {
		stamps, err := f.stamps(topic, since, until, readAtOnce)
		if err != nil || len(stamps) == 0 {
			return page, err
		}
		since = stamps[len(stamps)-1].stamp
		cursors, stampAt := make([]uint64, len(stamps)), map[uint64]int64{}
		for i, s := range stamps {
			cursors[i], stampAt[s.cursor] = s.cursor, s.stamp
		}
		entries, err := f.config.Group.At(cursors...)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			// It may have expired since, or been cut off with its host.
			m, valid := judge.Open(entry)
			if entry.Kind != chain.KindEdgePublish {
				m = f.messageOf(gate.binding, entry)
				valid = m != nil
			}
			if !valid || m.Topic != topic {
				continue
			}
			d := m.delivery(stampAt[entry.Cursor])
			d.SubscriptionId = subscription
			size -= 1 + protowire.SizeBytes(proto.Size(d))
			if n := len(page.Deliveries); n == limit || n > 0 && size < 0 {
				page.HasMore, page.ServerTimeMs = true, page.Deliveries[n-1].ServerTimeMs
				return page, nil
			}
			page.Deliveries = append(page.Deliveries, d)
		}
	}
}
