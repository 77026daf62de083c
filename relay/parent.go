package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/relay/internal/enrol"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

const (
	// linkTicketLife is how long a link ticket is good for.
	linkTicketLife = 10 * time.Minute
	// maxLinkTickets is how many a host remembers. Those that have ended make room first.
	maxLinkTickets = 16
	// enrolTime is how long a link may take once its ticket has been shown.
	enrolTime = 2 * time.Minute
)

var errLinkExpired = errors.New("nobody used the ticket within 10 minutes, so it has expired; make another with [Node.LinkDevice]")

// LinkTerms say what a new device is to be given.
type LinkTerms struct {
	Recovery people.Recovery
	// Groups are those to bring it into. This host must read in each.
	Groups []*Group
	// Enrol writes the act that takes a linked join, and shares the keys with it.
	Enrol func(ctx context.Context, g *Group, join chain.ID) error
}

// A Linking is a link ticket, which exists only in its host's memory.
type Linking struct {
	Ticket  string
	Expires time.Time

	terms LinkTerms
	key   chain.Key
	group chain.ID
	ctx   context.Context
	// turn is held by the newcomer who is using the ticket.
	turn     chan struct{}
	used     chan struct{}
	newcomer chain.Key
	// failure is set if the newcomer was taken into only some groups.
	failure error
}

// A parent is a host's side of linking further devices.
type parent struct {
	mu      sync.Mutex
	tickets []*Linking
}

// OfferLink makes a ticket that is good for one device, for linkTicketLife or until ctx ends.
func (h *Host) OfferLink(ctx context.Context, terms LinkTerms) (*Linking, error) {
	if len(terms.Groups) > enrol.MaxGroups {
		return nil, fmt.Errorf("a link brings a device into at most %d groups; leave some", enrol.MaxGroups)
	}
	t := ticket.Ticket{Kind: ticket.Device, Invite: chain.ID(h.self)}
	var best []int
	for _, g := range terms.Groups {
		if contacts := g.linkContacts(); len(contacts) > 0 {
			if promise := g.promiseOf(contacts); slices.Compare(promise, best) > 0 {
				best, t.Group, t.Contacts = promise, g.log.ID(), contacts
			}
		}
	}
	if best == nil {
		return nil, errors.New("no member has an address that the new device could dial; bring a bridge online, or run this node with [Config.Listen]")
	}
	secret := chain.GenerateSigner()
	t.Secret = secret.Seed()
	l := &Linking{
		Ticket: t.String(), Expires: h.config.Now().Add(linkTicketLife).Round(0), // by the wall clock, which also runs while a laptop sleeps
		terms: terms, key: secret.Key(), group: t.Group, turn: make(chan struct{}, 1), used: make(chan struct{}),
	}
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeoutCause(ctx, linkTicketLife, errLinkExpired)
	stop := context.AfterFunc(h.ctx, cancel)
	context.AfterFunc(l.ctx, func() { stop() })
	if err := h.parent.add(l); err != nil {
		cancel()
		return nil, err
	}
	return l, nil
}

func (g *Group) linkContacts() []ticket.Contact {
	switch pin := g.host.pin; {
	case pin == nil:
		return g.ticketContacts(false)
	case g.may(group.Carry, pin.Key):
		return g.withPages(g.host.pinnedContacts())
	}
	return nil
}

// promiseOf ranks a group by its best contact: whether that is online, whether a browser can join, and how far away it can be dialled from.
func (g *Group) promiseOf(contacts []ticket.Contact) []int {
	c, online, served := contacts[0], 0, 0
	if _, ok := g.pageAmong(contacts); ok {
		served = 1
	}
	if c.Member == g.host.self || g.topology.routed(c.Member) {
		online = 1
	}
	return []int{online, served, farthest(p2p.DecodeAddrs(c.Addrs)), len(g.links.all())}
}

// Wait returns the device that has used the ticket. A link that is under way when the ticket ends is waited for.
func (l *Linking) Wait() (chain.Key, error) {
	select {
	case <-l.used:
	case <-l.ctx.Done():
		l.turn <- struct{}{}
		<-l.turn
	}
	if !l.isUsed() {
		return chain.Key{}, context.Cause(l.ctx)
	}
	return l.newcomer, l.failure
}

