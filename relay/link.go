package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/eventstore/bell"
	"idrelay/relay/internal/feature"
	"idrelay/relay/internal/gossip"
	"idrelay/relay/internal/line"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/wire"
)

const (
	heartbeat = 3 * time.Second
	// silence is how long a link may go unheard before it is given up.
	silence = 10 * time.Second
	// slowDigest is the longest that two neighbours go without comparing.
	slowDigest      = 30 * time.Second
	notesPerMessage = 16
	maxAsks         = 1024
)

// A link joins two members who count each other.
type link struct {
	group   *Group
	peer    chain.Key
	conn    network.Conn
	control *Stream
	since   time.Time
	// features are the peer's.
	features feature.Set
	ctx      context.Context
	end      context.CancelFunc
	// streams counts what else uses the link, which then is not pruned.
	streams atomic.Int32
	// skew is how far the peer's clock is ahead. It is only ever shown.
	skew atomic.Int64
	// newer says that the peer has served events of a later version, and the digests have differed since.
	newer atomic.Bool

	wakeWriter, wakePuller bell.Bell

	mu         sync.Mutex
	digestDue  bool
	echoWanted bool
	notesDue   map[chain.Key]bool
	asks       []chain.Key
	dismissed  bool
}

// A control message goes over a link's first stream. An empty one is a heartbeat.
type control struct {
	Digest *chain.ID `cbor:"1,keyasint,omitempty"`
	// Echo asks for a digest in return.
	Echo  bool     `cbor:"2,keyasint,omitempty"`
	Notes [][]byte `cbor:"3,keyasint,omitempty"`
	// Asks names members whose reach notes the sender wants.
	Asks []chain.Key `cbor:"4,keyasint,omitempty"`
	// Verdict shows the receiver that it is no longer a member, and ends the link.
	Verdict []byte `cbor:"5,keyasint,omitempty"`
	// ClockMs goes with each digest.
	ClockMs int64 `cbor:"6,keyasint,omitempty"`
}

// queue notes something to send. Flags, not messages, wait for a slow peer, so the backlog is bounded.
func (l *link) queue(set func()) {
	l.mu.Lock()
	set()
	l.mu.Unlock()
	l.wakeWriter.Ring()
}

func (l *link) dismiss() { l.queue(func() { l.dismissed = true }) }

// runLink carries a link until it fails. installed is called once it is in use.
func (g *Group) runLink(control, envelopes *Stream, features feature.Set, installed func()) {
	l := &link{
		group: g, peer: control.Peer, conn: control.conn, control: control, since: time.Now(), features: features,
		wakeWriter: bell.New(), wakePuller: bell.New(), digestDue: true, notesDue: map[chain.Key]bool{},
	}
	l.ctx, l.end = context.WithCancel(g.ctx)
	defer g.host.p2p.Hold(l.conn)()
	control.until(l.ctx)
	envelopes.until(l.ctx)
	control.SetIdleTimeout(silence)
	control.timed.Patient = true
	envelopes.SetIdleTimeout(0)
	envelopes.permitted = func() bool { return g.counts(l.peer) }
	var carried io.ReadWriter = dropUnpermitted{envelopes}
	if !features.Has(feature.Packing) {
		carried = gossip.Plain(g.log.ID(), carried)
	}

	var parts sync.WaitGroup
	unready := time.AfterFunc(handshakeTime, l.end)
	_ = g.topic.Carry(l.ctx, l.peer, carried, func() {
		unready.Stop()
		g.install(l)
		installed()
		for _, part := range []func() error{l.write, l.read, l.pull} {
			parts.Go(func() { l.fail(part()) })
		}
	})
	unready.Stop()
	l.end()
	parts.Wait()
	g.uninstall(l)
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
		l.group.logger.Debug("link ended", "peer", l.peer, "cause", err)
		l.group.host.punish(l.peer, err)
	}
	l.end()
	l.group.host.closeIfSilent(l.conn, err)
}

// closeIfSilent closes a connection on which something timed out, or the next attempt would use it again.
// It spares one that other streams still hear from.
func (h *Host) closeIfSilent(conn network.Conn, err error) {
	if line.TimedOut(err) && h.p2p.Shared(conn).Quiet(handshakeTime-time.Second) {
		_ = conn.Close()
	}
}

