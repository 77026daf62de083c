package topics

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
	"idrelay/node"
	"idrelay/node/internal/names"
)

const (
	parcelBytes  = 512 << 10
	maxParcel    = 2 << 20
	parcelOffers = 1024
	// messageOverhead is about the most that a message takes beside its payload.
	messageOverhead = 2 << 10
	maxQueued       = 16 << 20

	courierBeat   = 5 * time.Second
	courierRedial = 250 * time.Millisecond
)

// A parcel is what one host sends another at a time. An empty one is a heartbeat.
type parcel struct {
	Messages []*passing `cbor:"1,keyasint,omitempty"`
	Offers   []edition  `cbor:"2,keyasint,omitempty"`
}

// A receipt answers a parcel.
type receipt struct {
	// Wanted numbers the offers whose values are to be sent.
	Wanted []int `cbor:"1,keyasint,omitempty"`
	// Again says that a last value was not taken, perhaps because a record is still on its way.
	Again bool `cbor:"2,keyasint,omitempty"`
}

// A courier brings one other host the messages that are not in the history. The feed's stamping lock guards it.
type courier struct {
	host      node.MemberID
	wake      chan struct{}
	queue     []*passing
	queued    int
	unoffered map[slot]struct{}
	wanted    []slot
}

func (p *passing) size() int { return len(p.Message.Payload) + messageOverhead }

// serves reports whether a member may have a topic's subscribers.
func (f *Feed) serves(t Topic, member node.MemberID) bool {
	return (f.Directory.Account(t.first).HostedBy(member) || f.Directory.Account(t.second).HostedBy(member)) && f.gateOf(t).admits(member)
}

// couriersLocked returns those to a topic's other hosts, and wakes them.
func (f *Feed) couriersLocked(name string) (all []*courier) {
	topic, _ := Parse(name)
	for _, host := range slices.Concat(f.Directory.Account(topic.first).Hosts(), f.Directory.Account(topic.second).Hosts()) {
		if host == f.config.Self || f.life.Err() != nil || !f.gateOf(topic).admits(host) || slices.Contains(all, f.couriers[host]) {
			continue
		}
		c := f.couriers[host]
		if c == nil {
			c = &courier{host: host, wake: make(chan struct{}, 1), unoffered: map[slot]struct{}{}}
			f.couriers[host] = c
			f.carrying.Go(func() { f.keepCarrying(c) })
		}
		select {
		case c.wake <- struct{}{}:
		default:
		}
		all = append(all, c)
	}
	return all
}

func (f *Feed) spreadLocked(p *passing) {
	for _, c := range f.couriersLocked(p.Message.Topic) {
		switch {
		case c.queued+p.size() <= maxQueued:
			c.queue, c.queued = append(c.queue, p), c.queued+p.size()
		case p.Version > 0:
			c.unoffered[p.edition().Slot] = struct{}{}
		default:
			f.config.Dropped("edge_ephemeral_overflow")
		}
	}
}

func (f *Feed) offerLocked(at slot, except node.MemberID) {
	if h := f.slots.get(at); h == nil || !f.Directory.Account(h.Account).HostedBy(f.config.Self) {
		return
	}
	for _, c := range f.couriersLocked(at.Topic) {
		if c.host != except {
			c.unoffered[at] = struct{}{}
		}
	}
}

// owedLocked returns a slot's head, if the host is to hear of it from this one.
func (f *Feed) owedLocked(at slot, host node.MemberID) *head {
	topic, _ := Parse(at.Topic)
	if h := f.slots.get(at); h != nil && f.Directory.Account(h.Account).HostedBy(f.config.Self) && f.counts(h) && f.serves(topic, host) {
		return h
	}
	return nil
}

func (f *Feed) offerAll(c *courier) {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	for name, heads := range f.slots.topics {
		if topic, _ := Parse(name); f.serves(topic, c.host) {
			for at := range heads {
				c.unoffered[at] = struct{}{}
			}
		}
	}
}

func (f *Feed) keepCarrying(c *courier) {
	var unsure parcel
	for wait := courierRedial; f.life.Err() == nil; wait = min(2*wait, courierBeat) {
		changed := f.config.Group.Changed()
		if f.carry(c, &unsure) {
			wait = courierRedial
		} else { // a host that is out of reach has missed these
			f.stamping.Lock()
			unsure, c.queue, c.queued = parcel{}, nil, 0
			f.stamping.Unlock()
		}
		select {
		case <-time.After(wait):
		case <-changed:
		case <-f.life.Done():
		}
	}
}

