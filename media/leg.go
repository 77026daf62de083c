package media

import (
	"context"
	"errors"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/bell"
)

const (
	legBeat = 500 * time.Millisecond
	// legSilence is far shorter than a link's, since a call cannot wait for that.
	legSilence = 2500 * time.Millisecond
	// silentTime outlasts the link's own timeout, after which the routes know.
	silentTime = 15 * time.Second
	redial     = 200 * time.Millisecond
	maxRequest = 16 << 10
)

// A legRequest says all that a receiver wants of a leg, first and at each change.
// Packets come back as datagrams or as messages, and an empty message is a heartbeat.
type legRequest struct {
	Call  string `cbor:"1,keyasint"`
	Lane  uint32 `cbor:"2,keyasint,omitempty"`
	Wants []want `cbor:"3,keyasint"`
}

func (r *legRequest) valid() bool {
	return checkName(r.Call) == nil && len(r.Wants) <= maxParticipants &&
		!slices.ContainsFunc(r.Wants, func(w want) bool { return len(w.Via) >= maxHops })
}

// A down is a leg on which this node sends.
type down struct {
	peer  chain.Key
	queue queue[packet]
	wants []want
}

func (s *Switch) serveLeg(peer chain.Key, stream stream) error {
	var request legRequest
	stream.SetIdleTimeout(legSilence)
	if err := stream.Receive(&request, maxRequest); err != nil || !request.valid() {
		return errors.Join(err, chain.ErrMalformed)
	}
	d := &down{peer: peer, queue: make(queue[packet], queuedPackets), wants: request.Wants}
	r, err := s.attach(request.Call, d)
	if err != nil {
		return err
	}
	stream.SetWriteTimeout(4 * legSilence)
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		for {
			var change legRequest
			if stream.Receive(&change, maxRequest) != nil || !change.valid() {
				break
			}
			s.change(r, func() { d.wants = change.Wants })
		}
		s.change(r, func() { delete(r.downs, d) })
	}()
	err = s.sendPackets(stream, request.Lane, d.queue, hungUp)
	stream.Abort()
	<-hungUp
	return err
}

func (s *Switch) attach(name string, d *down) (*room, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.roomLocked(name)
	if err != nil {
		return nil, err
	}
	own := 0
	for other := range r.downs {
		if other.peer == d.peer {
			own++
		}
	}
	if own >= legsEach || len(r.downs) >= maxLegs {
		s.dropped("media_too_many_legs")
		return nil, errors.New("too many legs")
	}
	r.downs[d] = struct{}{}
	s.rewireLocked(r)
	return r, nil
}

func (s *Switch) change(r *room, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.rewireLocked(r)
}

// sendPackets empties a leg's queue until either end hangs up: by datagram if it can, and on the stream otherwise.
func (s *Switch) sendPackets(stream stream, lane uint32, packets queue[packet], hungUp <-chan struct{}) (err error) {
	datagram, beat := stream.DatagramSender(lane), time.NewTicker(legBeat)
	defer beat.Stop()
	for err == nil {
		select {
		case p := <-packets:
			if !datagram(p) {
				err = stream.WriteMessage(p)
			}
		case <-beat.C:
			err = stream.WriteMessage(nil)
		case <-hungUp:
			return nil
		case <-s.ctx.Done():
			return nil
		}
	}
	return err
}

// An up is a leg on which this node receives.
type up struct {
	wants   []want
	changed bell.Bell
	stop    context.CancelFunc
}

func (s *Switch) askLocked(r *room, asks map[chain.Key][]want) {
	for peer, u := range r.ups {
		if asks[peer] == nil {
			u.stop()
			delete(r.ups, peer)
		}
	}
	for peer, wants := range asks {
		if r.ups[peer] == nil && s.ctx.Err() == nil && len(r.ups) < maxLegs {
			ctx, stop := context.WithCancel(s.ctx)
			u := &up{changed: bell.New(), stop: stop}
			r.ups[peer] = u
			s.tasks.Go(func() { s.keepLeg(ctx, r, peer, u) })
		}
		slices.SortFunc(wants, func(a, b want) int { return a.Sender.Compare(b.Sender) })
		if u := r.ups[peer]; u != nil && !slices.EqualFunc(u.wants, wants, sameWant) {
			u.wants = wants
			u.changed.Ring()
		}
	}
}

func sameWant(a, b want) bool {
	return a.Sender == b.Sender && a.Tracks == b.Tracks && slices.Equal(a.Via, b.Via)
}

func (s *Switch) keepLeg(ctx context.Context, r *room, peer chain.Key, u *up) {
	for ctx.Err() == nil {
		if err := s.runLeg(ctx, r, peer, u); err != nil && ctx.Err() == nil {
			s.mu.Lock()
			s.silent[peer] = time.Now()
			if r.call != nil {
				r.call.replan.Ring()
			}
			s.mu.Unlock()
			select {
			case <-time.After(redial):
			case <-ctx.Done():
			}
		}
	}
}

// runLeg returns nil if the leg should be opened again because a direct link has come up.
func (s *Switch) runLeg(ctx context.Context, r *room, peer chain.Key, u *up) error {
	stream, err := s.mesh.dial(ctx, peer, serviceLeg)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	stream.SetIdleTimeout(legSilence)
	lane := stream.receiveDatagrams(func(p []byte) { s.route(r, peer, p) })
	var failure error
	failed := make(chan struct{})
	go func() {
		defer close(failed)
		for {
			message, err := stream.ReadMessage(nil, maxSealed)
			if err != nil {
				failure = err
				return
			}
			if len(message) > 0 {
				s.route(r, peer, message)
			}
		}
	}()
	u.changed.Ring()
	for err == nil {
		changed := s.mesh.Changed()
		if via, routed := s.mesh.Routes()[peer]; stream.bridged() && routed && len(via) == 0 {
			break
		}
		select {
		case <-u.changed:
			s.mu.Lock()
			request := legRequest{r.name, lane, u.wants}
			s.mu.Unlock()
			err = stream.Send(request)
		case <-changed:
		case <-failed:
			stream.distrust()
			return failure
		}
	}
	stream.Abort()
	<-failed
	return err
}
