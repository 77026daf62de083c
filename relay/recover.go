package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/relay/internal/enrol"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/rangesync"
	"idrelay/relay/internal/ticket"
	"idrelay/relay/internal/wire"
)

const (
	maxHolding = 64 << 10
	// maxListed bounds a listing with its look-alikes, which anyone who can join a group can add.
	maxListed = 256 * enrol.MaxGroups
	// statementsAtOnce fit in a frame.
	statementsAtOnce = 24
)

// A Recovery is a connection to a member that has been shown a recovery key.
type Recovery struct {
	// Groups has an item for each person whom the words made. One group can have several: after a rejoin, or by a thief's doing.
	Groups []*Recovering
	// LookAlikes counts those that it offered whose first join only copies the recovery key.
	LookAlikes int
	// Close lets the connection go.
	Close func()
}

// A Recovering is one person of a Recovery, in their group.
type Recovering struct {
	// ID is the group's, and Person that of the first join.
	ID, Person chain.ID
	// Unlinked are acts of the person's devices that the member knows only as the proof of its own removal. No sync brings them.
	Unlinked []chain.Ref

	h      *Host
	server *p2p.Pin
	conn   p2p.Conn
	claim  enrol.Claim
	ends   []chain.Ref
}

// Recover asks the member at an address which groups it holds of the person who has some words. Nothing is stored yet.
func (h *Host) Recover(ctx context.Context, address string, signer *chain.Signer, public people.Recovery) (*Recovery, error) {
	server, conn, err := h.dialServer(ctx, address)
	if err != nil {
		return nil, err
	}
	r, claim := &Recovery{Close: h.p2p.Hold(conn)}, enrol.NewClaim(signer, h.self, server.Key)
	s, err := h.open(ctx, conn, preface{Service: serviceRecover})
	if err == nil {
		defer func() { _ = s.Close() }()
		s.SetIdleTimeout(2 * handshakeTime)
		err = s.Send(claim)
	}
	for listed := 0; err == nil && listed < maxListed && len(r.Groups) < enrol.MaxGroups; listed++ {
		var holding enrol.Holding
		if err = s.Receive(&holding, maxHolding); len(holding.First) == 0 {
			break
		}
		first := holding.Owned(public)
		if first == nil {
			r.LookAlikes++
		} else if !slices.ContainsFunc(r.Groups, func(g *Recovering) bool { return g.Person == first.ID }) {
			r.Groups = append(r.Groups, &Recovering{
				ID: first.GroupID(), Person: first.ID, Unlinked: holding.Unlinked,
				h: h, server: server, conn: conn, claim: claim, ends: holding.Tips,
			})
		}
	}
	if err != nil {
		r.Close()
		h.closeIfSilent(conn, err)
		return nil, fmt.Errorf("that node did not answer the recovery (%w); if its idrelay is too old for encrypted groups, it holds none; otherwise try again", err)
	}
	return r, nil
}

// dialServer is dialAddress, but lets a private host name its own relay.
func (h *Host) dialServer(ctx context.Context, address string) (*p2p.Pin, p2p.Conn, error) {
	server, conn, err := h.dialAddress(ctx, address)
	if named, _ := p2p.ParsePin(address); !errors.Is(err, errPrivate) || named == nil || named.Key != h.pin.Key {
		return server, conn, err
	}
	if _, err := h.dial(ctx, chain.ID{}, h.pin.Key, nil); !errors.Is(err, errRelayAbsent) && err != nil {
		return nil, nil, err
	}
	if conn = h.p2p.Conn(h.pin.Key); conn == nil {
		return nil, nil, errNoAnswer
	}
	return h.pin, conn, nil
}

// Server returns the member that was asked.
func (r *Recovering) Server() chain.Key { return r.server.Key }

func (r *Recovering) open(ctx context.Context, step enrol.Step) (*Stream, error) {
	s, err := r.h.open(ctx, r.conn, preface{Tag: tagOf(r.ID), Service: serviceRecover, Paced: step == enrol.Sync})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = s.Close() })
	claim := r.claim
	claim.Step, claim.Person = step, r.Person
	return s, s.Send(claim)
}

// Pull takes up the group, and fetches what the member has of it.
func (r *Recovering) Pull(ctx context.Context, progress func(done, total uint64)) (*Group, error) {
	g, err := r.h.Group(r.ID)
	if err != nil {
		return nil, err
	}
	puller := &rangesync.Puller{Log: g.log, Peer: r.server.Key, Stranger: true, Open: func(ctx context.Context) (*wire.Framer, error) {
		s, err := r.open(ctx, enrol.Sync)
		if err != nil {
			return nil, err
		}
		s.receiveBulk(syncIdle, true)
		return &s.Framer, nil
	}}
	tips, err := puller.Tips(ctx)
	if err == nil {
		defer report(ctx, g.log, tips, progress)()
		err = puller.Pull(ctx, tips)
	}
	if err == nil && g.state().People() != nil {
		err = r.pullEnds(ctx, g, puller)
	}
	switch state := g.state().People(); {
	case puller.Unreadable > 0:
		return nil, errors.New("the group has events of a later protocol version; upgrade idrelay, and recover again")
	case err != nil:
		return nil, fmt.Errorf("the group's history stopped coming (%w); recover again, and it goes on from there", err)
	case state == nil || state.Person(r.Person) == nil || !state.Person(r.Person).Admitted:
		return nil, errors.Join(r.h.config.Store.Writable(), errors.New("that member did not hand over all of the group's history; try again, or try another"))
	}
	return g, nil
}

