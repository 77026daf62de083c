package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/relay/internal/enrol"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

const anotherLink = "make another with [Node.LinkDevice] there"

var (
	errNoContact = errors.New("no member named in the link ticket answers; check that one is running and reachable, or " + anotherLink)
	errNoParent  = errors.New("the device that made this link ticket is not waiting with it: it is offline, or has restarted since; " + anotherLink)

	linkRefusals = map[enrol.Verdict]error{
		enrol.Used:  fmt.Errorf("%w: it has linked a device already, and is good for only one; %s", ErrRefused, anotherLink),
		enrol.Ended: fmt.Errorf("%w: it is over 10 minutes old, or the device that made it has stopped waiting; %s", ErrRefused, anotherLink),
		enrol.Busy:  errors.New("another device is using this link ticket now"),
	}
)

// A child is a host that is using a link ticket.
type child struct {
	h      *Host
	ticket *ticket.Ticket
	name   string
	// stays holds one for each group that the parent has offered.
	stays []stay
}

type stay struct {
	g      *Group
	tenure chain.ID
	// reachable says that the parent knew of someone to dial.
	reachable bool
}

// join returns the ticket's group, once the host has caught up in all that it can reach.
func (c *child) join(ctx context.Context, progress func(done, total uint64)) (*Group, error) {
	switch {
	case chain.Key(c.ticket.Invite) == c.h.self:
		return nil, errors.New("this node made that ticket; use it on the device that is to be linked")
	case len(c.ticket.Contacts) == 0:
		return nil, errors.New("this node is the member through which that ticket is to be used; link a node with a new, empty [Config.Home]")
	case c.h.config.AdoptRecovery == nil:
		return nil, fmt.Errorf("%w: this host cannot be in an encrypted group", ErrRefused)
	}
	began := time.Now()
	s, err := c.reachParent(ctx)
	if err != nil {
		return nil, err
	}
	tips, err := c.talk(ctx, s)
	if _ = s.Close(); err != nil {
		return nil, err
	}
	var catching errgroup.Group
	for i, stay := range c.stays {
		stay.g.moved()
		if stay.reachable {
			catching.Go(func() error { return stay.catchUp(ctx, tips[i], began, c.progressOf(stay.g, progress)) })
		}
	}
	err = catching.Wait()
	g, failure := c.h.Group(c.ticket.Group)
	return g, errors.Join(err, failure)
}

// progressOf lets only the ticket's group report, since a caller expects one count.
func (c *child) progressOf(g *Group, progress func(done, total uint64)) func(done, total uint64) {
	if g.log.ID() == c.ticket.Group {
		return progress
	}
	return nil
}

