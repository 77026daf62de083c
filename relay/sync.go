package relay

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/pull"
	"idrelay/relay/internal/rangesync"
	"idrelay/relay/internal/wire"
)

const syncIdle = 30 * time.Second

var errNewer = errors.New("the peer has events of a later protocol version")

// A syncer serves pulls, and makes this node's own when the schedule in package pull says so.
type syncer struct {
	g       *Group
	serving quota
	started time.Time
	// released says that the first write need not be held.
	released atomic.Bool

	mu       sync.Mutex
	schedule pull.Schedule
	syncedAt time.Time
}

func newSyncer(g *Group) *syncer {
	return &syncer{g: g, serving: quota{each: 4, all: 64}, started: time.Now()}
}

func (sy *syncer) serve(s *Stream) error {
	g := sy.g
	release, ok := sy.serving.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_syncs")
		return errBusy
	}
	defer release()
	defer g.host.p2p.Hold(s.conn)()
	s.sendBulk()
	g.streams.guard(s, func() bool { return g.guests.mayPull(s.Peer) })
	return rangesync.Serve(&s.Framer, g.log)
}

// compare takes a neighbour's digest.
func (sy *syncer) compare(l *link, digest chain.ID) {
	g := sy.g
	if view := g.log.View(); digest == view.Digest() {
		raise(&g.handover.shared, view.Cursor())
		l.newer.Store(false)
		sy.markSynced()
		if refs, _, _ := g.log.MissingPayloads(0, 1); len(refs) == 0 && len(g.log.Missing(nil, 1)) == 0 {
			return
		}
	}
	l.wakePuller.Ring()
}

func (sy *syncer) heardGossip() {
	sy.mu.Lock()
	defer sy.mu.Unlock()
	sy.schedule.HeardGossip(time.Now())
}

// pullOnDemand pulls from a neighbour each time that the link's bell is rung, for as long as the link lasts.
func (sy *syncer) pullOnDemand(l *link) error {
	for {
		select {
		case <-l.wakePuller:
		case <-l.ctx.Done():
			return nil
		}
		err := sy.pull(l.ctx, l.conn)
		outcome := outcomeOf(err)
		if outcome == pull.Newer && !l.newer.Swap(true) {
			sy.g.logger.Warn("a member has events of a later protocol version; upgrade idrelay", "peer", l.peer)
			sy.g.changes.announce()
		}
		rest, again := outcome.Rest()
		if again && l.ctx.Err() == nil {
			sy.g.logger.Debug("sync failed", "peer", l.peer, "error", err)
			l.wakePuller.Ring()
		}
		pause(l.ctx, rest)
	}
}

func outcomeOf(err error) pull.Outcome {
	switch {
	case err == nil:
		return pull.Done
	case errors.Is(err, errNewer):
		return pull.Newer
	case errors.Is(err, rangesync.ErrQuota):
		return pull.Wasteful
	}
	return pull.Failed
}

func (sy *syncer) puller(conn p2p.Conn) *rangesync.Puller {
	g := sy.g
	peer := p2p.PeerOf(conn)
	return &rangesync.Puller{
		Log: g.log, Peer: peer, Stranger: !g.may(group.Carry, peer),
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
func (sy *syncer) pull(ctx context.Context, conn p2p.Conn) (err error) {
	g, puller, began := sy.g, sy.puller(conn), time.Now()
	defer func() { g.host.punish(puller.Peer, err) }()
	puller.Features = g.topology.featuresOf(puller.Peer)
	tips, err := puller.Tips(ctx)
	if err != nil {
		return err
	}
	lacking := rangesync.Lacking(g.log.View(), tips)
	sy.mu.Lock()
	p := sy.schedule.Begin(tips, lacking)
	sy.mu.Unlock()
	defer func() {
		sy.mu.Lock()
		sy.schedule.End(p)
		sy.mu.Unlock()
		g.changes.announce()
	}()
	sy.awaitTurn(ctx, p)
	if err = puller.Pull(ctx, tips); err == nil && !puller.Stranger {
		sy.markSynced()
		g.topology.pulled(puller.Authors, began)
		err = puller.Payloads(ctx)
	}
	if puller.Unreadable > 0 {
		return errors.Join(err, errNewer)
	}
	return err
}

func (sy *syncer) awaitTurn(ctx context.Context, p *pull.Pull) {
	for lacking := p.Total; ctx.Err() == nil; {
		sy.mu.Lock()
		wait := sy.schedule.Turn(p, lacking, time.Now())
		sy.mu.Unlock()
		if wait == 0 {
			return
		}
		lacking = sy.sitOut(ctx, p, wait)
	}
}

// sitOut waits for as long as a pull has reason to, and returns how many events it then lacks.
func (sy *syncer) sitOut(ctx context.Context, p *pull.Pull, wait time.Duration) (lacking uint64) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		changed, view := sy.g.Changed(), sy.g.log.View()
		lacking = rangesync.Lacking(view, p.Tips)
		sy.mu.Lock()
		waiting := sy.schedule.Waiting(p, lacking)
		sy.mu.Unlock()
		if !waiting || ctx.Err() != nil {
			return lacking
		}
		select {
		case <-view.Replaced():
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (sy *syncer) markSynced() {
	sy.mu.Lock()
	sy.syncedAt = time.Now()
	sy.mu.Unlock()
	sy.g.changes.announce()
}

// syncedSince reports whether this node has had all that some member had, at any moment since a time.
func (sy *syncer) syncedSince(t time.Time) bool {
	sy.mu.Lock()
	defer sy.mu.Unlock()
	return !sy.syncedAt.Before(t)
}

func (sy *syncer) synced() bool { return sy.syncedSince(sy.started) }

func (sy *syncer) pulls() []*pull.Pull {
	sy.mu.Lock()
	defer sy.mu.Unlock()
	return sy.schedule.Pulls()
}