// pullEnds links what the person's devices wrote that does not count now, so that a new cut can name it.
func (r *Recovering) pullEnds(ctx context.Context, g *Group, puller *rangesync.Puller) error {
	theirs := func(view *eventstore.View, tenure chain.ID) bool {
		d := view.State().People().Device(tenure)
		return d != nil && d.Person.ID == r.Person
	}
	view := g.log.View()
	var ranges []eventstore.Range
	for _, end := range r.ends {
		if theirs(view, end.Tenure) && !view.Has(end) {
			ranges = append(ranges, eventstore.Range{Tip: end, From: min(view.Length(end.Tenure), end.Seq)})
		}
	}
	if len(ranges) == 0 {
		return nil
	}
	source := &eventstore.Source{Via: eventstore.Sync, Sender: r.server.Key, Complete: true}
	err := puller.Stream(ctx, ranges, func(events []*chain.Event, _ int) (more bool, err error) {
		if slices.ContainsFunc(events, func(e *chain.Event) bool { return !theirs(view, e.Tenure) || view.Has(e.Ref()) }) {
			return false, nil
		}
		if err = chain.Verify(events...); err == nil {
			err = g.log.Take(ctx, source, events...)
		}
		return true, err
	})
	if err != nil {
		return err
	}
	return puller.Pull(ctx, nil) // for what those cite
}

// report tells progress how near a log has come to some tips, until stop.
func report(ctx context.Context, log *eventstore.Log, tips []chain.Ref, progress func(done, total uint64)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	total := rangesync.Lacking(log.View(), tips)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for progress != nil && total > 0 && pause(ctx, progressEvery) {
			progress(total-min(total, rangesync.Lacking(log.View(), tips)), total)
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// Join links this host's join as a child of the recovery key. It counts once a statement names it.
func (r *Recovering) Join(ctx context.Context, g *Group, name string) (chain.ID, error) {
	join, err := g.deviceJoin(name, r.Person, chain.ID{})
	if err != nil {
		return chain.ID{}, err
	}
	return join.ID, g.log.Take(ctx, &eventstore.Source{Via: eventstore.Local, Complete: true}, join)
}

// Deliver hands the member this host's join and the person's statements, and has the host dial it from then on, even if it seems removed.
// It reports whether the member has linked them all.
func (r *Recovering) Deliver(ctx context.Context, g *Group, join chain.ID) (all bool, err error) {
	view := g.log.View()
	var events []*chain.Event
	for _, t := range view.State().Tenures() {
		statement := t.Author == r.claim.Key && t.Person == r.Person && view.State().People().Device(t.ID) == nil
		if d := view.State().People().Device(t.ID); !statement && (t.ID != join || d.Parent() != nil || d.ID == r.Person) {
			continue
		}
		entry, err := view.Get(chain.Ref{Tenure: t.ID, ID: t.ID})
		if err != nil {
			return false, err
		}
		events = append(events, entry.Event)
	}
	if err := g.dialler.introduce([]ticket.Contact{{Member: r.server.Key, Addrs: [][]byte{r.server.Addr.Bytes()}}}); err != nil {
		return false, err
	}
	// One may name another that is sent later, so only a second round tells.
	for round := 0; round < 2 && !all; round++ {
		all = true
		for some := range slices.Chunk(events, statementsAtOnce) {
			taken, err := r.send(ctx, some)
			if err != nil {
				return false, fmt.Errorf("that member stopped answering (%w); recover again", err)
			}
			all = all && taken
		}
	}
	return all, nil
}

func (r *Recovering) send(ctx context.Context, events []*chain.Event) (all bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := r.open(ctx, enrol.Take)
	if err != nil {
		return false, err
	}
	s.SetIdleTimeout(syncIdle)
	var taken enrol.Taken
	if err = s.WriteMessage(chain.Append(nil, events...)); err == nil {
		err = s.Receive(&taken, maxPreface)
	}
	return taken.All, err
}

// AwaitLink gives the host a moment to link with the member, so that what it writes next goes out at once.
func (r *Recovering) AwaitLink(ctx context.Context, g *Group) {
	for patience := time.After(2 * handshakeTime); g.state().Member(r.server.Key) != nil && g.state().Member(r.h.self) != nil; {
		changed := g.Changed()
		if g.topology.routed(r.server.Key) {
			return
		}
		select {
		case <-changed:
		case <-patience:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Speak links a statement, and passes it on.
func (g *Group) Speak(ctx context.Context, statement *chain.Event) error {
	if err := g.log.Take(ctx, &eventstore.Source{Via: eventstore.Local}, statement); err != nil {
		return err
	}
	if !g.log.View().Has(statement.Ref()) {
		return errors.Join(g.host.config.Store.Writable(), errors.New("the statement of the recovery words could not be stored"))
	}
	if g.Broadcast([]*chain.Event{statement}); len(g.links.all()) == 0 {
		g.dialler.retryAll() // the statement may be what brings this node, or its bridge, back
	}
	return nil
}
