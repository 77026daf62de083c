package relay

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/relay/internal/envelope"
)

// A Hop is one relay's signed claim to have passed an event on.
type Hop = envelope.Hop

// Hops verifies the hop records that were kept with an event.
func Hops(entry eventstore.Entry) []Hop { return envelope.Trail(entry.Trail).Hops() }

// gate decides on an envelope from a neighbour. It waits neither for the disk
// nor for missing dependencies, and hop records affect only whether it forwards.
func (g *Group) gate(from chain.Key, data []byte, name chain.ID) (forward []byte) {
	view, received := g.log.View(), g.host.config.Now()
	state := view.State()
	if state.Member(from) == nil {
		g.host.config.Dropped("not_a_member")
		return nil
	}
	env, err := envelope.Open(g.log.ID(), data, name)
	if err != nil {
		g.host.punish(from, err)
		return nil
	}
	if env.Partial {
		g.host.config.Dropped("later_version")
		g.pullFrom(from)
	}
	known := func(ref chain.Ref) bool { return g.accepted.Contains(ref.ID) || view.Has(ref) }
	if !slices.ContainsFunc(env.Events, func(e *chain.Event) bool { return !known(e.Ref()) }) {
		g.host.config.Dropped("gossip_duplicate")
		return nil
	}
	source := &eventstore.Source{Via: eventstore.Gossip, Sender: from, Trail: env.Trail}
	if err = chain.Verify(env.Events...); err == nil {
		_, err = g.log.Add(g.ctx, source, env.Events...)
	}
	if err != nil {
		g.host.punish(from, err)
		return nil
	}
	g.lastGossip.Store(int64(time.Since(g.started)))

	gap, current := false, true
	for _, e := range env.Events {
		t := state.Tenure(e.Tenure)
		current = current && t != nil && t.Current() && t.Author == e.Author
		gap = gap || group.IsAct(e.Kind) || e.Seq > 0 && !known(e.PrevRef()) ||
			slices.ContainsFunc(e.After, func(ref chain.Ref) bool { return !known(ref) })
		g.accepted.Add(e.ID, struct{}{})
	}
	if joining := env.Events[0].Seq == 0; joining {
		return nil // its admit is right behind
	} else if gap || !current {
		g.pullFrom(from)
	}
	switch {
	case env.Partial: // only what has been verified is forwarded
	case !current:
		g.host.config.Dropped("author_not_a_member")
	case env.Trail.Names(g.host.self) || uint64(env.Trail.Len()) >= state.Value(group.MaxHops):
		g.host.config.Dropped("hop_limit")
	case !g.covered(from, env.Events[0].Author):
		return env.Forward(g.host.config.Signer, from, received.UnixMilli())
	}
	return nil
}

// covered reports whether every neighbour has a link to the one that an
// envelope came from, and so has been sent it too. If not, sync will tell.
func (g *Group) covered(from, author chain.Key) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for peer := range g.links {
		if peer != from && peer != author && !g.notes.Linked(from, peer) {
			return false
		}
	}
	return true
}
