package coresim

import (
	"math/rand/v2"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/fanout"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/gate"
	"idrelay/relay/internal/pull"
	"idrelay/relay/internal/reach"
)

const (
	// contacts is how many members each one starts with. A real node has them all, which 10,000 cannot in one process.
	contacts = 64
	dialTime = 5 * time.Second
	silence  = 10 * time.Second
)

// A member is what outlasts a crash.
type member struct {
	w      *world
	signer *chain.Signer
	key    chain.Key
	tip    chain.Ref
	// last is its own latest message, and news the latest of another's that it has linked.
	last, news *message
	linked     messageSet
	withholds  bool
	lag        time.Duration
	*run
}

// A run is a member from a start until a crash.
type run struct {
	started  time.Duration
	links    []*link
	planner  *dial.Planner
	gate     *gate.Gate
	schedule pull.Schedule
	demand   fanout.Demand

	seen, stored       messageSet
	waiting            []*message
	sittingOut         []func()
	noteDue, digestDue bool
	nextNote           time.Duration
}

// A link is one end's state. What is sent on it arrives in order, after its delay.
type link struct {
	self, peer      *member
	far             *link
	delay, since    time.Duration
	lastDigest      time.Duration
	copies          int
	ended           bool
	pulling, wanted bool
}

func (w *world) newMember() *member {
	m := &member{w: w, signer: w.newSigner(), lag: w.between(w.scale.Rest(), w.longestLag())}
	m.key = m.signer.Key()
	w.members, w.byKey[m.key] = append(w.members, m), m
	return m
}

// start brings a member online, knowing where to find some of others.
func (m *member) start(others []*member) {
	w := m.w
	m.run = &run{started: w.elapsed, planner: dial.NewPlanner(rand.NewPCG(w.Uint64(), 0)), gate: gate.New(w.id, m.key), stored: m.linked}
	for range min(contacts, 4*len(others)) {
		if other := others[w.IntN(len(others))]; other != m {
			m.planner.Add(other.key, w.now())
		}
	}
	m.tend()
}

// crash tells nobody.
func (m *member) crash() {
	for _, l := range m.links {
		l.ended = true
		m.w.after(silence, l.far.end)
	}
	m.w.tally.ends -= len(m.links)
	m.run = nil
}

// later does something unless the member has crashed by then.
func (m *member) later(wait time.Duration, do func()) {
	run := m.run
	m.w.after(wait, func() {
		if m.run == run {
			do()
		}
	})
}

// knowledge returns the notes that have reached the member.
func (m *member) knowledge() *snapshot {
	all := m.w.snapshots
	i := len(all) - 1
	for i > 0 && all[i].taken > m.w.elapsed-m.lag {
		i--
	}
	return all[i]
}

func (m *member) linkedTo(key chain.Key) bool {
	return slices.ContainsFunc(m.links, func(l *link) bool { return l.peer.key == key })
}

// routed takes it that whoever has a link has a route, since few are more than max-hops away.
func (m *member) routed(key chain.Key) bool {
	notes := m.knowledge().notes
	note := notes[key]
	return m.linkedTo(key) || len(m.links) > 0 && note != nil && slices.ContainsFunc(note.Neighbours, func(n chain.Key) bool { return notes[n].Claims(key) })
}

// tend plans now and then, where a real node does for each note.
func (m *member) tend() {
	m.plan()
	m.later(m.w.between(5*time.Second, 10*time.Second), m.tend)
}

func (m *member) plan() {
	w := m.w
	attempts, _ := m.planner.Plan(dial.Surroundings{
		Links: len(m.links), Online: w.scale, Linked: m.linkedTo, Routed: m.routed, Diallable: func(*dial.Contact) bool { return true },
	}, w.now())
	for _, c := range attempts {
		peer, delay := w.byKey[c.Key], w.between(10*time.Millisecond, 50*time.Millisecond)
		wait := 6 * delay
		if peer.run == nil {
			wait = dialTime
		}
		m.later(wait, func() {
			outcome := dial.Failed
			if peer.run != nil && !peer.linkedTo(m.key) && !m.linkedTo(peer.key) {
				outcome = dial.Succeeded
				near, far := &link{self: m, peer: peer, delay: delay}, &link{self: peer, peer: m, delay: delay}
				near.far, far.far = far, near
				near.begin()
				far.begin()
			}
			m.planner.Finished(c, outcome, m.routed(c.Key), w.now())
		})
	}
}

// changedLinks has the member issue a note, drop what is spare and dial for what it lacks.
func (m *member) changedLinks() {
	w := m.w
	if m.noteDue {
		return
	}
	m.noteDue = true
	m.later(max(0, m.nextNote-w.elapsed), func() {
		for m.prune() {
		}
		note := &reach.Note{Serial: uint64(w.now().UnixMilli()), Addrs: typicalAddrs, Features: feature.Own, Heard: w.now()}
		for _, l := range m.links {
			note.Neighbours = append(note.Neighbours, l.peer.key)
		}
		note.Sign(m.signer, w.id)
		w.notes[m.key], w.noted, m.noteDue, m.nextNote = note, true, false, w.elapsed+w.scale.NoteSpacing()
		w.tally.noteFlooded(note)
		m.plan()
	})
}

// typicalAddrs take as much as QUIC and TCP do, over IPv4 and IPv6.
var typicalAddrs = [][]byte{make([]byte, 11), make([]byte, 8), make([]byte, 23), make([]byte, 20)}

func (m *member) prune() (dropped bool) {
	links := make([]dial.Link, len(m.links))
	for i, l := range m.links {
		links[i].Peer = l.peer.key
	}
	spare, found := m.planner.Prune(m.key, links, m.knowledge().notes)
	if found {
		l := m.links[slices.Index(links, dial.Link{Peer: spare})]
		l.send(l.far.end)
		l.end()
	}
	return found
}

func (l *link) begin() {
	m, w := l.self, l.self.w
	m.links, l.since = append(m.links, l), w.elapsed
	m.planner.Linked(l.peer.key, nil, w.now())
	m.changedLinks()
	w.tally.linkBegun(w.notes[m.key], len(w.notes))
	l.sendDigest()
	l.remind()
}

func (l *link) end() {
	if m := l.self; !l.ended {
		l.ended, m.links = true, slices.DeleteFunc(m.links, func(other *link) bool { return other == l })
		m.planner.Unlinked(l.peer.key, m.w.elapsed-l.since, m.w.now())
		m.w.tally.ends--
		m.changedLinks()
	}
}

// send has something happen at the far end.
func (l *link) send(arrive func()) {
	l.self.w.after(l.delay, func() {
		if !l.far.ended {
			arrive()
		}
	})
}
