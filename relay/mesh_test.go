package relay

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only keeps a broken test from hanging.
const patience = time.Minute

// A peer is a host and its store on loopback, which a test can make misbehave.
type peer struct {
	*testing.T
	*Group
	name   string
	signer *chain.Signer
	h      *Host

	mu      sync.Mutex
	drops   map[string]int
	dropped chan struct{}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, name string, listens bool, options ...func(*Config)) *peer {
	t.Helper()
	p := &peer{T: t, name: name, signer: chain.GenerateSigner(), drops: map[string]int{}, dropped: make(chan struct{})}
	dropped := func(reason string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drops[reason]++
		close(p.dropped)
		p.dropped = make(chan struct{})
	}
	store, err := eventstore.Open(t.TempDir(), p.signer, eventstore.Options{Dropped: dropped})
	check(t, err)
	config := Config{Signer: p.signer, Store: store, Dropped: dropped}
	if listens {
		config.Listen = []string{"127.0.0.1:0"}
	}
	for _, option := range options {
		option(&config)
	}
	p.h, err = Open(config)
	check(t, err)
	t.Cleanup(func() { _, _ = p.h.Close(), store.Close() })
	return p
}

func (p *peer) key() chain.Key { return p.signer.Key() }

func (p *peer) found() *peer {
	p.Helper()
	genesis, err := group.NewGenesis(p.signer, "test", p.name, time.Now())
	check(p.T, err)
	p.Group, err = p.h.Group(genesis.ID)
	check(p.T, err)
	check(p.T, p.log.Take(p.Context(), &eventstore.Source{}, genesis))
	return p
}

func (p *peer) joins(inviter *peer) *peer {
	p.Helper()
	_, ticket, err := inviter.Invite(p.Context(), 1, time.Now().Add(time.Hour))
	check(p.T, err)
	p.Group, err = p.h.Join(p.Context(), ticket, p.name, nil)
	check(p.T, err)
	return p
}

// star returns a bridge and leaves that reach only it, once all know of all.
func star(t *testing.T, names ...string) (bridge *peer, leaves []*peer) {
	t.Helper()
	bridge = start(t, "bridge", true).found()
	for _, name := range names {
		leaves = append(leaves, start(t, name, false).joins(bridge))
	}
	for _, p := range append(slices.Clone(leaves), bridge) {
		p.await("routes to all", func() bool { return len(p.Routes()) == len(names) })
	}
	return bridge, leaves
}

// await returns when a condition on the peer's log, links or drops holds.
func (p *peer) await(what string, holds func() bool) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), patience)
	defer cancel()
	for {
		p.mu.Lock()
		dropped := p.dropped
		p.mu.Unlock()
		changed, view := p.Changed(), p.log.View()
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-dropped:
		case <-view.Replaced():
		case <-ctx.Done():
			p.Fatalf("%s waited in vain for %s", p.name, what)
		}
	}
}

func (p *peer) dropsOf(reason string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.drops[reason]
}

func (p *peer) awaitDrop(reason string) {
	p.Helper()
	p.await(reason, func() bool { return p.dropsOf(reason) > 0 })
}

func (p *peer) gets(e *chain.Event) eventstore.Entry {
	p.Helper()
	p.await("an event", func() bool { return p.log.View().Has(e.Ref()) })
	entry, err := p.log.View().Get(e.Ref())
	check(p.T, err)
	return entry
}

func message(text string) chain.Draft {
	return chain.Draft{Kind: "chat.message", Payload: []byte(text)}
}

func (p *peer) says(text string) *chain.Event {
	p.Helper()
	e, err := p.log.Commit(p.Context(), message(text))
	check(p.T, err)
	return e
}

// next returns the event that a peer would write next, signed by signer and stored nowhere.
func (p *peer) next(signer *chain.Signer, text string) *chain.Event {
	view := p.log.View()
	last := view.Cut(view.State().TenuresOf(p.key())[0].ID)[0]
	return p.follows(last, signer, text)
}

func (p *peer) follows(last chain.Ref, signer *chain.Signer, text string) *chain.Event {
	e, err := chain.Compose(chain.Header{Group: p.log.ID(), Author: p.key(), Tenure: last.Tenure, Seq: last.Seq + 1, Prev: last.ID}, message(text))
	check(p.T, err)
	signer.SignEvents(e)
	return e
}

func (p *peer) removes(other *peer) *chain.Event {
	p.Helper()
	view := p.log.View()
	tenure := view.State().Member(other.key())
	draft, err := view.State().Remove(p.key(), tenure, view.Cut(tenure.ID))
	check(p.T, err)
	e, err := p.log.Commit(p.Context(), draft)
	check(p.T, err)
	return e
}
