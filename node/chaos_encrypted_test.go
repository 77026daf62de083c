package node_test

import (
	"context"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/eventstore"
	"idrelay/node"
)

// An intrigue is chaos in an encrypted group, whose bridges are dishonest.
type intrigue struct {
	*chaos
	bridges []*member
}

func TestEncryptedChaos(t *testing.T) {
	eachSeed(t, func(w *world, seed uint64) {
		c := &intrigue{chaos: newChaos(w, seed, w.foundEncrypted("m0"))}
		for range 2 {
			invite, err := c.founder.g.Invite(c.Context(), node.InviteOptions{Bridge: true})
			c.check(err)
			c.bridges = append(c.bridges, c.enter(func(ctx context.Context, m *member) { m.g, _ = m.Join(ctx, invite.Ticket, nil) }))
		}
		c.run(c.step)
		for _, m := range c.bridges {
			same(w, "what a bridge reads", m.texts())
			m.stop()
			m.holdsNone("message ", node.DefaultKind)
		}
	})
}

func (m *member) view() *eventstore.View { return m.g.Mesh().Log().View() }

// key returns the one that a member would write under, unless it would have to make one.
func (m *member) key() *seal.Key {
	ring, _ := m.view().Ring()
	key, err := ring.Choose(chain.Circle{})
	m.w.check(err)
	return key
}

// person is zero for a node that is no device of anyone's.
func (m *member) person() chain.ID {
	if tenures := m.view().State().TenuresOf(m.ID()); len(tenures) > 0 {
		return tenures[0].Person
	}
	return chain.ID{}
}

func (c *intrigue) step() {
	switch n := c.IntN(100); {
	case n < 8:
		c.betray(c.bridges[c.IntN(len(c.bridges))])
	default:
		c.chaos.step()
	}
}

// betray has a bridge sign what its own store would refuse to write.
func (c *intrigue) betray(bridge *member) {
	view, cut := bridge.view(), bridge.g.Cut(bridge.ID())
	if len(cut) == 0 {
		return
	}
	everyone := view.State().People().People()
	d := people.Welcome(everyone[c.IntN(len(everyone))])
	switch c.IntN(3) {
	case 0:
		d = people.Welcome(view.State().People().Person(bridge.person()))
	case 1: // passes off another's ciphertext, key or share as its own
		stored, _ := view.At(1 + c.Uint64N(view.Cursor()))
		if i := slices.IndexFunc(stored, func(e eventstore.Entry) bool { return !group.IsAct(e.Signed().Kind) }); i >= 0 {
			e := stored[i].Signed()
			d = chain.Draft{Kind: e.Kind, Channel: string(e.Channel), Ext: e.Ext, Expires: e.Expires, Payload: e.Payload()}
		}
	}
	head := cut[0]
	if e, err := chain.Compose(chain.Header{Group: bridge.g.ID(), Author: bridge.ID(), Tenure: head.Tenure, Seq: head.Seq + 1, Prev: head.ID}, d); err == nil {
		bridge.Signer().SignEvents(e)
		bridge.g.Mesh().Broadcast([]*chain.Event{e})
	}
}
