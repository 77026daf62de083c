package relay

import (
	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/relay/internal/envelope"
	"idrelay/relay/internal/gate"
)

// A Hop is one relay's signed claim to have passed an event on.
type Hop = envelope.Hop

// Hops verifies the hop records that were kept with an event.
func Hops(entry eventstore.Entry) []Hop { return envelope.Trail(entry.Trail).Hops() }

// Broadcast gossips events of one author. The log's own writes go out by themselves.
func (g *Group) Broadcast(events []*chain.Event) {
	raise(&g.handover.written, g.log.View().Cursor())
	g.handover.wrote(events)
	for _, data := range envelope.Pack(events) {
		if g.topic.Publish(g.ctx, data) != nil {
			g.host.config.Dropped("gossip_stopped")
		}
	}
}

// takeEnvelope puts an envelope from a neighbour before the gate, and returns what to forward, if anything, and to whom.
func (g *Group) takeEnvelope(from chain.Key, data []byte, name chain.ID) (forward []byte, to []chain.Key) {
	view, received := g.log.View(), g.host.config.Now()
	env, decision := g.gate.Inspect(view, from, data, name)
	if g.obey(from, decision); env == nil {
		return nil, nil
	}
	if _, err := g.log.Add(g.ctx, &eventstore.Source{Via: eventstore.Gossip, Sender: from, Trail: env.Trail}, env.Events...); err != nil {
		g.host.punish(from, err)
		return nil, nil
	}
	g.syncer.heardGossip()
	decision = g.gate.Accept(view, env)
	if g.obey(from, decision); decision.Forward {
		to = g.topology.recipients(from, env.Events)
	}
	if len(to) == 0 {
		return nil, nil
	}
	return env.Forward(g.host.config.Signer, from, received.UnixMilli()), to
}

// obey does what the gate has decided, other than forwarding.
func (g *Group) obey(from chain.Key, d gate.Decision) {
	for _, reason := range d.Dropped {
		g.host.config.Dropped(reason)
	}
	if l := g.links.to(from); d.Pull && l != nil {
		l.wakePuller.Ring()
	}
	g.host.punish(from, d.Fault)
}
