//go:build !js

package p2p

import (
	"reflect"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"

	"idrelay/chain"
)

const (
	// streamsPerLink covers a link's own two, and a sync in each direction.
	streamsPerLink = 4
	// streamMemory is what yamux books for a stream, used or not.
	streamMemory = 256 << 10
	peerStreams  = 256
)

// A room lets the limits on streams grow with the links, so that a member
// gets what its groups need and a stranger gets no more for that.
type room struct {
	rcmgr.Limiter

	mu    sync.Mutex
	links map[peer.ID]int // the empty ID has the total
}

func (r *room) GetSystemLimits() rcmgr.Limit { return grown{r.Limiter.GetSystemLimits(), r, ""} }

func (r *room) GetPeerLimits(id peer.ID) rcmgr.Limit {
	return grown{r.Limiter.GetPeerLimits(id), r, id}
}

type grown struct {
	rcmgr.Limit
	room *room
	peer peer.ID
}

func (g grown) streams() int {
	g.room.mu.Lock()
	defer g.room.mu.Unlock()
	return streamsPerLink * g.room.links[g.peer]
}

// grow leaves alone a limit that is infinite.
func grow[N int | int64](limit, by N) N { return max(limit, limit+by) }

func (g grown) GetStreamLimit(way network.Direction) int {
	return grow(g.Limit.GetStreamLimit(way), g.streams())
}
func (g grown) GetStreamTotalLimit() int { return grow(g.Limit.GetStreamTotalLimit(), g.streams()) }
func (g grown) GetMemoryLimit() int64 {
	return grow(g.Limit.GetMemoryLimit(), int64(g.streams())*streamMemory)
}

// RoomForLink makes room for the streams of one more link to a peer, until release. It fails at MaxLinks.
func (h *Host) RoomForLink(key chain.Key) (release func(), ok bool) {
	r, id := &h.room, key.PeerID()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.links[id] >= MaxLinks {
		return nil, false
	}
	r.links[id]++
	r.links[""]++
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.links[""]--
		if r.links[id]--; r.links[id] == 0 {
			delete(r.links, id)
		}
	}), true
}

// widenQUIC lifts libp2p's 256 streams to a connection, which leaves the limit to the room.
// libp2p has no option for that, and hands out only the dialler's half of its settings.
func widenQUIC(manager *quicreuse.ConnManager) {
	const streams = peerStreams + streamsPerLink*MaxLinks
	manager.ClientConfig().MaxIncomingStreams = streams
	if server := reflect.ValueOf(manager).Elem().FieldByName("serverConfig"); server.IsValid() && server.Type() == reflect.TypeFor[*quic.Config]() {
		(*quic.Config)(server.UnsafePointer()).MaxIncomingStreams = streams
	}
}

// slowYamux suits a slow line: frames that take seconds at most, and no timers of its own
// to end a connection that is only busy. Links have heartbeats, and an unused connection is closed.
func slowYamux() *yamux.Transport {
	config := *yamux.DefaultTransport
	config.MaxMessageSize, config.EnableKeepAlive, config.ConnectionWriteTimeout = 16<<10, false, 2*time.Minute
	return &config
}