func (l *Linking) isUsed() bool {
	select {
	case <-l.used:
		return true
	default:
		return false
	}
}

func (p *parent) add(l *Linking) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.tickets) == maxLinkTickets {
		ended := slices.IndexFunc(p.tickets, func(old *Linking) bool { return old.isUsed() || old.ctx.Err() != nil })
		if ended < 0 {
			return fmt.Errorf("%d link tickets are waiting already; use one, or let it expire", maxLinkTickets)
		}
		p.tickets = slices.Delete(p.tickets, ended, ended+1)
	}
	p.tickets = append(p.tickets, l)
	return nil
}

// claim takes a ticket's turn if the verdict is Ready.
func (p *parent) claim(g *Group, passed enrol.Passed) (*Linking, enrol.Verdict) {
	p.mu.Lock()
	i := slices.IndexFunc(p.tickets, func(l *Linking) bool { return l.key == passed.Knock.Ticket && l.group == g.log.ID() })
	var l *Linking
	if i >= 0 {
		l = p.tickets[i]
	}
	p.mu.Unlock()
	if l == nil || passed.Knock.Device != g.host.self || !passed.Knock.Proves(l.group, passed.Newcomer) {
		g.host.config.Dropped("unknown_link_ticket")
		return nil, enrol.Unknown
	}
	select {
	case l.turn <- struct{}{}:
	default:
		return nil, enrol.Busy
	}
	verdict := enrol.Used
	if !l.isUsed() {
		if verdict = enrol.Ended; l.ctx.Err() == nil && g.host.config.Now().Before(l.Expires) {
			return l, enrol.Ready
		}
	}
	<-l.turn
	return nil, verdict
}

// serveEnrol passes a newcomer's stream to the device that it names, if that is waiting for it, and to nothing else.
func (h *Host) serveEnrol(g *Group, s *Stream) error {
	passed := enrol.Passed{Newcomer: s.Peer}
	if err := s.Receive(&passed.Knock, maxPreface); err != nil {
		return err
	}
	device := passed.Knock.Device
	if g == nil || g.state().Rules() == group.Open || !g.may(group.Read, device) || !passed.Knock.Proves(g.log.ID(), s.Peer) {
		h.config.Dropped("unknown_link_ticket")
		return s.Send(enrol.Answer{})
	}
	defer h.p2p.Hold(s.conn)()
	if device == h.self {
		return h.parent.serve(g, s, passed)
	}
	ctx, cancel := context.WithTimeout(g.ctx, enrolTime)
	defer cancel()
	out, err := g.DialFor(ctx, device, servicePassed, group.Carry)
	if err != nil {
		return s.Send(enrol.Answer{})
	}
	defer func() { _ = out.Close() }()
	var answer enrol.Answer
	if out.SetIdleTimeout(handshakeTime); out.Send(passed) != nil || out.Receive(&answer, maxPreface) != nil {
		answer = enrol.Answer{}
	}
	if err := s.Send(answer); err != nil || answer.Verdict != enrol.Ready {
		return err
	}
	defer context.AfterFunc(ctx, s.Abort)()
	passOn(s, out)
	return nil
}

// passOn copies both ways until the device is done, or the newcomer has gone.
func passOn(newcomer, device *Stream) {
	const most = 2 * enrol.MaxMessage
	newcomer.SetIdleTimeout(0)
	device.SetIdleTimeout(0)
	var inward sync.WaitGroup
	inward.Go(func() {
		_, _ = io.CopyN(device, newcomer, most)
		device.Abort()
	})
	_, _ = io.CopyN(newcomer, device, most)
	_ = newcomer.raw.CloseWrite()
	inward.Wait()
}

func (p *parent) servePassed(g *Group) Handler {
	return func(s *Stream) error {
		var passed enrol.Passed
		s.SetIdleTimeout(handshakeTime)
		if err := s.Receive(&passed, maxPreface); err != nil {
			return err
		}
		return p.serve(g, s, passed)
	}
}

