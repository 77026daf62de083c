package edge

import (
	"context"
	"net/netip"
	"sync"

	"github.com/gobwas/ws"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/topics"
	"idrelay/node/internal/accounts"
	"idrelay/node/internal/names"
)

// A service is a hub's work for one group.
type service struct {
	hub    *Hub
	group  *node.Group
	self   node.MemberID
	feed   *topics.Feed
	notes  node.Notes
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// mu guards what follows, and the clients' subscriptions. The feed's locks are never taken under it.
	mu       sync.Mutex
	accounts map[string]*accountState
	resumes  map[string]*client
	pairings map[string]*pairing
	hosts    map[node.MemberID]*hostReport
	tellers  map[node.MemberID]*teller
	unsaved  map[*deviceState]struct{}
	saveDue  chan struct{}
}

// An accountState is what this edge knows of an account beyond its records.
type accountState struct {
	id            string
	devices       map[string]*deviceState
	clients       map[*client]struct{}
	subscriptions int
	pairings      int
	publishes     tally
	addresses     []netip.Prefix
	newAddresses  tally
}

func startService(h *Hub, g *node.Group) (_ *service, err error) {
	s := &service{
		hub: h, group: g, self: h.node.ID(), notes: g.Notes("edge-presence"),
		accounts: map[string]*accountState{}, resumes: map[string]*client{}, pairings: map[string]*pairing{},
		hosts: map[node.MemberID]*hostReport{}, tellers: map[node.MemberID]*teller{},
		unsaved: map[*deviceState]struct{}{}, saveDue: make(chan struct{}, 1),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.feed, err = topics.Open(s.ctx, topics.Config{
		Group: g, Self: s.self, Now: h.options.Now, Logger: h.options.Logger, AccountChanged: s.accountChanged, Dropped: func(reason string) { h.dropped(reason) },
	})
	if err != nil {
		s.cancel()
		return nil, err
	}
	s.tasks.Go(s.feed.Run)
	g.Handle(names.EdgeValues, s.feed.Hear)
	s.tasks.Go(s.keepSaving)
	g.Handle(presenceService, s.hearHost)
	return s, nil
}

func (s *service) stop() {
	s.group.Handle(presenceService, nil)
	s.group.Handle(names.EdgeValues, nil)
	s.mu.Lock()
	s.cancel()
	for _, state := range s.accounts {
		for c := range state.clients {
			c.cancel() // it may be waiting for the feed, which answers no more
		}
	}
	for _, p := range s.pairings {
		p.timer.Stop()
	}
	for _, report := range s.hosts {
		report.silence.Stop()
	}
	s.mu.Unlock()
	s.tasks.Wait()
}

func (s *service) account(id string) *accounts.Account { return s.feed.Directory.Account(id) }

func (s *service) stateLocked(account string) *accountState {
	if s.accounts[account] == nil {
		s.accounts[account] = &accountState{id: account, devices: map[string]*deviceState{}, clients: map[*client]struct{}{}}
	}
	return s.accounts[account]
}

// stillServes closes a connection that the account's records no longer allow. It tells the client why, unless its credentials may work elsewhere.
func (s *service) stillServes(c *client) bool {
	account := s.account(c.account.id)
	if account.HostedBy(s.self) && account.Device(c.device.id) != nil {
		return true
	}
	if account != nil && account.Devices[c.device.id] != nil && account.Devices[c.device.id].Revoked {
		push := &qr.DSessionRevoked{DeviceId: c.device.id, AccountId: account.ID, Reason: qr.SessionRevokeReason_REVOKED_BY_OWNER, RevokedAtMs: c.nowMs()}
		if account.Removed {
			push.Reason = qr.SessionRevokeReason_DEVICE_REMOVED
		}
		c.send(&qr.Envelope{Body: &qr.Envelope_DSessionRevoked{DSessionRevoked: push}})
	}
	c.socket.Close(ws.StatusPolicyViolation)
	return false
}

// accountChanged closes the connections that an account's records no longer allow, and follows its hosts.
func (s *service) accountChanged(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.accounts[id]
	if state == nil {
		return
	}
	account := s.account(id)
	for c := range state.clients {
		s.stillServes(c)
	}
	if account != nil {
		for device := range account.Devices {
			s.reportedLocked(id + "/" + device) // a host may have told of it before its record came
		}
	}
	for _, device := range state.devices {
		s.refreshLocked(device)
		s.tellHostsLocked(device)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
