package relay

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/rangesync"
	"idrelay/relay/internal/wire"
)

const (
	syncIdle     = 30 * time.Second
	pullSpacing  = 50 * time.Millisecond
	pullRetry    = 2 * time.Second
	firstWriteIn = 2 * time.Second

	// A pull waits while gossip, or another pull, is bringing the same events.
	gossipGrace = 200 * time.Millisecond
	pullGrace   = 2 * time.Second
	// leastPace is how many must come in such a while for that to be believed.
	leastPace = 64
)

var errNewer = errors.New("the peer has events of a later protocol version")

// A pull is one in progress.
type pull struct {
	tips     []chain.Ref
	total    uint64
	fetching bool
}

func (g *Group) serveSync(s *Stream) error {
	release, ok := g.syncs.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_syncs")
		return errBusy
	}
	defer release()
	defer g.host.p2p.Hold(s.conn)()
	s.sendBulk()
	s.permitted = func() bool { return g.mayPull(s.Peer) }
	return rangesync.Serve(&s.Framer, g.log)
}

// compare takes a neighbour's digest.
func (l *link) compare(digest chain.ID) {
	g := l.group
	if view := g.log.View(); digest == view.Digest() {
		raise(&g.handedOver, view.Cursor())
		l.newer.Store(false)
		g.markSynced()
		if refs, _, _ := g.log.MissingPayloads(0, 1); len(refs) == 0 && len(g.log.Missing(nil, 1)) == 0 {
			return
		}
	}
	l.wakePuller.Ring()
}

func raise(level *atomic.Uint64, to uint64) {
	for old := level.Load(); old < to && !level.CompareAndSwap(old, to); {
		old = level.Load()
	}
}

// Newer returns the neighbours that hold events of a later protocol version than this node reads, or while it has none, the guests.
// That is their word alone, since such events cannot be verified here.
func (g *Group) Newer() (neighbours []chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for peer, l := range g.links {
		if l.newer.Load() {
			neighbours = append(neighbours, peer)
		}
	}
	for peer, visitor := range g.guests {
		if visitor.newer && len(g.links) == 0 {
			neighbours = append(neighbours, peer)
		}
	}
	slices.SortFunc(neighbours, chain.Key.Compare)
	return neighbours
}

func (g *Group) pullFrom(peer chain.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l := g.links[peer]; l != nil {
		l.wakePuller.Ring()
	}
}

func (l *link) pull() error {
	for {
		select {
		case <-l.wakePuller:
		case <-l.ctx.Done():
			return nil
		}
		wait := pullSpacing
		if err := l.group.pull(l.ctx, l.conn); errors.Is(err, errNewer) {
			if wait = slowDigest; !l.newer.Swap(true) { // each pull would bring the same unreadable events
				l.group.logger.Warn("a member has events of a later protocol version; upgrade idrelay", "peer", l.peer)
				l.group.announce()
			}
		} else if err != nil && l.ctx.Err() == nil {
			l.group.logger.Debug("sync failed", "peer", l.peer, "error", err)
			if wait = pullRetry; errors.Is(err, rangesync.ErrQuota) {
				wait = slowDigest
			}
			l.wakePuller.Ring()
		}
		pause(l.ctx, wait)
	}
}

func (g *Group) puller(conn network.Conn) *rangesync.Puller {
	peer, _ := chain.KeyOf(conn.RemotePeer())
	return &rangesync.Puller{
		Log: g.log, Peer: peer, Stranger: !g.counts(peer),
		Open: func(ctx context.Context) (*wire.Framer, error) {
			s, err := g.host.open(ctx, conn, preface{Tag: g.tag, Service: serviceSync, Paced: true})
			if err != nil {
				return nil, err
			}
			s.receiveBulk(syncIdle, true) // a server that does not pace reads nothing after the request
			context.AfterFunc(ctx, func() { _ = s.Close() })
			return &s.Framer, nil
		},
	}
}

