package relay

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay/internal/gate"
	"idrelay/relay/internal/gossip"
	"idrelay/relay/internal/scale"
)

// A Group is a host's presence in one group.
//
// It only joins its parts together. Each part has its own state and lock, and holds no lock across a call into
// libp2p. Only links, notes and the dialler call another part with a lock held: the first two tell the dialler and
// the topology of changes, in order, and the dialler reads the topology.
type Group struct {
	*scope
	host    *Host
	log     *eventstore.Log
	tag     chain.ID
	logger  *slog.Logger
	topic   *gossip.Topic
	gate    *gate.Gate
	changes changes

	// Staying connected.
	dialler    *dialler
	punches    *punches
	handshakes *handshakes
	links      *links
	notes      *notes
	topology   *topology

	// Keeping the log whole.
	syncer   *syncer
	handover handover

	// Streams between any two members.
	streams   *streams
	tunnels   *tunnels
	transfers quota

	// Coming and going.
	admissions *admissions
	guests     *guests
	departure  *departure
}

func newGroup(h *Host, log *eventstore.Log) (_ *Group, err error) {
	g := &Group{
		scope: newScope(h.scope), host: h, log: log, tag: tagOf(log.ID()), logger: h.config.Logger.With("group", log.ID().Short()),
		gate: gate.New(log.ID(), h.self), transfers: quota{each: transfersAtOnce, all: 32},
	}
	defer func() {
		if err != nil {
			g.end()
		}
	}()
	g.dialler, g.punches, g.handshakes = newDialler(g), newPunches(g), newHandshakes(g)
	g.links, g.notes, g.topology = newLinks(g), newNotes(g), newTopology(g)
	g.syncer, g.streams, g.tunnels = newSyncer(g), newStreams(g), newTunnels(g)
	g.admissions, g.guests, g.departure = newAdmissions(g), newGuests(g), &departure{g: g}
	if err := errors.Join(g.dialler.loadBook(), g.departure.load()); err != nil {
		return nil, err
	}
	if g.topic, err = gossip.Open(g.ctx, h.p2p, g.tag.String(), g.takeEnvelope, h.config.Dropped); err != nil {
		return nil, err
	}
	g.Serve(servicePing, group.Carry, servePing)
	g.Serve(serviceBlob, group.Carry, g.serveBlobs)
	g.Serve(servicePunch, group.Carry, g.punches.serve)
	g.Serve(servicePassed, group.Carry, h.parent.servePassed(g))
	log.OnWritten(g.Broadcast)
	return g, nil
}

func (g *Group) start() {
	for _, task := range []func(){g.follow, g.dialler.run, g.notes.run, repairer{g}.run} {
		g.spawn(task)
	}
}

// Log returns the group's events.
func (g *Group) Log() *eventstore.Log { return g.log }

func (g *Group) state() *group.State { return g.log.View().State() }

// may reports whether all of some peers have a capability now.
func (g *Group) may(needs group.Capability, peers ...chain.Key) bool {
	state := g.state()
	return !slices.ContainsFunc(peers, func(peer chain.Key) bool { return !state.May(peer, needs) })
}

func (g *Group) save(key, value []byte) error {
	return g.log.Put(eventstore.Pair{Key: key, Value: value})
}

// Changed is closed at the next change to links, routes, syncing or who reads what.
func (g *Group) Changed() <-chan struct{} { return g.changes.next() }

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
				due = time.After(scale.Others(view.State().Size() - 1).DigestWait())
			}
		case <-due:
			due = nil
			g.links.sendDigests(false)
		case <-g.ctx.Done():
			return
		}
	}
}

// enforce brings the parts into line with the membership. before is nil at the start.
func (g *Group) enforce(before, now *group.State) {
	carried := func(peer chain.Key) bool { return before != nil && before.May(peer, group.Carry) }
	var newcomers []chain.Key
	since := before
	if !carried(g.host.self) { // to a node that joins, everyone is new
		since = nil
	}
	for _, t := range now.ChangedSince(since) {
		if t.Author != g.host.self && now.Member(t.Author) == t && (since == nil || !carried(t.Author)) {
			newcomers = append(newcomers, t.Author)
		}
	}
	g.links.enforce(now)
	g.streams.enforce()
	g.dialler.enforce(now, carried, newcomers)
	g.notes.expect(newcomers)
	g.topology.forget(func(author chain.Key) bool { return author != g.host.self && !now.May(author, group.Carry) })
	if now.Rules() == group.Encrypted { // who reads what can change with no link changing
		g.changes.announce()
	}
}

// moved reacts to a change of this host's addresses: old failures say nothing about the new network.
func (g *Group) moved() {
	g.dialler.retryAll()
	g.notes.renew()
}
