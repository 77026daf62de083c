package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

const (
	// An invite may still be on its way to the members whom its ticket names.
	knockRounds  = 4
	knockSpacing = 500 * time.Millisecond
	catchUpStall = 30 * time.Second
	// newerStall replaces that once events that cannot be read explain the stall.
	newerStall    = 2 * time.Second
	progressEvery = 100 * time.Millisecond
)

var (
	joinKey = []byte("relay/join")
	// ErrRefused marks a ticket that a member turned down for good.
	ErrRefused = errors.New("the ticket was refused")
)

// Join presents a ticket, and returns once this node is a member and has caught
// up. Once admitted it goes on catching up even if Join fails, and across restarts.
func (h *Host) Join(ctx context.Context, text, name string, progress func(done, total uint64)) (*Group, error) {
	t, err := ticket.Parse(text)
	if err == nil && p2p.InBrowser {
		err = narrowForBrowser(t)
	}
	if err != nil {
		return nil, err
	}
	if h.pin != nil {
		t.Contacts = h.pinnedContacts()
	}
	t.Contacts = slices.DeleteFunc(t.Contacts, func(c ticket.Contact) bool { return c.Member == h.self })
	if t.Kind == ticket.Device {
		return (&child{h: h, ticket: t, name: name}).join(ctx, progress)
	} else if len(t.Contacts) == 0 {
		return nil, errors.New("this node made that ticket; use it on the device that is to join")
	}
	began := time.Now()
	tenure, err := h.knockAround(ctx, t, name)
	if err != nil {
		return nil, err
	}
	g, err := h.Group(t.Group)
	if err == nil {
		for _, l := range g.links.all() {
			l.wakePuller.Ring()
		}
		err = g.dialler.introduce(t.Contacts)
	}
	if err != nil {
		return nil, err
	}
	return g, g.catchUp(ctx, tenure, began, progress)
}

var errNoAnswer = errors.New("it did not answer")

// knockAround dials all of a ticket's contacts at once, but asks one at a time, so the invite is used once.
func (h *Host) knockAround(ctx context.Context, t *ticket.Ticket, name string) (tenure chain.ID, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type dialled struct {
		ticket.Contact
		err error
	}
	results := make(chan dialled, len(t.Contacts))
	for _, c := range t.Contacts {
		try := func() {
			_, err := h.reach(ctx, tagOf(t.Group), c)
			results <- dialled{c, err}
		}
		if !h.spawn(try) {
			return tenure, h.ctx.Err()
		}
	}
	var failures []string
	for range t.Contacts {
		d := <-results
		if h.pin != nil && d.err != nil {
			return tenure, d.err
		}
		if err = errNoAnswer; d.err == nil {
			tenure, err = h.knockPatiently(ctx, d.Contact, t, name)
		} else if errors.Is(d.err, p2p.ErrOtherNode) {
			err = fmt.Errorf("%w in its place", d.err)
		}
		if err == nil || errors.Is(err, ErrRefused) || ctx.Err() != nil {
			return tenure, err
		}
		failures = append(failures, fmt.Sprintf("%s: %v", d.Member, err))
	}
	return tenure, fmt.Errorf("no member named in the ticket could let this node in (%s); "+
		"check that one is running and reachable, or ask for a new ticket", strings.Join(failures, "; "))
}

// knockPatiently tries again if the invite has not reached the member yet, or
// if the connection was left over from before the member restarted.
func (h *Host) knockPatiently(ctx context.Context, c ticket.Contact, t *ticket.Ticket, name string) (chain.ID, error) {
	for round := 1; ; round++ {
		conn, err := h.reach(ctx, tagOf(t.Group), c)
		if err != nil {
			return chain.ID{}, errNoAnswer
		}
		tenure, err := h.knock(ctx, conn, t, name)
		h.closeIfSilent(conn, err)
		if err == nil || errors.Is(err, ErrRefused) || round == knockRounds || !pause(ctx, knockSpacing) {
			return tenure, err
		}
	}
}

