package relay

import (
	"bytes"
	"context"
	"sync/atomic"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/dial"
)

// farewellTime is long enough for a member who must dial this node to have tried.
const farewellTime = dial.LongestBackoff

var verdictKey = []byte("relay/notice")

// farewellKey holds the leaves that this node had written when a member last said that it had left.
var farewellKey = []byte("relay/farewell")

// A departure is what this node knows of the end of its own membership.
//
// A removed node gets no more events, so it may never be able to link its removal. It keeps the proof as a
// verdict instead, and reads its own history in that light: one that later events overturn stops applying by itself.
type departure struct {
	g       *Group
	verdict atomic.Pointer[[]*group.Act]
}

func (d *departure) load() error {
	proof, err := d.g.log.Get(verdictKey)
	acts, _ := group.ParseProof(proof) // a damaged verdict is simply served again
	d.verdict.Store(&acts)
	return err
}

func (d *departure) takeVerdict(proof []byte) error {
	g := d.g
	acts, err := group.ParseProof(proof)
	if err != nil || g.state().Suppose(acts).May(g.host.self, group.Carry) {
		return err
	}
	switch g.Ended() {
	case group.ReasonLeft:
		defer g.dialler.forgetMembers() // now that a member has this node's leave
		if d.leaveUnheard() {
			return g.save(farewellKey, d.ownLeaves())
		}
	case "":
		d.verdict.Store(&acts)
		g.changes.announce()
		g.logger.Warn("this node " + g.Ended())
		return g.save(verdictKey, proof)
	}
	return nil
}

// Ended says why this node is no longer a member, such as "was removed by
// Ann". It is empty for a member, and for a node that never was one.
func (g *Group) Ended() string {
	reason, _ := g.state().Suppose(*g.departure.verdict.Load()).Verdict(g.host.self)
	return reason
}

func (d *departure) ownLeaves() (records []byte) {
	g := d.g
	_, events := g.state().Verdict(g.host.self)
	for _, e := range events {
		if e.Author == g.host.self && e.Kind == group.Leave().Kind {
			records = chain.Append(records, e)
		}
	}
	return records
}

// leaveUnheard reports whether this node has left, and none of the members that remain has confirmed it.
func (d *departure) leaveUnheard() bool {
	g := d.g
	if g.Ended() != group.ReasonLeft || g.state().Size() == 0 {
		return false
	}
	confirmed, _ := g.log.Get(farewellKey)
	return !bytes.Equal(confirmed, d.ownLeaves())
}

// Farewell gives a leave that no member has confirmed up to 10 s to reach one. It reports whether
// members may still count this node: for want of that leave, or because its join never finished.
func (g *Group) Farewell(ctx context.Context) (counted bool) {
	if g.Ended() == "" {
		join, _ := g.log.Get(joinKey)
		return join != nil
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	if g.departure.leaveUnheard() {
		g.moved()
	}
	for {
		changed := g.Changed()
		if !g.departure.leaveUnheard() {
			return false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return true
		case <-g.ctx.Done():
			return true
		}
	}
}