func (p *parent) serve(g *Group, s *Stream, passed enrol.Passed) error {
	l, verdict := p.claim(g, passed)
	if l == nil {
		return s.Send(enrol.Answer{Verdict: verdict})
	}
	defer func() { <-l.turn }()
	ctx, cancel := context.WithTimeout(g.ctx, enrolTime)
	defer cancel()
	defer context.AfterFunc(l.ctx, func() {
		if !l.isUsed() {
			s.Abort()
		}
	})()
	defer context.AfterFunc(ctx, s.Abort)()
	err := s.Send(enrol.Answer{Verdict: enrol.Ready})
	if err == nil {
		err = g.host.secure(ctx, s, passed.Knock.Prologue(), passed.Newcomer, false)
	}
	if err != nil {
		return err
	}
	s.SetIdleTimeout(syncIdle)
	return l.talk(ctx, s)
}

// talk spends the ticket only once something has been written, so one that was given to the wrong node can still be used.
func (l *Linking) talk(ctx context.Context, s *Stream) error {
	offer, ids, err := l.offer()
	if err == nil {
		err = s.Send(offer)
	}
	var answer enrol.Joins
	if err == nil {
		err = s.Receive(&answer, enrol.MaxMessage)
	}
	if err != nil {
		return err
	}
	joins, err := answer.Check(offer, ids, s.Peer)
	if err != nil {
		return err
	}
	var outcome enrol.Outcome
	for i, g := range l.terms.Groups {
		if err = l.take(ctx, g, joins[i], answer.Addrs); err != nil {
			err = fmt.Errorf("group %q: %w", g.state().LatestName(), err)
			outcome.Refusal = err.Error()
			break
		}
		outcome.Tips = append(outcome.Tips, g.log.View().Cut(offer.Places[i].Parent)[0])
	}
	if slices.ContainsFunc(l.terms.Groups, func(g *Group) bool { return g.may(group.Read, s.Peer) }) {
		handing, cancel := context.WithTimeout(ctx, handOverTime)
		defer cancel()
		for _, g := range l.terms.Groups {
			g.HandOver(handing)
		}
		l.newcomer, l.failure = s.Peer, err
		defer close(l.used)
	}
	return s.Send(outcome)
}

func (l *Linking) offer() (offer *enrol.Offer, ids []chain.ID, err error) {
	offer = &enrol.Offer{Recovery: l.terms.Recovery}
	for _, g := range l.terms.Groups {
		state := g.state()
		self := state.Device(g.host.self)
		if self == nil {
			return nil, nil, errEnded
		}
		genesis := state.People().Person(g.log.ID()).First().Event
		offer.Places = append(offer.Places, enrol.Place{Genesis: chain.Append(nil, genesis), Person: self.Person.ID, Parent: self.ID, Contacts: g.linkContacts()})
		ids = append(ids, genesis.ID)
	}
	return offer, ids, nil
}

func (l *Linking) take(ctx context.Context, g *Group, join *chain.Event, addrs [][]byte) error {
	if join == nil {
		return nil
	}
	if !g.enter() {
		return errEnded
	}
	defer g.exit()
	state := g.state()
	self := state.Device(g.host.self)
	if self == nil {
		return errEnded
	}
	if t := state.Member(join.Author); t != nil {
		if t.ID == join.ID {
			return nil
		}
		return errors.New("the new device is a member there already; link a node with a new, empty home")
	}
	_, err := people.Enrol(self, join.ID)
	if err = cmp.Or(err, context.Cause(l.ctx)); err == nil {
		err = g.log.Take(ctx, &eventstore.Source{Via: eventstore.Sync, Sender: join.Author, Complete: true}, join)
	}
	if err != nil {
		return err
	}
	g.Broadcast([]*chain.Event{join}) // so that at the neighbours the enrolment links on arrival
	if err := l.terms.Enrol(ctx, g, join.ID); err != nil {
		return err
	}
	g.logger.Info("linked a device", "peer", join.Author)
	return g.dialler.introduce([]ticket.Contact{{Member: join.Author, Addrs: addrs}})
}
