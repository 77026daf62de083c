// Package gate decides what becomes of an envelope from a neighbour: whether its events are kept, whether it
// may go further, and whether it shows that something has been missed.
//
// It does no IO, and waits neither for the disk nor for missing dependencies. Hop records affect only whether
// an envelope goes further. To whom it then goes is decided elsewhere.
package gate

import (
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/envelope"
)

const remembered = 8192

// A History is what the node has linked so far.
type History interface {
	State() *group.State
	Has(chain.Ref) bool
}

// A Decision is what to do about an envelope. The zero value is to do nothing.
type Decision struct {
	// Forward says that it may be passed on.
	Forward bool
	// Pull says that its sender seems to have events that this node lacks.
	Pull bool
	// Dropped holds the reasons to count, if it was stopped for any.
	Dropped []string
	// Fault is what is wrong with it, which no honest sender would have passed on.
	Fault error
}

// A Gate is one member's, in one group. It is for one goroutine.
type Gate struct {
	group chain.ID
	self  chain.Key
	// accepted holds the latest events that were let in, as the history has them only once they are on disk.
	accepted *simplelru.LRU[chain.ID, struct{}]
}

// New returns a gate that has let nothing in.
func New(id chain.ID, self chain.Key) *Gate {
	accepted, _ := simplelru.NewLRU[chain.ID, struct{}](remembered, nil) // it fails only for a size below 1
	return &Gate{group: id, self: self, accepted: accepted}
}

func (g *Gate) knows(history History, ref chain.Ref) bool {
	return g.accepted.Contains(ref.ID) || history.Has(ref)
}

// Inspect opens and verifies an envelope. It returns nil unless there is something new in it.
// Otherwise the caller hands the events to the store, and then calls Accept.
func (g *Gate) Inspect(history History, from chain.Key, data []byte, name chain.ID) (*envelope.Envelope, Decision) {
	if !history.State().May(from, group.Carry) {
		return nil, Decision{Dropped: []string{"not_a_member"}}
	}
	env, err := envelope.Open(g.group, data, name)
	if err != nil {
		return nil, Decision{Fault: err}
	}
	var d Decision
	if env.Partial {
		d = Decision{Pull: true, Dropped: []string{"later_version"}}
	}
	if !slices.ContainsFunc(env.Events, func(e *chain.Event) bool { return !g.knows(history, e.Ref()) }) {
		d.Dropped = append(d.Dropped, "gossip_duplicate")
		return nil, d
	}
	if d.Fault = chain.Verify(env.Events...); d.Fault != nil {
		return nil, d
	}
	return env, d
}

// Accept decides on an envelope that Inspect returned and the store has taken, given the same history.
func (g *Gate) Accept(history History, env *envelope.Envelope) (d Decision) {
	state := history.State()
	unknown := func(ref chain.Ref) bool { return !g.knows(history, ref) }
	gap, current := false, true
	for _, e := range env.Events {
		t := state.Tenure(e.Tenure)
		current = current && (t != nil && t.Current() && t.Author == e.Author || state.Heeds(e))
		gap = gap || state.Rules().IsAct(e.Kind) || e.Seq > 0 && unknown(e.PrevRef()) || slices.ContainsFunc(e.After, unknown)
		g.accepted.Add(e.ID, struct{}{})
	}
	if joining := env.Events[0].Seq == 0 && !state.Heeds(env.Events[0]); joining {
		return d // its admit is right behind
	}
	switch d.Pull = gap || !current; {
	case env.Partial: // only what has been verified is forwarded
	case !current:
		d.Dropped = []string{"author_not_a_member"}
	case env.Trail.Names(g.self) || uint64(env.Trail.Len()) >= state.Value(group.MaxHops):
		d.Dropped = []string{"hop_limit"}
	default:
		d.Forward = true
	}
	return d
}