// carry uses one stream until it fails, and reports whether it ever worked. It begins with the parcel that the last left unanswered.
func (f *Feed) carry(c *courier, p *parcel) (worked bool) {
	stream, err := f.config.Group.Dial(f.life, c.host, names.EdgeValues)
	if err != nil {
		return false
	}
	defer func() { _ = stream.Close() }()
	stream.SetIdleTimeout(2 * courierBeat)
	for again, offered := true, (time.Time{}); ; worked = true {
		var r receipt
		if stream.Send(chain.Encode(p)) != nil {
			return worked
		} else if answer, err := stream.Receive(maxParcel); errors.Join(err, cbor.Unmarshal(answer, &r)) != nil {
			return worked
		}
		if again = again || r.Again; again && time.Since(offered) >= courierBeat {
			f.offerAll(c)
			again, offered = false, time.Now()
		}
		if *p = f.nextParcel(c, p.Offers, r.Wanted); len(p.Messages)+len(p.Offers) == 0 {
			select {
			case <-c.wake:
			case <-time.After(courierBeat):
			case <-f.life.Done():
			}
			*p = f.nextParcel(c, nil, nil)
		}
	}
}

func (f *Feed) nextParcel(c *courier, offered []edition, wanted []int) (p parcel) {
	f.stamping.Lock()
	defer f.stamping.Unlock()
	for _, i := range wanted[:min(len(wanted), len(offered))] {
		if i >= 0 && i < len(offered) {
			c.wanted = append(c.wanted, offered[i].Slot)
		}
	}
	size := 0
	for ; len(c.queue) > 0 && size < parcelBytes; c.queue = c.queue[1:] {
		p.Messages, size, c.queued = append(p.Messages, c.queue[0]), size+c.queue[0].size(), c.queued-c.queue[0].size()
	}
	for ; len(c.wanted) > 0 && size < parcelBytes; c.wanted = c.wanted[1:] {
		if h := f.owedLocked(c.wanted[0], c.host); h != nil {
			if value, _ := f.valueLocked(h); value != nil { // or the next stream offers it again
				p.Messages, size = append(p.Messages, value), size+value.size()
			}
		}
	}
	for at := range c.unoffered {
		if len(c.wanted) > 0 || len(c.queue) > 0 || len(p.Offers) == parcelOffers {
			break
		}
		delete(c.unoffered, at)
		if h := f.owedLocked(at, c.host); h != nil {
			p.Offers = append(p.Offers, h.Edition)
		}
	}
	return p
}

// Hear serves another host's courier.
func (f *Feed) Hear(stream node.Stream) {
	stream.SetIdleTimeout(6 * courierBeat)
	for f.life.Err() == nil {
		var p parcel
		message, err := stream.Receive(maxParcel)
		if errors.Join(err, cbor.Unmarshal(message, &p)) != nil || len(p.Offers) > parcelOffers || f.life.Err() != nil ||
			stream.Send(chain.Encode(f.unpack(p, stream.Peer()))) != nil {
			return
		}
	}
}

func (f *Feed) unpack(p parcel, from node.MemberID) (r receipt) {
	ctx, cancel := context.WithTimeout(f.life, time.Second)
	defer cancel()
	for _, m := range p.Messages {
		if m == nil {
			continue
		}
		allowed := f.allows(m, from) || f.Sync(ctx) == nil && f.allows(m, from)
		if allowed && f.receive(m, from) != nil {
			allowed = false
			f.config.Dropped("edge_value_not_stored")
		}
		r.Again = r.Again || !allowed && m.Version > 0
	}
	f.stamping.Lock()
	defer f.stamping.Unlock()
	for i, e := range p.Offers {
		// What a member is told must not show what is held for accounts that it does not host.
		if topic, ok := Parse(e.Slot.Topic); !ok || !f.serves(topic, from) || !f.serves(topic, f.config.Self) {
			r.Again = true
		} else if f.wantsLocked(e) {
			r.Wanted = append(r.Wanted, i)
		}
	}
	return r
}
