package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"idrelay/chain"
	"idrelay/chain/group"
)

const (
	maxProof  = 512 << 10
	maxGuests = 32
	// guestTime is how long a peer's proof is remembered, and guestSpacing how often it earns a pull.
	guestTime    = 10 * time.Minute
	guestSpacing = 2 * time.Second
)

var (
	noticeKey = []byte("relay/notice")
	errEnded  = errors.New("this node is no longer a member")
)

// A meeting is what two peers exchange when one does not count the other. Each
// field holds event records.
type meeting struct {
	// Standing is what the sender's admission rests on.
	Standing []byte `cbor:"1,keyasint,omitempty"`
	// Yours is what the receiver's rests on, in case it has lost its store.
	Yours []byte `cbor:"2,keyasint,omitempty"`
	// Verdict shows why the receiver is no longer a member.
	Verdict []byte `cbor:"3,keyasint,omitempty"`
}

// A guest is a peer that does not count here, but has shown that it was once admitted.
type guest struct {
	shown   []*group.Act
	met     time.Time
	pulled  time.Time
	pulling bool
	// newer says that the last pull met events of a later version.
	newer bool
	// vouched is whether the peer would be a member in state, were shown linked.
	state   *group.State
	vouched bool
}

// mayPull reports whether a peer may have the group's events. Beside members,
// that is a guest whose admission nothing known here speaks against: two members
// who each missed the other's joining could otherwise never begin.
func (g *Group) mayPull(peer chain.Key) bool {
	state := g.state()
	if state.Member(peer) != nil {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	visitor := g.guests[peer]
	if visitor != nil && visitor.state != state {
		visitor.state, visitor.vouched = state, state.Suppose(visitor.shown).Member(peer) != nil
	}
	return visitor != nil && visitor.vouched
}

func (g *Group) standing(key chain.Key) []byte { return chain.Append(nil, g.state().Standing(key)...) }

// meet introduces this node to a peer that it has dialled, and pulls from it.
func (g *Group) meet(ctx context.Context, conn network.Conn) error {
	s, err := g.host.open(ctx, conn, preface{Tag: g.tag, Service: serviceMeet})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	var answer meeting
	if err = s.Send(meeting{Standing: g.standing(g.host.self), Yours: g.standing(s.Peer)}); err == nil {
		err = s.Receive(&answer, maxProof)
	}
	if err != nil {
		return err
	}
	if len(answer.Verdict) > 0 {
		if err := g.takeVerdict(answer.Verdict); err != nil {
			return err
		}
		if g.Ended() == "" {
			return errNotServed
		}
		return errEnded
	}
	if err := g.receiveGuest(s.Peer, answer.Standing); err != nil {
		return err
	}
	// The peer pulls from this node only after this, when its own standing is known here.
	if err := s.Send(meeting{}); err != nil {
		return err
	}
	return g.pullFromGuest(ctx, conn, s.Peer)
}

func (h *Host) serveMeet(g *Group, tag chain.ID, s *Stream) error {
	var request meeting
	err := s.Receive(&request, maxProof)
	if err == nil && g == nil {
		g, err = h.recoverGroup(tag, request.Yours)
	}
	if err == nil {
		err = g.receiveGuest(s.Peer, request.Standing)
	}
	if err != nil {
		return err
	}
	var answer meeting
	if g.mayPull(s.Peer) {
		answer.Standing = g.standing(h.self)
		if len(answer.Standing) == 0 {
			answer.Standing = request.Yours
		}
	} else if answer.Verdict = g.verdictOn(s.Peer); len(answer.Verdict) == 0 {
		return errNotServed
	}
	if err := s.Send(answer); err != nil {
		return err
	}
	_ = s.Receive(&request, maxPreface)
	conn := s.conn
	g.spawn(func() {
		if g.pullFromGuest(g.ctx, conn, s.Peer) == nil && g.counts(s.Peer) {
			g.connected(s.Peer)
		}
	})
	return nil
}

func (g *Group) verdictOn(peer chain.Key) []byte {
	var shown []*group.Act
	g.mu.Lock()
	if visitor := g.guests[peer]; visitor != nil {
		shown = visitor.shown
	}
	g.mu.Unlock()
	// The peer's own events cost nothing to return, and may be all that this node knows of its tenure.
	_, events := g.state().Suppose(shown).Verdict(peer)
	return chain.Append(nil, events...)
}

// recoverGroup takes up a group that this node's own signature shows it to have joined, unless it was told to forget it.
func (h *Host) recoverGroup(tag chain.ID, proof []byte) (*Group, error) {
	acts, err := group.ParseProof(proof)
	if err != nil {
		return nil, err
	}
	if len(acts) == 0 {
		return nil, errNotServed
	}
	id := acts[0].Event.GroupID()
	if tagOf(id) != tag || !group.EverAdmitted(id, acts, h.self) {
		return nil, errNotServed
	}
	h.opening.Lock()
	defer h.opening.Unlock()
	if slices.Contains(h.config.Forgotten, tag) {
		return nil, errNotServed
	}
	return h.takeUp(id)
}

// receiveGuest checks a peer's standing, unless it counts already.
func (g *Group) receiveGuest(peer chain.Key, standing []byte) error {
	if g.counts(peer) {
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
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.guests, func(key chain.Key, v *guest) bool {
		return !v.pulling && (time.Since(v.met) > guestTime || g.counts(key) || len(g.guests) >= maxGuests && !v.vouched)
	})
	if g.guests[peer] == nil {
		if len(g.guests) >= maxGuests {
			g.host.config.Dropped("too_many_strangers")
			return errBusy
		}
		g.guests[peer] = new(guest)
	}
	visitor := g.guests[peer]
	visitor.shown, visitor.met, visitor.state = shown, time.Now(), nil
	return nil
}

// pullFromGuest pulls once from a peer with which there is no link.
func (g *Group) pullFromGuest(ctx context.Context, conn network.Conn, peer chain.Key) error {
	g.mu.Lock()
	if g.guests[peer] == nil && g.counts(peer) {
		g.guests[peer] = new(guest)
	}
	visitor := g.guests[peer]
	if visitor == nil || visitor.pulling || time.Since(visitor.pulled) < guestSpacing && !g.counts(peer) ||
		visitor.newer && time.Since(visitor.pulled) < slowDigest {
		g.mu.Unlock()
		return errBusy
	}
	visitor.pulling = true
	g.mu.Unlock()
	err := g.pull(ctx, conn)
	g.mu.Lock()
	defer g.mu.Unlock()
	visitor.pulling, visitor.pulled, visitor.newer = false, time.Now(), errors.Is(err, errNewer)
	if !visitor.newer {
		return err
	}
	g.announceLocked()
	return nil // what could be read may be enough for a link
}