// pull fetches what the peer on a connection has and this node lacks.
func (g *Group) pull(ctx context.Context, conn network.Conn) (err error) {
	puller := g.puller(conn)
	defer func() { g.host.punish(puller.Peer, err) }()
	tips, err := puller.Tips(ctx)
	if err != nil {
		return err
	}
	p := &pull{tips: tips, total: rangesync.Lacking(g.log.View(), tips)}
	g.mu.Lock()
	g.pulls[p] = struct{}{}
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.pulls, p)
		g.announceLocked()
	}()
	g.awaitTurn(ctx, p)
	if err = puller.Pull(ctx, tips); err == nil && !puller.Stranger {
		g.markSynced()
		err = puller.Payloads(ctx)
	}
	if puller.Unreadable > 0 {
		return errors.Join(err, errNewer)
	}
	return err
}

// awaitTurn returns when nothing else is bringing a pull's events fast enough.
func (g *Group) awaitTurn(ctx context.Context, p *pull) {
	for lacking, slow := p.total, false; lacking > 0 && ctx.Err() == nil; {
		var grace time.Duration
		g.mu.Lock()
		if heard := g.lastGossip.Load(); heard > 0 && time.Since(g.started)-time.Duration(heard) < gossipGrace {
			grace = gossipGrace
		}
		for other := range g.pulls {
			if other.fetching {
				grace = pullGrace
			}
		}
		p.fetching = grace == 0 || slow
		g.mu.Unlock()
		if p.fetching {
			return
		}
		before := lacking
		lacking = g.awaitProgress(ctx, p.tips, grace)
		slow = before-min(lacking, before) < leastPace
	}
}

// awaitProgress waits until no tip is lacking, or no other pull is fetching, or
// grace has passed. It returns how many events are still lacking.
func (g *Group) awaitProgress(ctx context.Context, tips []chain.Ref, grace time.Duration) uint64 {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for {
		changed, view := g.Changed(), g.log.View()
		lacking := rangesync.Lacking(view, tips)
		if lacking == 0 || ctx.Err() != nil || grace == pullGrace && !g.fetching() {
			return lacking
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (g *Group) fetching() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for p := range g.pulls {
		if p.fetching {
			return true
		}
	}
	return false
}

func (g *Group) markSynced() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.syncedAt = time.Now()
	g.announceLocked()
}

// Progress returns how far the largest pull under way has come, in events. The total is 0 if there is none.
func (g *Group) Progress() (done, total uint64) {
	view := g.log.View()
	g.mu.Lock()
	var largest pull
	for p := range g.pulls {
		if p.total > largest.total {
			largest = *p
		}
	}
	g.mu.Unlock()
	return largest.total - min(largest.total, rangesync.Lacking(view, largest.tips)), largest.total
}

// AwaitFirstWrite holds back a node that has just started until it has synced
// with a member, or for 2 s. If it was restored from a backup, writing sooner
// would fork its chain; so it also waits for as long as its own events keep coming.
func (g *Group) AwaitFirstWrite(ctx context.Context) error {
	deadline := g.started.Add(firstWriteIn)
	for last := g.log.View(); !g.released.Load(); {
		changed, view := g.Changed(), g.log.View()
		synced, behind := g.ownHistory(view)
		if behind && view != last {
			deadline, last = time.Now().Add(pullGrace+firstWriteIn), view
		}
		if !behind && (synced || view.State().Size() == 1) || !time.Now().Before(deadline) {
			g.released.Store(true)
			break
		}
		select {
		case <-changed:
		case <-view.Replaced():
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// ownHistory reports whether the node has synced with anyone, and whether a peer has own events that it lacks.
func (g *Group) ownHistory(view *eventstore.View) (synced, behind bool) {
	var tips []chain.Ref
	g.mu.Lock()
	synced = !g.syncedAt.IsZero()
	for p := range g.pulls {
		tips = append(tips, p.tips...)
	}
	g.mu.Unlock()
	own := view.State().Member(g.host.self)
	return synced, slices.ContainsFunc(tips, func(tip chain.Ref) bool {
		return (own == nil || tip.Tenure == own.ID) && !view.Has(tip)
	})
}
