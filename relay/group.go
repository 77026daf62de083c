package relay

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/relay/internal/envelope"
	"idrelay/relay/internal/gossip"
	"idrelay/relay/internal/reach"
)

const handOverTime = 2 * time.Second

// A Group is a host's presence in one group.
type Group struct {
	*scope
	host    *Host
	log     *eventstore.Log
	tag     chain.ID
	logger  *slog.Logger
	topic   *gossip.Topic
	started time.Time

	accepted                                                          *simplelru.LRU[chain.ID, struct{}] // the gate's alone
	lastGossip                                                        atomic.Int64                       // as time since started
	written, handedOver                                               atomic.Uint64                      // cursors: of the last own event, and of the last view that a neighbour shared
	released                                                          atomic.Bool                        // the first write need not be held
	admitting                                                         *semaphore.Weighted
	syncs, transfers, served, splices, splicesByOrigin, splicesOnward quota
	wakeTend                                                          bell.Bell

	mu        sync.Mutex
	changed   chan struct{}
	links     map[chain.Key]*link
	contacts  map[chain.Key]*contact
	guests    map[chain.Key]*guest
	pulls     map[*pull]struct{}
	syncedAt  time.Time
	notes     reach.Table
	routes    map[chain.Key][]chain.Key // nil when out of date
	unheard   []chain.Key               // newcomers, whose notes are dropped if they come before their admission
	serial    uint64
	noteDue   bool
	bookDue   bool
	notice    []*group.Act
	offers    map[string][]byte
	preferred map[string][]chain.Key // by purpose
	services  map[string]registration
	streams   map[*Stream][]requirement
	suspects  map[chain.Key]suspicion
}

func newGroup(h *Host, log *eventstore.Log) (_ *Group, err error) {
	g := &Group{
		scope: newScope(h.scope), host: h, log: log, tag: tagOf(log.ID()), logger: h.config.Logger.With("group", log.ID().Short()), started: time.Now(),
		admitting: semaphore.NewWeighted(1), syncs: quota{each: 4, all: 64}, wakeTend: bell.New(),
		transfers: quota{each: 8, all: 32}, served: quota{each: 96, all: 4096}, splices: quota{each: 192, all: 1024},
		splicesByOrigin: quota{each: 64, all: 1024}, splicesOnward: quota{each: 96, all: 1024},
		services: map[string]registration{servicePing: {group.Carry, servePing}}, streams: map[*Stream][]requirement{}, suspects: map[chain.Key]suspicion{},
		changed: make(chan struct{}), links: map[chain.Key]*link{}, contacts: map[chain.Key]*contact{},
		guests: map[chain.Key]*guest{}, pulls: map[*pull]struct{}{}, notes: reach.Table{}, noteDue: true,
	}
	defer func(s *scope) {
		if err != nil {
			s.end()
		}
	}(g.scope)
	g.accepted, _ = simplelru.NewLRU[chain.ID, struct{}](8192, nil)
	if err := g.loadBook(); err != nil {
		return nil, err
	}
	if err := g.loadNotice(); err != nil {
		return nil, err
	}
	if g.topic, err = gossip.Open(g.ctx, h.p2p, g.tag.String(), g.gate, h.config.Dropped); err != nil {
		return nil, err
	}
	g.Serve(serviceBlob, group.Carry, g.serveBlobs)
	g.Serve(servicePunch, group.Carry, g.servePunch)
	g.offers, g.preferred = map[string][]byte{}, map[string][]chain.Key{}
	log.OnWritten(g.Broadcast)
	return g, nil
}

// Log returns the group's events.
func (g *Group) Log() *eventstore.Log { return g.log }

func (g *Group) state() *group.State { return g.log.View().State() }

func (g *Group) counts(peer chain.Key) bool { return g.state().Member(peer) != nil }

// Broadcast gossips events of one author. The log's own writes go out by themselves.
func (g *Group) Broadcast(events []*chain.Event) {
	raise(&g.written, g.log.View().Cursor())
	for _, data := range envelope.Pack(events) {
		if g.topic.Publish(g.ctx, data) != nil {
			g.host.config.Dropped("gossip_stopped")
		}
	}
}

// Changed is closed at the next change to links, routes or syncing.
func (g *Group) Changed() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}

func (g *Group) announce() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.announceLocked()
}

func (g *Group) announceLocked() {
	close(g.changed)
	g.changed = make(chan struct{})
}

// follow reacts to commits. Any change leads to a digest, whether or not its
// events were forwarded: that covers the hop cap, full queues and relays that withhold.
func (g *Group) follow() {
	view := g.log.View()
	g.enforce(nil, view.State())
	var due <-chan time.Time
	for {
		select {
		case <-view.Replaced():
			before := view.State()
			if view = g.log.View(); view.State() != before {
				g.enforce(before, view.State())
			}
			if due == nil {
				due = time.After(scale(view.State().Size() - 1).digestWait())
			}
		case <-due:
			due = nil
			g.eachLink(func(l *link) { l.queue(func() { l.digestDue = true }) })
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *Group) eachLink(do func(*link)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, l := range g.links {
		do(l)
	}
}

// enforce brings links, contacts and notes into line with the membership.
func (g *Group) enforce(before, now *group.State) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for peer, l := range g.links {
		if now.Member(peer) == nil {
			l.dismiss()
		}
	}
	for s, parties := range g.streams {
		if slices.ContainsFunc(parties, func(r requirement) bool { return !now.May(r.party, r.needs) }) {
			s.Abort()
		}
	}
	for peer, c := range g.contacts {
		if now.Member(peer) == nil && (!c.introduced || before != nil && before.Member(peer) != nil) {
			delete(g.contacts, peer)
			delete(g.notes, peer)
			g.bookDue = true
		}
	}
	rejoined := before == nil || before.Member(g.host.self) == nil
	for _, t := range now.Members() {
		if t.Author != g.host.self && (rejoined || before.Member(t.Author) == nil) {
			g.contactLocked(t.Author).retrySoon()
			g.unheard = append(g.unheard, t.Author)
		}
	}
	g.topologyChangedLocked()
}

// HandOver waits until a neighbour has all that this node has written, if there
// is a neighbour, or until ctx ends.
func (g *Group) HandOver(ctx context.Context) {
	for written := g.written.Load(); g.handedOver.Load() < written; {
		linked := false
		g.eachLink(func(l *link) {
			linked = true
			l.queue(func() { l.digestDue, l.echoWanted = true, true })
		})
		select {
		case <-g.Changed():
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return
		}
		if !linked {
			return
		}
	}
}