// catchUp also waits a while for the parent's shares, which may trail its enrolment.
func (s stay) catchUp(ctx context.Context, tip chain.Ref, began time.Time, progress func(done, total uint64)) error {
	if err := s.g.catchUp(ctx, s.tenure, began, progress); err != nil {
		if name := s.g.state().LatestName(); ctx.Err() == nil {
			err = fmt.Errorf("group %q: %w", name, err)
		}
		return err
	}
	patience := time.After(catchUpStall)
	for view := s.g.log.View(); !view.Has(tip); view = s.g.log.View() {
		select {
		case <-view.Replaced():
		case <-patience:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// reachParent dials all of the ticket's contacts at once, and knocks at one at a time. The stream that it returns is private to the two devices.
func (c *child) reachParent(ctx context.Context) (*Stream, error) {
	h := c.h
	dialling, cancel := context.WithCancel(ctx)
	defer cancel()
	type dialled struct {
		ticket.Contact
		err error
	}
	results := make(chan dialled, len(c.ticket.Contacts))
	for _, contact := range c.ticket.Contacts {
		try := func() {
			_, err := h.reach(dialling, tagOf(c.ticket.Group), contact)
			results <- dialled{contact, err}
		}
		if !h.spawn(try) {
			return nil, h.ctx.Err()
		}
	}
	failure := errNoContact
	for range c.ticket.Contacts {
		d := <-results
		if d.err != nil && h.pin != nil {
			return nil, d.err
		}
		if errors.Is(d.err, p2p.ErrOtherNode) && errors.Is(failure, errNoContact) {
			failure = fmt.Errorf("%w in the place of a member named in the link ticket; %s", d.err, anotherLink)
		}
		// A route to the parent may be on its way, or the connection may be from before a restart.
		for round := 1; d.err == nil && round <= knockRounds && (round == 1 || pause(ctx, knockSpacing)); round++ {
			s, err := c.knock(ctx, d.Contact)
			if err == nil || errors.Is(err, ErrRefused) {
				return s, err
			}
			failure = err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return nil, failure
}

func (c *child) knock(ctx context.Context, contact ticket.Contact) (*Stream, error) {
	h, tag := c.h, tagOf(c.ticket.Group)
	conn, err := h.reach(ctx, tag, contact)
	var s *Stream
	if err == nil {
		s, err = h.open(ctx, conn, preface{Tag: tag, Service: serviceEnrol})
	}
	if err != nil {
		return nil, errNoParent
	}
	s.SetIdleTimeout(2 * handshakeTime)
	knock, answer := enrol.NewKnock(c.ticket, h.self), enrol.Answer{}
	if err = s.Send(knock); err == nil {
		err = s.Receive(&answer, maxPreface)
	}
	h.closeIfSilent(conn, err)
	if answer.Verdict == enrol.Ready && h.secure(ctx, s, knock.Prologue(), knock.Device, true) == nil {
		s.SetIdleTimeout(enrolTime)
		return s, nil
	}
	if _ = s.Close(); linkRefusals[answer.Verdict] != nil {
		return nil, linkRefusals[answer.Verdict]
	}
	return nil, errNoParent
}

func (c *child) talk(ctx context.Context, s *Stream) (tips []chain.Ref, err error) {
	var offer enrol.Offer
	if err := s.Receive(&offer, enrol.MaxMessage); err != nil {
		return nil, fmt.Errorf("the other device stopped answering (%w); try the ticket again", err)
	}
	geneses, err := offer.Check()
	if err == nil {
		err = c.checkFree(offer.Places, geneses)
	}
	if err == nil {
		err = c.h.config.AdoptRecovery(offer.Recovery)
	}
	joins := enrol.Joins{Addrs: p2p.EncodeAddrs(c.h.p2p.Advertised(), ticket.MaxAddrs)}
	for i := 0; err == nil && i < len(geneses); i++ {
		var record []byte
		record, err = c.prepare(ctx, offer.Places[i], geneses[i])
		joins.Records = append(joins.Records, record)
	}
	if err != nil {
		return nil, err
	}
	var outcome enrol.Outcome
	if err = s.Send(joins); err == nil {
		err = s.Receive(&outcome, enrol.MaxMessage)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the other device stopped answering (%w); if [Node.Status] does not show this one linked soon, try again", err)
	case outcome.Refusal != "" || len(outcome.Tips) != len(c.stays):
		return nil, fmt.Errorf("%w: %s", ErrRefused, outcome.Refusal)
	}
	return outcome.Tips, nil
}

// checkFree refuses to be two people in one group.
func (c *child) checkFree(places []enrol.Place, geneses []*chain.Event) error {
	if !slices.ContainsFunc(geneses, func(e *chain.Event) bool { return e.ID == c.ticket.Group }) {
		return fmt.Errorf("%w: the offer lacks the ticket's group", chain.ErrMalformed)
	}
	for i, genesis := range geneses {
		if g := c.h.tagged(tagOf(genesis.ID)); g != nil && g.Ended() == "" {
			if t := g.state().Member(c.h.self); t != nil && t.Person != places[i].Person {
				return fmt.Errorf("this node is in %q already, as %q; link a node with a new, empty [Config.Home]", g.state().LatestName(), t.Name)
			}
		}
	}
	return nil
}

// prepare puts the join and whom to dial on disk before anyone hears of them, so the host catches up even if the last answer is lost.
func (c *child) prepare(ctx context.Context, place enrol.Place, genesis *chain.Event) (record []byte, err error) {
	h := c.h
	g, err := h.Group(genesis.ID)
	if err != nil {
		return nil, err
	}
	if t := g.state().Member(h.self); t != nil && g.Ended() == "" {
		c.stays = append(c.stays, stay{g: g, tenure: t.ID})
		return nil, nil
	}
	join, err := g.deviceJoin(c.name, place.Person, place.Parent)
	if err == nil {
		err = g.log.Take(ctx, &eventstore.Source{Via: eventstore.Sync, Sender: chain.Key(c.ticket.Invite)}, genesis)
	}
	if err != nil {
		return nil, err
	}
	contacts := slices.DeleteFunc(place.Contacts, func(contact ticket.Contact) bool { return contact.Member == h.self })
	reachable := len(contacts) > 0
	if h.pin != nil {
		contacts, reachable = h.pinnedContacts(), genesis.ID == c.ticket.Group
	}
	c.stays = append(c.stays, stay{g, join.ID, reachable})
	return chain.Append(nil, join), g.dialler.introduce(contacts)
}

// deviceJoin returns this host's join as a person's further device, once it is on disk. It takes up an attempt that was cut off.
func (g *Group) deviceJoin(name string, person, parent chain.ID) (*chain.Event, error) {
	h := g.host
	record, err := g.log.Get(joinKey)
	if err != nil {
		return nil, err
	}
	if act, err := enrol.ParseAct(record); err == nil && enrol.IsJoin(act, g.log.ID(), person, parent, h.self) && g.Ended() == "" {
		return act.Event, nil
	}
	if err := group.CheckName(name); err != nil {
		return nil, err
	}
	self := people.Self{Name: name, WrapKey: seal.DeviceKey(h.config.Signer).Public()}
	join, err := people.NewDevice(h.config.Signer, self, g.log.ID(), person, parent, h.config.Now())
	if err != nil {
		return nil, err
	}
	return join, g.save(joinKey, chain.Append(nil, join))
}