func (h *Host) knock(ctx context.Context, conn p2p.Conn, t *ticket.Ticket, name string) (chain.ID, error) {
	s, err := h.open(ctx, conn, preface{Tag: tagOf(t.Group), Service: serviceJoin})
	if err != nil {
		return chain.ID{}, err
	}
	defer func() { _ = s.Close() }()
	s.SetIdleTimeout(2 * handshakeTime)
	secret := chain.NewSigner(t.Secret)
	var answer joinAnswer
	if err = s.Send(knock{t.Invite, group.ProveInvite(secret, t.Group, t.Invite, h.self)}); err == nil {
		err = s.Receive(&answer, maxPreface)
	}
	if invite := answer.Invite; err == nil && invite != nil && invite.ID == t.Invite {
		var record []byte
		if record, err = h.prepareJoin(t, secret, *invite, name); err == nil {
			err = s.WriteMessage(record)
		}
		if answer = (joinAnswer{}); err == nil {
			err = s.Receive(&answer, maxPreface)
		}
	}
	switch {
	case err != nil:
		return chain.ID{}, err
	case answer.Tenure != nil:
		return *answer.Tenure, nil
	case answer.Unknown:
		return chain.ID{}, errors.New(answer.Refusal)
	}
	return chain.ID{}, fmt.Errorf("%w: %s; ask an admin for a new one", ErrRefused, answer.Refusal)
}

// prepareJoin puts the join on disk before anyone hears of it. An attempt that
// was cut off is taken up with the same join, so it cannot cost a second use.
func (h *Host) prepareJoin(t *ticket.Ticket, secret *chain.Signer, invite chain.Ref, name string) (record []byte, err error) {
	g, err := h.Group(t.Group)
	if err != nil {
		return nil, err
	}
	if record, err = g.log.Get(joinKey); err != nil {
		return nil, err
	}
	if acts, _ := group.Rules(t.Kind != ticket.Member).ParseActs(record); len(acts) == 1 && acts[0].Names()[0] == invite && g.state().Tenure(acts[0].Event.ID) == nil {
		return record, nil
	}
	join, err := h.newJoin(t, secret, invite, name)
	if err != nil {
		return nil, err
	}
	record = chain.Append(nil, join)
	return record, g.save(joinKey, record)
}

func (h *Host) newJoin(t *ticket.Ticket, secret *chain.Signer, invite chain.Ref, name string) (*chain.Event, error) {
	if t.Kind == ticket.Member {
		return group.NewJoin(h.config.Signer, secret, t.Group, invite, name, h.config.Now())
	}
	if h.config.Newcomer == nil {
		return nil, fmt.Errorf("%w: this host cannot be in an encrypted group", ErrRefused)
	}
	self, err := h.config.Newcomer(name, t.Kind == ticket.Bridge)
	if err != nil {
		return nil, err
	}
	return self.Join(secret, t.Group, invite, h.config.Now())
}

func (g *Group) catchUp(ctx context.Context, tenure chain.ID, began time.Time, progress func(done, total uint64)) error {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for view, advanced := g.log.View(), time.Now(); time.Since(advanced) < catchUpStall; {
		changed := g.Changed()
		if latest := g.log.View(); latest != view {
			view, advanced = latest, time.Now()
		}
		ready := len(g.links.all()) > 0 && g.syncer.syncedSince(began)
		if t := view.State().Tenure(tenure); ready && t != nil && t.Current() {
			return nil
		}
		if time.Since(advanced) > newerStall && len(g.Newer()) > 0 {
			return errors.New("this node was admitted, but the group has events of a later protocol version; upgrade idrelay, and it will catch up with no new ticket")
		}
		select {
		case <-changed:
		case <-ticker.C:
			if done, total := g.Progress(); total > 0 && progress != nil {
				progress(done, total)
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-g.ctx.Done():
			if g.host.ctx.Err() == nil {
				return errors.New("the group was forgotten before this node had caught up")
			}
			return errors.New("the node is closing; it will go on catching up when it next runs")
		}
	}
	return errors.Join(g.host.config.Store.Writable(),
		errors.New("this node was admitted, but lost touch before it had caught up; it keeps trying, so watch [Node.Status]"))
}
