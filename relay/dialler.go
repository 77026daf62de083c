package relay

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/bell"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/scale"
)

const lostBridgeTime = 30 * 24 * time.Hour

// A dialler does what the planner in package dial says: it makes the attempts, and drops the spare links.
type dialler struct {
	g    *Group
	wake bell.Bell
	// saving has one place, so that an older address book is never written over a newer.
	saving chan struct{}

	mu      sync.Mutex
	planner *dial.Planner
}

func newDialler(g *Group) *dialler {
	return &dialler{g: g, wake: bell.New(), saving: make(chan struct{}, 1), planner: dial.NewPlanner(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
}

// consult lends the planner, and its contacts, to a function.
func (d *dialler) consult(use func(*dial.Planner)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use(d.planner)
}

// tell is consult for a function that changes what should be done.
func (d *dialler) tell(news func(*dial.Planner)) {
	d.consult(news)
	d.wake.Ring()
}

// tellOf drops news of a member who has just been removed, which would make it a contact again.
func (d *dialler) tellOf(member chain.Key, news func(*dial.Planner)) {
	d.tell(func(p *dial.Planner) {
		if d.g.may(group.Carry, member) {
			news(p)
		}
	})
}

// run keeps the group's links and its address book up to date.
func (d *dialler) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var nextBook time.Time
	for {
		select {
		case <-d.wake:
		case <-timer.C:
		case <-d.g.ctx.Done():
			d.saveBookIfDue(true)
			return
		}
		now := time.Now()
		online, wake, unsaved := d.plan(now)
		pruning := d.prune()
		if !now.Before(nextBook) {
			if d.saveBookIfDue(now.Sub(nextBook) > bookRefresh) {
				nextBook = now.Add(bookSpacing)
			}
		} else if unsaved && nextBook.Before(wake) {
			wake = nextBook
		}
		if !pruning {
			pause(d.g.ctx, online.Rest())
		}
		timer.Reset(time.Until(wake))
	}
}

// plan starts the attempts that are due, and returns when to look again.
func (d *dialler) plan(now time.Time) (online scale.Others, wake time.Time, unsaved bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	links, routes := d.g.links.all(), d.g.topology.routes()
	online = scale.Others(len(routes))
	attempts, wake := d.planner.Plan(dial.Surroundings{
		Links: len(links), Online: online, Diallable: d.diallable,
		Linked: func(key chain.Key) bool { return links[key] != nil },
		Routed: func(key chain.Key) bool { _, ok := routes[key]; return ok },
	}, now)
	for _, c := range attempts {
		addrs := c.Addresses()
		d.g.spawn(func() { d.attempt(c, addrs) })
	}
	return online, wake, d.planner.Unsaved
}

func (d *dialler) diallable(c *dial.Contact) bool {
	h := d.g.host
	if h.pin != nil {
		return c.Key == h.pin.Key && (c.Introduced || d.g.may(group.Carry, h.self) || len(c.Proven) > 0)
	}
	if !c.Introduced && !d.g.may(group.Carry, c.Key) && lostBridge(d.g.state(), c) && len(d.g.links.all()) > 0 {
		return false
	}
	return len(c.Claimed)+len(c.Proven) > 0 || h.p2p.Connected(c.Key)
}

// prune drops a spare link, and reports whether one is on its way out.
func (d *dialler) prune() (pruning bool) {
	all := d.g.links.all()
	links := make([]dial.Link, 0, len(all))
	for peer, l := range all {
		links = append(links, dial.Link{Peer: peer, InUse: l.streams.Load() > 0, Ending: l.ctx.Err() != nil})
	}
	var spare chain.Key
	d.consult(func(p *dial.Planner) {
		d.g.topology.read(func(notes reach.Table) { spare, pruning = p.Prune(d.g.host.self, links, notes) })
	})
	if pruning {
		all[spare].end()
	}
	return pruning
}

func (d *dialler) attempt(c *dial.Contact, addrs []ma.Multiaddr) {
	err, outcome := d.link(c.Key, addrs), dial.Succeeded
	if err != nil {
		d.g.logger.Debug("no link yet", "peer", c.Key)
		if outcome = dial.Failed; errors.Is(err, errEnded) {
			outcome = dial.Dismissed
		}
	}
	d.tell(func(p *dial.Planner) {
		if err != nil && !errors.Is(err, errBusy) {
			c.Tried, c.Failure = time.Now(), describeFailure(err, c.Addresses())
		}
		p.Finished(c, outcome, d.g.topology.routed(c.Key), time.Now())
	})
}

// link makes a link or, where either side does not know the other as a member, has them meet.
func (d *dialler) link(peer chain.Key, addrs []ma.Multiaddr) error {
	g := d.g
	conn, err := g.punches.connect(g.ctx, peer, addrs)
	if err != nil {
		return dialFailure{err}
	}
	if g.may(group.Carry, peer, g.host.self) {
		if err = g.handshakes.open(g.ctx, conn, peer); err == nil || errors.Is(err, errBusy) {
			return err
		}
	}
	if err := g.meet(g.ctx, conn); err != nil {
		return err
	}
	if !g.may(group.Carry, peer, g.host.self) {
		return errNotServed
	}
	return g.handshakes.open(g.ctx, conn, peer)
}

// enforce keeps as contacts the members, and those whom a ticket named and who are not yet known to be members.
func (d *dialler) enforce(now *group.State, carried func(chain.Key) bool, newcomers []chain.Key) {
	d.tell(func(p *dial.Planner) {
		p.Remove(func(c *dial.Contact) bool {
			return !now.May(c.Key, group.Carry) && (!c.Introduced || carried(c.Key)) && !lostBridge(now, c)
		})
		for _, key := range newcomers {
			p.Add(key, time.Now()).RetrySoon()
		}
	})
}

// lostBridge reports whether a contact is a bridge that was removed lately, and that none has replaced. A thief may
// have removed it, and then it is where a recovery will show first. So a node that has no link goes on trying it.
func lostBridge(state *group.State, c *dial.Contact) bool {
	isBridge := func(t *group.Tenure) bool { return t.Role == group.Bridge }
	return time.Since(c.Seen) < lostBridgeTime && slices.ContainsFunc(state.TenuresOf(c.Key), isBridge) && !slices.ContainsFunc(state.Members(), isBridge)
}

// connected takes a connection that has been made, by either end.
func (d *dialler) connected(peer chain.Key) {
	d.consult(func(p *dial.Planner) {
		if c := p.Contact(peer); c != nil && c.DialledIn(time.Now()) {
			d.g.changes.announce() // a hole punch may be waiting for it
		} else if c != nil {
			d.wake.Ring()
		}
	})
}

func (d *dialler) retryAll() {
	d.tell(func(p *dial.Planner) {
		for _, c := range p.Contacts() {
			c.RetrySoon()
		}
	})
}

// Prefer makes the node seek direct links to some members for a purpose, however many links it has.
func (g *Group) Prefer(purpose string, members []chain.Key) {
	g.dialler.consult(func(p *dial.Planner) {
		if p.Prefer(purpose, members) {
			g.dialler.wake.Ring()
		}
	})
}
