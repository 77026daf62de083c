package media

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"idrelay/chain"
)

const (
	maxRooms = 64
	// maxLegs is how many legs one call may have from a node, and legsEach how many of them one member.
	maxLegs  = 2 * maxParticipants
	legsEach = 4
)

// A Switch is a node's part in all of a group's calls: those it is in, and those it only forwards.
type Switch struct {
	mesh    mesh
	self    chain.Key
	dropped func(reason string)
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	mu     sync.Mutex
	rooms  map[string]*room
	calls  map[Name]*Call
	silent map[chain.Key]time.Time
}

// A room is one call as it passes through a node.
type room struct {
	name  string
	call  *Call
	own   []want // the call's
	downs map[*down]struct{}
	ups   map[chain.Key]*up
	table atomic.Pointer[table]
}

// A want asks for some of a sender's tracks, by way of some members beyond the one that is asked.
type want struct {
	_      struct{} `cbor:",toarray"`
	Sender chain.Key
	Via    []chain.Key
	Tracks Tracks
}

// A table says where packets go. It is replaced, never changed, so forwarding takes no lock.
type table map[source][]target

type source struct {
	from   chain.Key
	sender senderID
}

type target struct {
	tracks Tracks
	// One of these is set.
	down *down
	call *Call
}

func newSwitch(m mesh, self chain.Key, dropped func(reason string)) *Switch {
	s := &Switch{mesh: m, self: self, dropped: dropped, rooms: map[string]*room{}, calls: map[Name]*Call{}, silent: map[chain.Key]time.Time{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	m.serve(serviceLeg, s.serveLeg)
	m.serve(serviceKeys, s.serveKeys)
	return s
}

// Close leaves all calls and stops forwarding.
func (s *Switch) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.tasks.Wait()
}

func (s *Switch) roomLocked(name string) (*room, error) {
	if s.rooms[name] == nil && len(s.rooms) < maxRooms {
		s.rooms[name] = &room{name: name, downs: map[*down]struct{}{}, ups: map[chain.Key]*up{}}
		s.rooms[name].table.Store(&table{})
	}
	if s.rooms[name] == nil || s.ctx.Err() != nil {
		return nil, errors.New("this node carries too many calls, or is closing")
	}
	return s.rooms[name], nil
}

// rewireLocked works out a room's table, and what to ask of each neighbour, from all that is wanted of it.
func (s *Switch) rewireLocked(r *room) {
	t, asks := table{}, map[chain.Key][]want{}
	add := func(w want, to target) {
		next, rest := w.Sender, []chain.Key(nil)
		if len(w.Via) > 0 && w.Sender != s.self {
			next, rest = w.Via[0], w.Via[1:]
		}
		from := source{next, idOf(w.Sender)}
		if i := slices.IndexFunc(t[from], func(other target) bool { return other.down == to.down }); i >= 0 {
			t[from][i].tracks |= w.Tracks
		} else {
			to.tracks = w.Tracks
			t[from] = append(t[from], to)
		}
		// The first way for a sender serves all, or its packets would come twice.
		if i := slices.IndexFunc(asks[next], func(other want) bool { return other.Sender == w.Sender }); i >= 0 {
			asks[next][i].Tracks |= w.Tracks
		} else if next != s.self && len(asks[next]) < maxParticipants {
			asks[next] = append(asks[next], want{Sender: w.Sender, Via: rest, Tracks: w.Tracks})
		}
	}
	for _, w := range r.own {
		add(w, target{call: r.call})
	}
	for d := range r.downs {
		for _, w := range d.wants {
			add(w, target{down: d})
		}
	}
	r.table.Store(&t)
	s.askLocked(r, asks)
	if r.call == nil && len(r.downs) == 0 {
		delete(s.rooms, r.name)
	}
}

// route passes a packet from a neighbour, or this node's own, to all who want it. It returns how many legs took it.
func (s *Switch) route(r *room, from chain.Key, p packet) (legs int) {
	if !p.wellFormed() {
		s.dropped("media_malformed")
		return 0
	}
	if from != s.self {
		p[0]++
	}
	for _, to := range (*r.table.Load())[source{from, p.sender()}] {
		switch {
		case !to.tracks.has(p.track()):
		case to.call != nil:
			to.call.take(p)
		case p[0] > maxHops:
			s.dropped("media_hop_limit")
		default:
			if legs++; to.down.queue.push(p) {
				s.dropped("media_queue_full")
			}
		}
	}
	return legs
}
