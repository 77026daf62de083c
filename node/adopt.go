package node

import (
	"context"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/eventstore/blob"
	"idrelay/media"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/holdings"
	"idrelay/node/internal/inbox"
	"idrelay/node/internal/keeper"
	"idrelay/node/internal/live"
	"idrelay/node/internal/rooms"
	"idrelay/node/internal/sources"
	"idrelay/node/internal/steward"
	"idrelay/relay"
)

// adopt puts a Group together around each that the host takes up, and starts its background work.
func (n *Node) adopt(mesh *relay.Group) {
	log, now := mesh.Log(), n.config.Now
	g := &Group{node: n, mesh: mesh, log: log, calls: media.NewSwitch(mesh, n.ID(), n.dropped)}
	g.naming.failed, g.adoptedAt = bell.New(), log.View().Cursor()
	g.rooms.Log, g.rooms.Self, g.inbox = log, n.ID(), inbox.New(log, n.ID(), now)
	g.delivery = newDelivery(g)
	g.meter.Log, g.meter.Self, g.meter.Now = log, n.ID(), now
	held := holdings.Open(log, now().UnixMilli())
	g.ctx, g.cancel = context.WithCancelCause(n.ctx)
	g.audits = audit.New(audit.Config{
		Self: n.ID(), Log: log, Blobs: log.Blobs, Holdings: held, Mesh: blobMesh{mesh}, Quota: n.config.auditQuota, Now: now, Dropped: n.dropped,
		Corrupt: func(hash ID) { _ = g.keeper.Assess(hash, blob.ErrCorrupt) }, // the next check makes up for a failure
	})
	g.keeper = keeper.New(keeper.Config{
		Self: n.ID(), Log: log, Blobs: log.Blobs, Holdings: held, Mesh: blobMesh{mesh}, Audits: g.audits, Stock: n.stock, Now: now, Logger: n.config.Logger,
	})
	g.sessions = live.New(g.ctx, live.Config{
		Self: n.ID(), Log: log, Mesh: sessionMesh{mesh}, Audits: g.audits, Allowed: g.allowed, Writable: g.writable,
		KeepMs: func(room rooms.Room) int64 { return int64(g.keepMs(room)) }, Spawn: g.spawn, Now: now, Dropped: n.dropped,
	})
	g.steward = &steward.Steward{Self: n.ID(), Log: log, Writable: g.writable, Now: now, Logger: n.config.Logger}
	n.mu.Lock()
	n.groups[g.ID()] = g
	close(n.grown)
	n.grown = make(chan struct{})
	n.mu.Unlock()
	g.spawn(g.keepRecords)
	g.spawn(g.delivery.keepRising)
	g.spawn(g.delivery.keepSaving)
	g.spawn(func() {
		g.inbox.KeepTelling(g.ctx, func(d chain.Draft) error {
			_, err := g.compose(g.ctx, group.Read, func(*eventstore.View) (chain.Draft, error) { return d, nil })
			return err
		})
	})
	g.spawn(func() { g.steward.Run(g.ctx) })
	g.spawn(g.sessions.KeepAborting)
	g.spawn(func() { g.audits.Run(g.ctx) })
	g.spawn(func() { g.keeper.KeepChecking(g.ctx) })
	g.spawn(func() { g.keeper.KeepMending(g.ctx) })
	g.spawn(func() { g.keeper.KeepStocking(g.ctx) })
}

// disown undoes adopt, for a group that the host is about to stop.
func (n *Node) disown(mesh *relay.Group) {
	n.mu.Lock()
	g := n.groups[mesh.Log().ID()]
	delete(n.groups, g.ID())
	g.cancel(errForgotten)
	n.mu.Unlock()
	g.tasks.Wait()
	g.calls.Close()
}

// blobMesh is a group of the relay's as a sources.Mesh.
type blobMesh struct{ *relay.Group }

func (m blobMesh) NewFetcher(ctx context.Context) sources.Fetcher { return m.Group.NewFetcher(ctx) }

// sessionMesh is a group of the relay's as a live.Mesh.
type sessionMesh struct{ *relay.Group }

func (m sessionMesh) Serve(service string, needs group.Capability, handler func(MemberID, live.Stream) error) {
	m.Group.Serve(service, needs, func(s *relay.Stream) error { return handler(s.Peer, sessionStream{s, m.Group}) })
}

func (m sessionMesh) Dial(ctx context.Context, member MemberID, service string, needs group.Capability) (live.Stream, error) {
	s, err := m.DialFor(ctx, member, service, needs)
	if err != nil {
		return nil, err
	}
	return sessionStream{s, m.Group}, nil
}

type sessionStream struct {
	*relay.Stream
	mesh *relay.Group
}

func (s sessionStream) Require(needs group.Capability) error { return s.mesh.Require(s.Stream, needs) }
func (s sessionStream) Distrust()                            { s.mesh.Distrust(s.Via) }
