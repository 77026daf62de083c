package media

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"unicode/utf8"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/bell"
)

const maxName = 64

// ErrLeft is returned once this node has left a call.
var ErrLeft = errors.New("this node has left the call")

// A Name tells a call from a group's others.
type Name struct {
	// Circle holds those who may know of the call and be in it. It is zero for all the group's readers.
	Circle chain.Circle
	Text   string
}

func (n Name) needs() group.Capability { return group.ReadIn(n.Circle) }

// ErrJoined is returned by a second Join of one call.
var ErrJoined = errors.New("this node is already in the call")

// A Packet is one packet of one of a participant's tracks.
type Packet struct {
	From    chain.Key
	Track   uint8
	Payload []byte
}

// A Call is this node's part in a call.
type Call struct {
	sw     *Switch
	name   Name
	ctx    context.Context
	cancel context.CancelFunc
	left   chan struct{}
	replan bell.Bell
	inbox  queue[Packet]
	// venue and withdraw, which takes its offer back, belong to follow. So does changing room.
	venue    venue
	withdraw func()

	mu   sync.Mutex
	room *room
	// vetted is the state by which the listeners were last held to be readers.
	vetted       *group.State
	participants map[senderID]*participant
	plan         plan
	usual        Tracks
	chosen       map[chain.Key]Tracks
	key          *epochKey
	listeners    map[*listener]struct{}
	seqs         [maxTracks]uint64
	sent         uint64
	uploaded     uint64
}

// A participant is someone else in the call.
type participant struct {
	member       chain.Key
	ctx          context.Context
	cancel       context.CancelFunc
	wantsChanged bell.Bell

	opener    opener
	held      []packet
	listeners int
	sent      uint64
	counted   uint64 // the packet that sent last counted
}

func checkName(name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) {
		return fmt.Errorf("a call's name is 1 to %d bytes of UTF-8", maxName)
	}
	return nil
}

// JoinNamed is Join for a call that may be a circle's.
func (s *Switch) JoinNamed(name Name, usual Tracks) (*Call, error) {
	if err := checkName(name.Text); err != nil {
		return nil, err
	}
	all, _ := s.gatherings()
	others, begun := all[name]
	if !begun {
		others.venue = newVenue(name, s.mesh.encrypted())
	}
	offer, err := s.offerOf(s.ctx, others.venue)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[name] != nil {
		return nil, ErrJoined
	}
	if len(others.members) >= maxParticipants {
		return nil, fmt.Errorf("the call is full: it holds %d", maxParticipants)
	}
	c := &Call{
		sw: s, name: name, left: make(chan struct{}), replan: bell.New(), inbox: make(queue[Packet], 4*queuedPackets),
		participants: map[senderID]*participant{}, usual: usual, chosen: map[chain.Key]Tracks{},
		key: &epochKey{Stay: rand.Uint64(), Epoch: rand.Uint32()}, listeners: map[*listener]struct{}{},
	}
	if c.room, err = s.enterLocked(c, others.venue, offer); err != nil {
		return nil, err
	}
	c.rekeyLocked()
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	s.calls[name] = c
	s.tasks.Go(func() {
		defer close(c.left)
		c.follow()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.vacateLocked(c)
		delete(s.calls, name)
	})
	return c, nil
}

// CallNamed is Call for a call that may be a circle's.
func (s *Switch) CallNamed(name Name) *Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[name]
}

// Leave ends this node's part. The others change their keys.
func (c *Call) Leave() {
	c.cancel()
	<-c.left
}

// Want sets which of a member's tracks to receive. The others are not sent to this node at all.
func (c *Call) Want(member chain.Key, tracks Tracks) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chosen[member] = tracks
	if p := c.participants[idOf(member)]; p != nil {
		p.opener.pause(tracks)
		p.wantsChanged.Ring()
	}
	c.replan.Ring()
}

func (c *Call) wanted(member chain.Key) Tracks {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wantedLocked(member)
}

func (c *Call) wantedLocked(member chain.Key) Tracks {
	if tracks, ok := c.chosen[member]; ok {
		return tracks
	}
	return c.usual
}

// Send encrypts a packet and queues it for all who want its track. It never waits.
func (c *Call) Send(track uint8, payload []byte) error {
	switch {
	case c.ctx.Err() != nil:
		return ErrLeft
	case track >= maxTracks:
		return fmt.Errorf("tracks are numbered from 0 to %d", maxTracks-1)
	case len(payload) > MaxPacket:
		return fmt.Errorf("%w: a packet of %d bytes, and the limit is %d", chain.ErrTooLarge, len(payload), MaxPacket)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.vetLocked()
	c.seqs[track]++
	c.sent++
	for l := range c.listeners {
		if l.tracks.has(track) && l.peer.counted != c.sent {
			l.peer.sent, l.peer.counted = l.peer.sent+1, c.sent
		}
	}
	c.uploaded += uint64(c.sw.route(c.room, c.sw.self, c.key.seal(idOf(c.sw.self), track, c.seqs[track], payload)))
	return nil
}

// Receive returns the next packet. If it is not called soon enough, the oldest are dropped.
func (c *Call) Receive(ctx context.Context) (Packet, error) {
	select {
	case p := <-c.inbox:
		return p, nil
	case <-c.ctx.Done():
		return Packet{}, ErrLeft
	case <-ctx.Done():
		return Packet{}, context.Cause(ctx)
	}
}

func (c *Call) take(sealed packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.participants[sealed.sender()]; p != nil && c.wantedLocked(p.member).has(sealed.track()) {
		c.openLocked(p, sealed)
	}
}

func (c *Call) openLocked(p *participant, sealed packet) {
	payload, err := p.opener.open(sealed)
	if errors.Is(err, errNoKey) {
		if p.held = append(p.held, sealed); len(p.held) <= heldPackets {
			return
		}
		p.held = p.held[1:]
	}
	if err != nil {
		c.sw.dropped(err.Error())
	} else if c.inbox.push(Packet{p.member, sealed.track(), payload}) {
		c.sw.dropped("media_not_received_in_time")
	}
}

// Join enters a call of the whole group's, which exists while anyone is in it. It receives the usual tracks of everyone, until Want says otherwise.
func (s *Switch) Join(name string, usual Tracks) (*Call, error) {
	return s.JoinNamed(Name{Text: name}, usual)
}

// Call returns this node's part in a call of the whole group's, or nil.
func (s *Switch) Call(name string) *Call { return s.CallNamed(Name{Text: name}) }
