package edge

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/gobwas/ws"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/edge/internal/topics"
	"idrelay/node/internal/accounts"
)

const (
	// keptSessions is how many of a device's closed sessions can still be resumed.
	keptSessions = 8
	// lookBack covers how far the stamps of two hosts may differ for one message.
	lookBack = 10 * time.Minute
	syncTime = 5 * time.Second
)

// A resume token is its host's ID and then a secret.
func (s *service) newResumeToken() []byte { return slices.Concat(s.self[:], []byte(rand.Text())) }

// sync waits for the feed, so that a record written a moment ago is honoured. A
// feed that is stuck, as on a full disk, must not lock clients out.
func (c *client) sync(s *service) {
	ctx, cancel := context.WithTimeout(c.ctx, syncTime)
	defer cancel()
	_ = s.feed.Sync(ctx)
}

func (c *client) hello(tag uint32, t *qr.THello) error {
	if c.service != nil {
		return refuse(qr.ErrorCode_ALREADY_HELLOED, "this connection has already said hello")
	}
	s, _ := c.hub.attach()
	err := accounts.ErrInvalid
	var restored []*topics.Subscription
	var answer *qr.RHello
	if s != nil {
		c.sync(s)
		restored, answer, err = s.enter(c, t)
	}
	switch {
	case errors.Is(err, accounts.ErrInvalid):
		return c.guessedWrong(expel(qr.ErrorCode_AUTH_INVALID, "%v", err))
	case errors.Is(err, accounts.ErrExpired):
		return expel(qr.ErrorCode_AUTH_EXPIRED, "%v", err)
	case err != nil:
		return err
	}
	c.hub.recognise(c)
	s.greet(c, tag, answer)
	for _, sub := range restored {
		if err := s.feed.Subscribe(sub, topics.Live, func(int64) {}); errors.Is(err, topics.ErrBound) {
			c.remove(sub.ID)
		} else if err != nil {
			c.socket.Close(ws.StatusInternalServerError)
		}
	}
	return nil
}

// enter authenticates a client, and moves the subscriptions of the session that it resumes over to it.
func (s *service) enter(c *client, t *qr.THello) (restored []*topics.Subscription, answer *qr.RHello, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := s.account(accounts.AccountOf(t.GetBearerToken()))
	if !account.HostedBy(s.self) || s.ctx.Err() != nil {
		return nil, nil, accounts.ErrInvalid
	}
	if c.issuers, err = account.Authenticate(t.GetBearerToken(), t.GetDeviceId(), s.hub.options.Now()); err != nil {
		return nil, nil, err
	}
	signed := slices.Concat(c.challenge[:], []byte(account.ID), []byte(t.DeviceId))
	if len(t.DeviceKeySignature) > 0 && !ed25519.Verify(account.Device(t.DeviceId).PublicKey, signed, t.DeviceKeySignature) {
		if s.hub.dropped("edge_hello_signature"); s.hub.options.CheckSignatures {
			return nil, nil, accounts.ErrInvalid
		}
	}
	state := s.stateLocked(account.ID)
	if !s.hub.options.Unlimited && !state.welcomes(c.address) {
		return nil, nil, expel(qr.ErrorCode_TEMPORARILY_UNAVAILABLE, "too many new addresses for this account; try again in a minute")
	}
	c.service, c.account, c.device = s, state, s.deviceLocked(account.ID, t.GetDeviceId())
	c.resume, c.subscriptions = string(s.newResumeToken()), map[string]*topics.Subscription{}
	s.resumes[c.resume] = c
	c.device.arrive(t.GetClientInfo())
	if token := t.GetResumeToken(); len(token) > len(s.self) {
		if host := node.MemberID(token); host == s.self {
			restored = s.resumeLocked(c, string(token))
		} else if account.EverHostedBy(host) {
			c.device.moved(lookBack + s.aheadLocked(host))
		}
	}
	return restored, &qr.RHello{SessionId: rand.Text(), AccountId: account.ID, ResumeToken: []byte(c.resume)}, nil
}

// greet answers a hello, so that each later change of presence comes after its digest.
func (s *service) greet(c *client, tag uint32, answer *qr.RHello) {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := s.account(c.account.id)
	answer.PresenceDigest, answer.ServerTimeMs = s.digestLocked(account, c.device), c.nowMs()
	c.send(&qr.Envelope{Tag: tag, Body: &qr.Envelope_RHello{RHello: answer}})
	c.account.clients[c] = struct{}{}
	s.changedLocked(c.device)
	if s.stillServes(c) && s.ctx.Err() != nil {
		c.socket.Close(ws.StatusPolicyViolation)
	}
}

func (a *accountState) welcomes(address netip.Prefix) bool {
	if slices.Contains(a.addresses, address) {
		return true
	}
	if now := time.Now(); a.newAddresses.allows(newAddresses, now) {
		a.newAddresses.add(newAddresses, now)
		a.addresses = append(a.addresses[max(len(a.addresses)+1-knownAddresses, 0):], address)
		return true
	}
	return false
}

func (s *service) resumeLocked(c *client, token string) (restored []*topics.Subscription) {
	old := s.resumes[token]
	if old == nil || old.device != c.device {
		return nil
	}
	delete(s.resumes, token)
	if old.socket != nil { // it only looks open
		old.socket.Close(ws.StatusNormalClosure)
		old.superseded = true
		c.account.subscriptions -= len(old.subscriptions)
	}
	c.lastSubscription = old.lastSubscription
	for id, sub := range old.subscriptions {
		if s.roomLocked(c) == nil {
			restored = append(restored, c.addLocked(id, sub.Topic))
		}
	}
	return restored
}

// leave keeps of a closed connection only what resuming it needs.
func (s *service) leave(c *client) {
	s.mu.Lock()
	subscriptions := c.subscriptions
	delete(c.account.clients, c)
	if !c.superseded {
		c.account.subscriptions -= len(subscriptions)
		kept := &client{device: c.device, lastSubscription: c.lastSubscription, subscriptions: map[string]*topics.Subscription{}}
		for id, sub := range subscriptions {
			kept.subscriptions[id] = &topics.Subscription{Topic: sub.Topic}
		}
		s.resumes[c.resume] = kept
		if c.device.closed = append(c.device.closed, c.resume); len(c.device.closed) > keptSessions {
			delete(s.resumes, c.device.closed[0])
			c.device.closed = c.device.closed[1:]
		}
	}
	c.device.depart(c.nowMs())
	s.changedLocked(c.device)
	s.mu.Unlock()
	for _, sub := range subscriptions {
		s.feed.Unsubscribe(sub)
	}
}
