package media

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/eventstore/bell"
)

// keyPatience is how soon an offer that did not open is tried again.
const keyPatience = time.Second

// follow keeps a call's participants and paths in line with the reach notes, until it is left or this node is excluded.
func (c *Call) follow() {
	var followers sync.WaitGroup
	defer followers.Wait()
	mesh, purpose := c.sw.mesh, fmt.Sprint(offerPrefix, c.name)
	defer mesh.Prefer(purpose, nil)
	defer c.cancel()
	for c.ctx.Err() == nil && mesh.Ended() == "" {
		changed := mesh.Changed()
		if !mesh.may(c.sw.self, c.name.needs()) {
			return
		}
		all, shut := c.sw.gatherings()
		if to := all[c.name].venue; to != c.venue && to.hidden() {
			c.move(to)
			if shut = shut || to != c.venue; c.ctx.Err() != nil {
				return
			}
		}
		w := c.survey(all[c.name].members)
		plan := w.plan()
		wants := c.adopt(plan, &followers)
		c.sw.change(c.room, func() { c.room.own = wants })
		mesh.Prefer(purpose, plan.neighbours)
		var again <-chan time.Time
		if shut {
			again = time.After(keyPatience)
		} else if len(w.silent) > 0 {
			again = time.After(silentTime)
		}
		select {
		case <-changed:
		case <-c.replan:
		case <-again:
		case <-c.ctx.Done():
		}
	}
}

func (c *Call) survey(participants []chain.Key) *world {
	s := c.sw
	w := &world{
		call: c.room.name, self: s.self, participants: participants, routes: s.mesh.Routes(),
		links: map[[2]chain.Key]bool{}, relays: s.mesh.PrivateMembers(), public: s.mesh.PublicMembers(), silent: map[chain.Key]bool{},
	}
	// If too many joined at once, all leave out the same ones.
	w.participants = w.participants[:min(len(w.participants), maxParticipants)]
	for _, link := range s.mesh.Links() {
		w.links[link] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.silent, func(_ chain.Key, since time.Time) bool { return time.Since(since) >= silentTime })
	for member := range s.silent {
		w.silent[member] = true
	}
	return w
}

// adopt takes up a plan, and returns what to ask for under it.
func (c *Call) adopt(plan plan, followers *sync.WaitGroup) (wants []want) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.plan = plan
	for id, p := range c.participants {
		if _, stays := plan.ways[p.member]; !stays {
			p.cancel()
			delete(c.participants, id)
			maps.DeleteFunc(c.listeners, func(l *listener, _ struct{}) bool { return l.peer == p })
			c.rekeyLocked()
		}
	}
	for member, way := range plan.ways {
		if c.participants[idOf(member)] == nil {
			p := &participant{member: member, wantsChanged: bell.New()}
			p.ctx, p.cancel = context.WithCancel(c.ctx)
			c.participants[idOf(member)] = p
			followers.Go(func() { c.keepKeys(p) })
		}
		if tracks := c.wantedLocked(member); tracks != 0 {
			wants = append(wants, want{Sender: member, Via: way.via, Tracks: tracks})
		}
	}
	return wants
}

// Status is a snapshot of this node's part in a call.
type Status struct {
	// Mode is "mesh" or, in a call of more than six, "forwarder".
	Mode string `json:"mode"`
	// Forwarder is that member's ID, and empty in a mesh.
	Forwarder string `json:"forwarder"`
	Legs      []Leg  `json:"legs"`
	// Sent counts this node's packets, and Uploaded the copies of them that left it.
	Sent     uint64 `json:"sent"`
	Uploaded uint64 `json:"uploaded"`
}

// A Leg is how this node and one other participant hear each other.
type Leg struct {
	Peer chain.Key `json:"peer"`
	Path Path      `json:"path"`
	// Via holds the forwarder or the privacy relay, and is empty for a direct leg.
	Via []chain.Key `json:"via"`
	// Sent counts the packets that the peer wanted, and Lost those of the peer's that never came.
	Sent     uint64 `json:"sent"`
	Received uint64 `json:"received"`
	Lost     uint64 `json:"lost"`
}

// Status returns a snapshot of the call.
func (c *Call) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{Mode: "mesh", Legs: []Leg{}, Sent: c.sent, Uploaded: c.uploaded}
	if forwarder := c.plan.forwarder; forwarder != nil {
		status.Mode, status.Forwarder = "forwarder", forwarder.String()
	}
	for _, p := range c.participants {
		way := c.plan.ways[p.member]
		leg := Leg{Peer: p.member, Path: way.path, Via: []chain.Key{}, Sent: p.sent, Received: p.opener.received, Lost: p.opener.lost}
		if way.path != Direct {
			leg.Via = append(leg.Via, way.by)
		}
		status.Legs = append(status.Legs, leg)
	}
	slices.SortFunc(status.Legs, func(a, b Leg) int { return a.Peer.Compare(b.Peer) })
	return status
}

// AllCalls is Calls with those of the circles that this node is in.
func (s *Switch) AllCalls() map[Name][]chain.Key {
	calls := map[Name][]chain.Key{}
	all, _ := s.gatherings()
	for name, g := range all {
		calls[name] = g.members
	}
	return calls
}

// Calls returns who is in each of the whole group's calls.
func (s *Switch) Calls() map[string][]chain.Key {
	calls := map[string][]chain.Key{}
	for name, members := range s.AllCalls() {
		if name.Circle == (chain.Circle{}) {
			calls[name.Text] = members
		}
	}
	return calls
}
