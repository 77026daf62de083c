//go:build !js

package p2p

import (
	"net/netip"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

// A gater decides whom a host talks to at all. Membership is decided later,
// since a stranger may hold a ticket or a proof.
type gater struct {
	Options
	banned *lru.Cache[chain.Key, time.Time]
	// dialled holds whom the host itself has set out to reach.
	dialled *lru.Cache[chain.Key, struct{}]
	// closing keeps dials from beginning while libp2p takes its transports away.
	closing atomic.Bool
}

func newGater(options Options) *gater {
	g := &gater{Options: options}
	g.banned, _ = lru.New[chain.Key, time.Time](1024)
	g.dialled, _ = lru.New[chain.Key, struct{}](1024)
	return g
}

// Ban disconnects a peer and refuses it for a while.
func (h *Host) Ban(key chain.Key) {
	h.gater.banned.Add(key, time.Now().Add(banTime))
	_ = h.Network().ClosePeer(key.PeerID())
}

func (g *gater) admits(id peer.ID) bool {
	key, ok := chain.KeyOf(id)
	until, _ := g.banned.Peek(key)
	return ok && time.Now().After(until) && (g.Allow == nil || g.Allow(key)) && (g.Pin == nil || key == g.Pin.Key)
}

// InterceptPeerDial keeps libp2p's own services, such as AutoNAT, from dialling an outsider that asks them to.
func (g *gater) InterceptPeerDial(id peer.ID) bool {
	key, _ := chain.KeyOf(id)
	return g.admits(id) && (g.dialled.Contains(key) || g.Together(key, key))
}

func (g *gater) InterceptAddrDial(_ peer.ID, addr ma.Multiaddr) bool {
	return !g.closing.Load() && (g.Pin == nil || g.Pin.allows(addr))
}
func (g *gater) InterceptAccept(network.ConnMultiaddrs) bool { return g.Pin == nil }

func (g *gater) InterceptSecured(_ network.Direction, id peer.ID, _ network.ConnMultiaddrs) bool {
	return g.admits(id)
}

func (g *gater) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) { return true, 0 }

// connectionRate limits new connections from each address but this machine's own.
func connectionRate(burst int) *rate.Limiter {
	limit := rate.Limit{RPS: 4, Burst: 2 * burst}
	return &rate.Limiter{
		NetworkPrefixLimits: []rate.PrefixLimit{
			{Prefix: netip.MustParsePrefix("127.0.0.0/8")}, {Prefix: netip.MustParsePrefix("::1/128")},
		},
		SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: 32, Limit: limit}},
			IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: 56, Limit: limit}},
			GracePeriod:      time.Minute,
		},
	}
}
