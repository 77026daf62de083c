package relay

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/pull"
)

const (
	maxGuests = 32
	// guestTime is how long a peer's proof is remembered.
	guestTime = 10 * time.Minute
)

// A guest is a peer that is not known here as a member, but has shown that it was once admitted.
type guest struct {
	shown []*group.Act
	met   time.Time
	pulls pull.Guest
	// vouched is whether the peer could carry in state, if what it has shown were linked.
	state   *group.State
	vouched bool
}

// guests holds the peers that this node has met lately.
type guests struct {
	g *Group

	mu    sync.Mutex
	byKey map[chain.Key]*guest
}

func newGuests(g *Group) *guests { return &guests{g: g, byKey: map[chain.Key]*guest{}} }

// receive checks a peer's standing, unless it is known as a member already.
func (gs *guests) receive(peer chain.Key, standing []byte) error {
	g := gs.g
	if g.may(group.Carry, peer) {
		return nil
	}
	shown, err := group.ParseProof(standing)
	if err != nil {
		return err
	}
	if !group.EverAdmitted(g.log.ID(), shown, peer) {
		g.host.config.Dropped("not_a_member")
		return errNotServed
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	maps.DeleteFunc(gs.byKey, func(key chain.Key, v *guest) bool {
		return !v.pulls.Pulling() && (time.Since(v.met) > guestTime || g.may(group.Carry, key) || len(gs.byKey) >= maxGuests && !v.vouched)
	})
	if gs.byKey[peer] == nil {
		if len(gs.byKey) >= maxGuests {
			g.host.config.Dropped("too_many_strangers")
			return errBusy
		}
		gs.byKey[peer] = new(guest)
	}
	visitor := gs.byKey[peer]
	visitor.shown, visitor.met, visitor.state = shown, time.Now(), nil
	return nil
}

// mayPull reports whether a peer may have the group's events. Beside those who may carry,
// that is a guest whose admission nothing known here speaks against: two members
// who each missed the other's joining could otherwise never begin.
func (gs *guests) mayPull(peer chain.Key) bool {
	state := gs.g.state()
	if state.May(peer, group.Carry) {
		return true
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	visitor := gs.byKey[peer]
	if visitor != nil && visitor.state != state {
		visitor.state, visitor.vouched = state, state.Suppose(visitor.shown).May(peer, group.Carry)
	}
	return visitor != nil && visitor.vouched
}

// verdictOn returns the records that show why a peer is no longer a member.
func (gs *guests) verdictOn(peer chain.Key) []byte {
	var shown []*group.Act
	gs.mu.Lock()
	if visitor := gs.byKey[peer]; visitor != nil {
		shown = visitor.shown
	}
	gs.mu.Unlock()
	// The peer's own events cost nothing to return, and may be all that this node knows of its tenure.
	_, events := gs.g.state().Suppose(shown).Verdict(peer)
	return chain.Append(nil, events...)
}

// pull pulls once from a peer with which there is no link.
func (gs *guests) pull(ctx context.Context, conn p2p.Conn, peer chain.Key) error {
	gs.mu.Lock()
	member := gs.g.may(group.Carry, peer)
	if gs.byKey[peer] == nil && member {
		gs.byKey[peer] = new(guest)
	}
	visitor := gs.byKey[peer]
	begun := visitor != nil && visitor.pulls.Begin(member, time.Now())
	gs.mu.Unlock()
	if !begun {
		return errBusy
	}
	err := gs.g.syncer.pull(ctx, conn)
	gs.mu.Lock()
	visitor.pulls.End(outcomeOf(err), time.Now())
	gs.mu.Unlock()
	if !errors.Is(err, errNewer) {
		return err
	}
	gs.g.changes.announce()
	return nil // what could be read may be enough for a link
}

// newer returns the guests that hold events of a later version.
func (gs *guests) newer() (peers []chain.Key) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for peer, visitor := range gs.byKey {
		if visitor.pulls.Newer() {
			peers = append(peers, peer)
		}
	}
	return peers
}