func (g *Group) install(l *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.links[l.peer]; old != nil {
		old.end()
	}
	g.links[l.peer] = l
	if !g.counts(l.peer) {
		l.dismiss()
		return
	}
	g.contactLocked(l.peer).linked(l.conn)
	l.queue(func() {
		for author := range g.notes {
			l.notesDue[author] = true
		}
	})
	g.noteDue, g.bookDue = true, true
	g.topologyChangedLocked()
	g.logger.Info("linked", "peer", l.peer, "features", uint64(l.features))
}

func (g *Group) uninstall(l *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.links[l.peer] != l {
		return
	}
	delete(g.links, l.peer)
	if c := g.contacts[l.peer]; c != nil {
		c.lost(time.Since(l.since))
	}
	g.noteDue = true
	g.topologyChangedLocked()
	g.logger.Info("unlinked", "peer", l.peer)
}

func (l *link) write() error {
	beat, lastDigest := time.NewTimer(0), time.Now()
	defer beat.Stop()
	for {
		beating := false
		select {
		case <-l.wakeWriter:
		case <-beat.C:
			beating = true
		case <-l.ctx.Done():
			return nil
		}
		message, dismissed := l.nextMessage(time.Since(lastDigest) >= slowDigest)
		if dismissed {
			return l.sendVerdict()
		}
		if message.Digest != nil {
			lastDigest = time.Now()
		} else if !beating && len(message.Notes)+len(message.Asks) == 0 {
			continue
		}
		if err := l.control.Send(message); err != nil {
			return err
		}
		beat.Reset(heartbeat)
	}
}

func (l *link) nextMessage(digestDue bool) (message control, dismissed bool) {
	view := l.group.log.View()
	l.mu.Lock()
	dismissed, digestDue = view.State().Member(l.peer) == nil || l.dismissed, digestDue || l.digestDue
	message.Echo, message.Asks = l.echoWanted, l.asks[:min(len(l.asks), maxAsks)]
	var authors []chain.Key
	for author := range l.notesDue {
		delete(l.notesDue, author)
		if authors = append(authors, author); len(authors) == notesPerMessage {
			break
		}
	}
	l.digestDue, l.echoWanted, l.asks = false, false, l.asks[len(message.Asks):]
	if len(l.notesDue)+len(l.asks) > 0 {
		l.wakeWriter.Ring()
	}
	l.mu.Unlock()
	if digestDue {
		message.Digest, message.ClockMs = new(view.Digest()), l.group.host.config.Now().UnixMilli()
	}
	message.Notes = l.group.notesOf(authors)
	return message, dismissed
}

func (l *link) sendVerdict() error {
	_, events := l.group.state().Verdict(l.peer)
	if err := l.control.Send(control{Verdict: chain.Append(nil, events...)}); err == nil {
		pause(l.ctx, time.Second) // ending the link would discard the message
	}
	return errNotServed
}

func (l *link) read() error {
	for {
		var message control
		if err := l.control.Receive(&message, wire.MaxFrame); err != nil {
			return err
		}
		if len(message.Verdict) > 0 {
			return errors.Join(errors.New("the peer no longer counts this node"), l.group.takeVerdict(message.Verdict))
		}
		if !l.group.counts(l.peer) {
			continue
		}
		if err := l.handle(message); err != nil {
			return err
		}
	}
}

func (l *link) handle(message control) error {
	g := l.group
	for _, signed := range message.Notes {
		note, err := reach.Parse(signed)
		if err == nil {
			err = g.takeNote(note, l)
		}
		if err != nil {
			return err
		}
	}
	if state := g.state(); len(message.Asks) > 0 || message.Echo {
		l.queue(func() {
			l.digestDue = l.digestDue || message.Echo
			for _, author := range message.Asks {
				if state.Member(author) != nil {
					l.notesDue[author] = true
				}
			}
		})
	}
	if message.Digest != nil {
		l.skew.Store(int64(time.UnixMilli(message.ClockMs).Sub(g.host.config.Now())))
		l.compare(*message.Digest)
	}
	return nil
}
