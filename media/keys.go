package media

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"idrelay/chain"
)

const (
	// heldPackets is how many of a sender's packets may wait for a key that they have overtaken.
	heldPackets = 128
)

// A keyRequest opens a stream on which a sender gives its keys. Later ones only
// say which tracks are wanted now, for the sender's count.
type keyRequest struct {
	Call   string       `cbor:"1,keyasint"`
	Tracks Tracks       `cbor:"2,keyasint"`
	Circle chain.Circle `cbor:"3,keyasint,omitzero"`
}

// A listener is a participant that holds this node's current key.
type listener struct {
	peer   *participant
	keys   queue[*epochKey]
	tracks Tracks
}

// rekeyLocked is called whenever the listeners change, so that each can read just what is sent while it is there.
func (c *Call) rekeyLocked() {
	c.key = &epochKey{Stay: c.key.Stay, Epoch: c.key.Epoch + 1}
	rand.Read(c.key.Secret[:])
	c.key.ready()
	for l := range c.listeners {
		l.keys.push(c.key)
	}
}

// vetLocked changes the key if someone who holds it has been excluded. Their stream is about to end, but a
// forwarder could hand them what is sent until then.
func (c *Call) vetLocked() {
	state := c.sw.mesh.state()
	if state == c.vetted {
		return
	}
	c.vetted = state
	for l := range c.listeners {
		if !state.May(l.peer.member, c.name.needs()) {
			c.unlistenLocked(l)
		}
	}
}

func (s *Switch) serveKeys(peer chain.Key, stream stream) error {
	var request keyRequest
	stream.SetIdleTimeout(legSilence)
	if err := stream.Receive(&request, maxRequest); err != nil {
		return err
	}
	c := s.CallNamed(Name{request.Circle, request.Call})
	if c == nil {
		return errors.New("not in that call")
	}
	if err := stream.require(c.name.needs()); err != nil {
		return err
	}
	l, err := c.listen(peer, request.Tracks)
	if err != nil {
		return err
	}
	stream.SetWriteTimeout(4 * legSilence)
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		defer c.unlisten(l)
		for stream.Receive(&request, maxRequest) == nil {
			c.mu.Lock()
			l.tracks = request.Tracks
			c.mu.Unlock()
		}
	}()
	for open := true; open; {
		select {
		case key := <-l.keys:
			open = stream.Send(key) == nil
		case <-hungUp:
			open = false
		case <-l.peer.ctx.Done():
			open = false
		}
	}
	stream.Abort()
	<-hungUp
	return nil
}

// listen gives keys only to a member whose reach note says that it is in the call, so nobody listens unseen.
func (c *Call) listen(member chain.Key, tracks Tracks) (*listener, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.participants[idOf(member)]
	if p == nil || p.member != member || p.listeners >= legsEach {
		return nil, errors.New("not a participant")
	}
	l := &listener{peer: p, keys: make(queue[*epochKey], keptKeys), tracks: tracks}
	c.listeners[l] = struct{}{}
	p.listeners++
	c.rekeyLocked()
	return l, nil
}

func (c *Call) unlisten(l *listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlistenLocked(l)
}

func (c *Call) unlistenLocked(l *listener) {
	if _, listening := c.listeners[l]; listening {
		delete(c.listeners, l)
		l.peer.listeners--
		c.rekeyLocked()
	}
}

// keepKeys follows one participant's keys for as long as it is in the call.
func (c *Call) keepKeys(p *participant) {
	for wait := redial / 4; p.ctx.Err() == nil; wait = min(2*wait, time.Second) {
		c.followKeys(p)
		select {
		case <-time.After(wait):
		case <-p.ctx.Done():
		}
	}
}

func (c *Call) followKeys(p *participant) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	stream, err := c.sw.mesh.dial(ctx, p.member, service{serviceKeys.name, c.name.needs()})
	if err != nil {
		return
	}
	defer func() { _ = stream.Close() }()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for key := new(epochKey); stream.Receive(key, maxRequest) == nil; key = new(epochKey) {
			c.addKey(p, key)
		}
	}()
	for p.wantsChanged.Ring(); ; {
		select {
		case <-p.wantsChanged:
			if stream.Send(keyRequest{c.name.Text, c.wanted(p.member), c.name.Circle}) != nil {
				stream.Abort()
			}
		case <-ended:
			return
		}
	}
}

func (c *Call) addKey(p *participant, key *epochKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.opener.addKey(key)
	held := p.held
	p.held = nil
	for _, early := range held {
		c.openLocked(p, early)
	}
}
