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
	words   map[chain.ID]string
	devices int
	// recoveredFrom holds the one member whose address a recovered device was given.
	recoveredFrom map[*member]*member
}

const mostFurtherDevices = 4

func TestEncryptedChaos(t *testing.T) {
	eachSeed(t, func(w *world, seed uint64) {
		c := &intrigue{chaos: newChaos(w, seed, w.foundEncrypted), words: map[chain.ID]string{}, recoveredFrom: map[*member]*member{}}
		for _, m := range c.running() {
			c.words[m.person()] = m.saveWords()
		}
		for range 2 {
			invite, err := c.founder.g.Invite(c.Context(), node.InviteOptions{Bridge: true})
			c.check(err)
			c.bridges = append(c.bridges, c.enter(func(ctx context.Context, m *member) { m.g, _ = m.Join(ctx, invite.Ticket, nil) }))
		}
		c.run(c.step, c.help)
		kinds := map[string]int{}
		for _, e := range c.founder.read(node.Query{All: true}) {
			kinds[e.Kind]++
		}
		c.Log("what counts in the end:", kinds)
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
	switch m, bridge, n := c.any(), c.bridges[c.IntN(len(c.bridges))], c.IntN(100); {
	case n < 6:
		c.betray(bridge)
	case n < 10:
		c.link(m)
	case n < 13:
		c.recoverPerson(m, bridge)
	case n < 19:
		c.revoke(m)
	case n < 21:
		_ = m.g.Handover(c.Context(), c.any().ID(), c.words[m.person()])
	case n < 23:
		_ = m.g.Approve(c.Context(), c.any().ID())
	default:
		c.chaos.step()
	}
}

func (c *intrigue) link(parent *member) {
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	if link, err := parent.LinkDevice(ctx, node.LinkOptions{}); err == nil && c.devices < mostFurtherDevices {
		c.devices++
		c.enter(func(ctx context.Context, m *member) { m.g, _ = m.Join(ctx, link.Ticket, nil) })
	}
}

func (c *intrigue) recoverPerson(lost, from *member) {
	words := c.words[lost.person()]
	if words == "" || c.devices >= mostFurtherDevices {
		return
	}
	var options node.RecoverOptions
	if lost.person() != c.founder.person() && c.IntN(2) == 0 {
		options = node.RecoverOptions{RevokeOthers: true, Before: c.someEvent(from, lost)}
	}
	c.devices++
	c.enter(func(ctx context.Context, m *member) {
		if found, _ := m.Recover(ctx, from.Status().Addrs[0], words, options); len(found) > 0 {
			m.g, c.recoveredFrom[m] = found[0].Group, from
		}
	})
}

// revoke ends any of a person's devices, or moves its cut. It spares the one by whose view the end is judged.
func (c *intrigue) revoke(by *member) {
	own := slices.DeleteFunc(c.running(), func(m *member) bool { return m == by || m == c.founder || m.person() != by.person() })
	if len(own) == 0 {
		return
	}
	target := own[c.IntN(len(own))]
	options := node.RevokeOptions{Before: c.someEvent(by, target)}
	if c.IntN(2) == 0 {
		options.Words = c.words[by.person()]
	}
	_ = by.RevokeDevice(c.Context(), target.ID(), options)
}

// someEvent returns, half of the time, an event of a device's that another node has.
func (c *intrigue) someEvent(holder, author *member) []string {
	if cut := holder.g.Cut(author.ID()); len(cut) > 0 && c.IntN(2) == 0 {
		if earlier, _ := holder.view().Landmarks(cut[0]); len(earlier) > 0 {
			return []string{earlier[c.IntN(len(earlier))].ID.String()}
		}
	}
	return nil
}

// help does the two things that people are asked to do by hand. It gives another address to a device that was recovered
// from a removed bridge, and lets in those who wait, or whom a key shuts out for a removal that no longer counts.
func (c *intrigue) help() {
	state := c.founder.view().State()
	for m, bridge := range c.recoveredFrom {
		if !state.May(bridge.ID(), group.Carry) {
			_, _, _ = m.Connect(c.Context(), c.founder.Status().Addrs[0], nil)
			delete(c.recoveredFrom, m)
		}
	}
	for _, p := range c.founder.g.People() {
		if p.Waits != "" {
			c.check(c.founder.g.Approve(c.Context(), p.ID))
		}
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
