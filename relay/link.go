package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/bell"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/gossip"
	"idrelay/relay/internal/line"
	"idrelay/relay/internal/p2p"
)

// silence is how long a link may go unheard before it is given up.
const silence = 10 * time.Second

// A link joins two members, each of whom lets the other carry.
type link struct {
	g       *Group
	peer    chain.Key
	conn    p2p.Conn
	control *Stream
	since   time.Time
	// features are the peer's.
	features feature.Set
	ctx      context.Context
	end      context.CancelFunc
	// punched says that the link came of a hole punch.
	punched bool
	// streams counts what else uses the link, which then is not pruned.
	streams atomic.Int32
	// copies is how many of each envelope the peer last asked for.
	copies atomic.Uint32
	// skew is how far the peer's clock is ahead. It is only ever shown.
	skew atomic.Int64
	// newer says that the peer has served events of a later version, and the digests have differed since.
	newer atomic.Bool

	wakeWriter, wakePuller bell.Bell

	// mu guards what is waiting to be sent.
	mu         sync.Mutex
	digestDue  bool
	echoWanted bool
	notesDue   map[chain.Key]bool
	asks       []chain.Key
	dismissed  bool
}

// run carries a link until it fails. installed is called once it is in use.
func (ls *links) run(control, envelopes *Stream, features feature.Set, installed func()) {
	g := ls.g
	l := &link{
		g: g, peer: control.Peer, conn: control.conn, control: control, since: time.Now(), features: features,
		wakeWriter: bell.New(), wakePuller: bell.New(), digestDue: true, notesDue: map[chain.Key]bool{},
	}
	l.ctx, l.end = context.WithCancel(g.ctx)
	defer g.host.p2p.Hold(l.conn)()
	control.until(l.ctx)
	envelopes.until(l.ctx)
	control.SetIdleTimeout(silence)
	control.timed.Patient = true
	envelopes.SetIdleTimeout(0)
	envelopes.permitted = func() bool { return g.may(group.Carry, l.peer) }
	var carried io.ReadWriter = dropUnpermitted{envelopes}
	if !features.Has(feature.Packing) {
		carried = gossip.Plain(g.log.ID(), carried)
	}

	var parts sync.WaitGroup
	unready := time.AfterFunc(handshakeTime, l.end)
	_ = g.topic.Carry(l.ctx, l.peer, carried, func() {
		unready.Stop()
		ls.install(l)
		installed()
		for _, part := range []func() error{l.write, l.read, func() error { return g.syncer.pullOnDemand(l) }} {
			parts.Go(func() { l.fail(part()) })
		}
	})
	unready.Stop()
	l.end()
	parts.Wait()
	ls.uninstall(l)
}

// dropUnpermitted keeps a link up while its peer is told of its removal, but sends it no more gossip.
type dropUnpermitted struct{ *Stream }

func (s dropUnpermitted) Write(p []byte) (int, error) {
	n, err := s.Stream.Write(p)
	if errors.Is(err, errNotServed) {
		return len(p), nil
	}
	return n, err
}

func (l *link) fail(err error) {
	if l.ctx.Err() == nil {
		l.g.logger.Debug("link ended", "peer", l.peer, "cause", err)
		l.g.host.punish(l.peer, err)
	}
	l.end()
	l.g.host.closeIfSilent(l.conn, err)
}

// closeIfSilent closes a connection on which something timed out, or the next attempt would use it again.
// It spares one that other streams still hear from.
func (h *Host) closeIfSilent(conn p2p.Conn, err error) {
	if line.TimedOut(err) && h.p2p.Shared(conn).Quiet(handshakeTime-time.Second) {
		_ = conn.Close()
	}
}
