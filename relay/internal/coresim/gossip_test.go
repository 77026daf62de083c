package coresim

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/envelope"
	"idrelay/relay/internal/fanout"
)

// A message is an event that was published in the simulation.
type message struct {
	*chain.Event
	number int
	// prev is its author's message before, and cited the latest of another's that the author had. Either may be nil.
	prev, cited *message
	// sent is when it was published, and spread how long it took to the last member so far that was online by then.
	sent, spread time.Duration
}

// A messageSet has a bit for each of a world's messages.
type messageSet [4]uint64

func (s *messageSet) add(m *message) { s[m.number/64] |= 1 << (m.number % 64) }

func (s *messageSet) has(m *message) bool { return m == nil || s[m.number/64]&(1<<(m.number%64)) != 0 }

// State and Has make a member the gate's history. Every member has every act.
func (m *member) State() *group.State { return m.w.state }

func (m *member) Has(ref chain.Ref) bool { return m.linked.has(m.w.byID[ref.ID]) }

func (m *member) compose(draft chain.Draft, after ...chain.Ref) *chain.Event {
	e := must(chain.Compose(chain.Header{Group: m.w.id, Author: m.key, Tenure: m.tip.Tenure, Seq: m.tip.Seq + 1, Prev: m.tip.ID, After: after}, draft))
	m.signer.SignEvents(e)
	return e
}

func (m *member) publish() {
	w := m.w
	var after []chain.Ref
	if m.news != nil {
		after = append(after, m.news.Ref())
	}
	e := m.compose(chain.Draft{Kind: "chat.message", Payload: make([]byte, 256)}, after...)
	msg := &message{Event: e, number: len(w.messages), prev: m.last, cited: m.news, sent: w.elapsed}
	w.messages, w.byID[e.ID], m.tip, m.last = append(w.messages, msg), msg, e.Ref(), msg
	m.seen.add(msg)
	m.store(msg)
	data := envelope.Pack([]*chain.Event{e})[0]
	for _, l := range m.links {
		l.send(func() { l.far.takeEnvelope(msg, data) })
	}
}

func (l *link) takeEnvelope(msg *message, data []byte) {
	m, w := l.self, l.self.w
	if w.tally.copies++; m.seen.has(msg) {
		return // gossipsub drops it
	}
	m.seen.add(msg)
	env, _ := m.gate.Inspect(m, l.peer.key, data, envelope.Name(data))
	if env == nil {
		return
	}
	m.schedule.HeardGossip(w.now())
	decision := m.gate.Accept(m, env)
	if m.store(msg) {
		w.tally.hops[env.Trail.Len()]++
	}
	if decision.Pull {
		l.pull()
	}
	if !decision.Forward || m.withholds {
		return
	}
	neighbours := make([]fanout.Neighbour, len(m.links))
	for i, n := range m.links {
		neighbours[i] = fanout.Neighbour{Key: n.peer.key, Copies: n.copies}
	}
	to := m.knowledge().graph().Forward(m.key, neighbours, fanout.Envelope{Origin: msg.Author, From: l.peer.key, MaxHops: maxHops})
	if len(to) == 0 {
		return
	}
	onward := env.Forward(m.signer, l.peer.key, w.now().UnixMilli())
	for _, n := range m.links {
		if slices.Contains(to, n.peer.key) {
			n.send(func() { n.far.takeEnvelope(msg, onward) })
		}
	}
}

// store takes a message, links all that then have their dependencies, and reports whether it was new.
func (m *member) store(msg *message) (fresh bool) {
	if m.stored.has(msg) {
		return false
	}
	m.stored.add(msg)
	m.waiting = append(m.waiting, msg)
	for {
		i := slices.IndexFunc(m.waiting, func(next *message) bool { return m.linked.has(next.prev) && m.linked.has(next.cited) })
		if i < 0 {
			return true
		}
		m.link(m.waiting[i])
		m.waiting = slices.Delete(m.waiting, i, i+1)
	}
}

func (m *member) link(msg *message) {
	w := m.w
	if m.linked.add(msg); msg.Author != m.key {
		m.news = msg
		if m.started < msg.sent {
			msg.spread = w.elapsed - msg.sent
			w.tally.delays = append(w.tally.delays, msg.spread)
		}
	}
	m.wakePulls()
	if !m.digestDue {
		m.digestDue = true
		m.later(w.scale.DigestWait(), func() {
			m.digestDue = false
			m.sendDigests()
		})
	}
}
