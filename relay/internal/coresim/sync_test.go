package coresim

import (
	"math/bits"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/pull"
	"idrelay/relay/internal/sketch"
)

const (
	slowDigest = 30 * time.Second
	// Sizes on a stream, with their framing.
	digestSize  = 52
	requestSize = 64
	refSize     = 72
)

func (m *member) sendDigests() {
	for _, l := range m.links {
		l.sendDigest()
	}
}

func (l *link) remind() {
	if w := l.self.w; !l.ended {
		if w.elapsed-l.lastDigest >= slowDigest {
			l.sendDigest()
		}
		w.after(l.lastDigest+slowDigest-w.elapsed, l.remind)
	}
}

func (l *link) sendDigest() {
	m, w := l.self, l.self.w
	digest, copies := m.linked, m.demand.Copies(w.now())
	l.lastDigest = w.elapsed
	w.tally.syncBytes += digestSize
	l.send(func() {
		if l.far.copies = copies; digest != l.peer.linked || len(l.peer.waiting) > 0 {
			l.far.pull()
		}
	})
}

// lacks returns the messages in a set that the member has not linked.
func (m *member) lacks(theirs messageSet) []*message { return m.w.without(theirs, m.linked) }

func (w *world) without(some, others messageSet) (rest []*message) {
	for i := range some {
		for word := some[i] &^ others[i]; word != 0; word &= word - 1 {
			rest = append(rest, w.messages[64*i+bits.TrailingZeros64(word)])
		}
	}
	return rest
}

// roundTrip asks the peer what it has. One that withholds or has crashed gives nothing.
func (l *link) roundTrip(answered func(theirs messageSet)) {
	l.self.w.tally.syncBytes += requestSize
	l.self.later(l.delay, func() {
		if theirs := l.peer.linked; l.far.ended || l.peer.withholds {
			l.self.later(l.delay, func() { answered(messageSet{}) })
		} else {
			l.self.later(l.delay, func() { answered(theirs) })
		}
	})
}

func (l *link) pull() {
	m, w := l.self, l.self.w
	if l.wanted = l.pulling; l.pulling || l.ended {
		return
	}
	l.pulling = true
	began, ours := w.now(), m.linked
	l.roundTrip(func(theirs messageSet) {
		if theirs != (messageSet{}) {
			w.tally.syncBytes += w.tipsCost(ours, theirs)
		}
		p := m.schedule.Begin(nil, uint64(len(m.lacks(theirs))))
		m.awaitTurn(p, theirs, func() { l.fetch(p, theirs, began) })
	})
}

// tipsCost returns the bytes that it takes to learn the tips that differ. Shared ones cancel in a sketch, and can be left out.
func (w *world) tipsCost(ours, theirs messageSet) (bytes int) {
	own, other := w.differingTips(ours, theirs), w.differingTips(theirs, ours)
	for _, width := range sketch.Widths(len(w.members)) {
		s := sketch.Of(sketch.Salt{byte(w.Uint32())}, width, own)
		if absent, ok, _ := s.Absent(other); ok {
			return bytes + len(s) + refSize*len(absent)
		}
		bytes += len(s) + requestSize
	}
	return bytes + refSize*len(w.members)
}

// differingTips returns a ref that stands for ours of each tenure where the two sets end differently.
func (w *world) differingTips(ours, theirs messageSet) (tips []chain.Ref) {
	for _, msg := range slices.Concat(w.without(ours, theirs), w.without(theirs, ours)) {
		if !slices.ContainsFunc(tips, func(tip chain.Ref) bool { return tip.Tenure == msg.Tenure }) {
			tip := chain.Ref{Tenure: msg.Tenure, ID: msg.PrevRef().ID}
			if ours.has(msg) {
				tip.ID = msg.ID
			}
			tips = append(tips, tip)
		}
	}
	return tips
}

func (m *member) awaitTurn(p *pull.Pull, theirs messageSet, fetch func()) {
	wait := m.schedule.Turn(p, uint64(len(m.lacks(theirs))), m.w.now())
	if wait == 0 {
		fetch()
		return
	}
	until, over := m.w.elapsed+wait, false
	var look func()
	look = func() {
		switch {
		case over:
		case m.w.elapsed < until && m.schedule.Waiting(p, uint64(len(m.lacks(theirs)))):
			m.sittingOut = append(m.sittingOut, look)
		default:
			over = true
			m.awaitTurn(p, theirs, fetch)
		}
	}
	m.sittingOut = append(m.sittingOut, look)
	m.later(wait, look)
}

func (m *member) wakePulls() {
	for _, look := range m.sittingOut {
		m.later(0, look)
	}
	m.sittingOut = nil
}

// fetch asks for what leads up to the peer's tips, and for what waiting messages lack.
func (l *link) fetch(p *pull.Pull, tips messageSet, began time.Time) {
	m, w := l.self, l.self.w
	finish := func() {
		m.schedule.End(p)
		m.wakePulls()
		rest, _ := pull.Done.Rest()
		m.later(rest, func() {
			if l.pulling = false; l.wanted {
				l.pull()
			}
		})
	}
	for _, msg := range m.waiting {
		for _, dependency := range []*message{msg.prev, msg.cited} {
			if !m.stored.has(dependency) {
				tips.add(dependency)
			}
		}
	}
	if len(m.lacks(tips)) == 0 {
		finish()
		return
	}
	l.roundTrip(func(theirs messageSet) {
		var authors []chain.Key
		for _, msg := range m.lacks(tips) {
			if theirs.has(msg) {
				if authors = append(authors, msg.Author); m.store(msg) && m.started < msg.sent {
					w.tally.pulled++
				}
			}
		}
		known := m.knowledge()
		if m.demand.Pulled(known.graph(), known.notes, fanout.Pull{Self: m.key, Authors: authors, Began: began, MaxHops: maxHops, Members: w.scale}, w.now()) {
			m.sendDigests()
		}
		finish()
	})
}
