//go:build !js

package gossip

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"

	"idrelay/chain"
)

const routerProtocol = pubsub.GossipSubID_v11

var errNoLink = errors.New("no link to that peer")

// An overlay is the host that a group's router sees. Each link is a peer of its
// own there, so what the router remembers of a lost link never affects the
// next one to the same member.
type overlay struct {
	host.Host
	bus     event.Bus
	arrived event.Emitter
	handler network.StreamHandler
	serial  atomic.Uint64

	mu         sync.Mutex
	neighbours map[peer.ID]*neighbour
}

func newOverlay(base host.Host) (_ *overlay, err error) {
	o := &overlay{Host: base, bus: eventbus.NewBus(), neighbours: map[peer.ID]*neighbour{}}
	o.arrived, err = o.bus.Emitter(new(event.EvtPeerProtocolsUpdated))
	return o, err
}

func (o *overlay) newNeighbour(ctx context.Context, fail func(), member chain.Key, stream io.ReadWriter) *neighbour {
	n := &neighbour{
		id: peer.ID(string(member[:]) + strconv.FormatUint(o.serial.Add(1), 10)), stream: stream,
		ended: ctx.Done(), fail: fail, room: make(chan struct{}, 1),
		sending: make(chan struct{}), hearing: make(chan struct{}),
	}
	n.subscribed = sync.OnceFunc(func() { close(n.hearing) })
	n.opened = sync.OnceFunc(func() { close(n.sending) })
	return n
}

func memberOf(id peer.ID) chain.Key { return chain.Key([]byte(id)) }

func (o *overlay) add(n *neighbour) error {
	o.mu.Lock()
	o.neighbours[n.id] = n
	o.mu.Unlock()
	go o.handler(inbound{half{neighbour: n}})
	return o.arrived.Emit(event.EvtPeerProtocolsUpdated{Peer: n.id, Added: []protocol.ID{routerProtocol}})
}

func (o *overlay) remove(n *neighbour) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.neighbours, n.id)
}

// neighbour returns nil for a link that has ended.
func (o *overlay) neighbour(id peer.ID) *neighbour {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := o.neighbours[id]; n != nil {
		select {
		case <-n.ended:
		default:
			return n
		}
	}
	return nil
}

func (o *overlay) EventBus() event.Bus                          { return o.bus }
func (o *overlay) ConnManager() connmgr.ConnManager             { return connmgr.NullConnMgr{} }
func (o *overlay) Network() network.Network                     { return overlayNetwork{overlay: o} }
func (o *overlay) Connect(context.Context, peer.AddrInfo) error { return errNoLink }

func (o *overlay) SetStreamHandler(_ protocol.ID, handler network.StreamHandler) { o.handler = handler }

func (o *overlay) NewStream(_ context.Context, id peer.ID, _ ...protocol.ID) (network.Stream, error) {
	if n := o.neighbour(id); n != nil {
		return outbound{half{neighbour: n}}, nil
	}
	return nil, errNoLink
}

type overlayNetwork struct {
	network.Network
	overlay *overlay
}

func (n overlayNetwork) ConnsToPeer(peer.ID) []network.Conn { return nil }

func (n overlayNetwork) Peers() []peer.ID {
	n.overlay.mu.Lock()
	defer n.overlay.mu.Unlock()
	return slices.Collect(maps.Keys(n.overlay.neighbours))
}

func (n overlayNetwork) Connectedness(id peer.ID) network.Connectedness {
	if n.overlay.neighbour(id) != nil {
		return network.Connected
	}
	return network.NotConnected
}
