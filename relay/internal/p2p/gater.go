package p2p

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
)

const banTime = time.Minute

// A gater decides whom a host talks to at all. Membership is decided later,
// since a stranger may hold a ticket or a proof.
type gater struct {
	allow  func(chain.Key) bool
	banned *lru.Cache[chain.Key, time.Time]
}

func newGater(allow func(chain.Key) bool) *gater {
	banned, _ := lru.New[chain.Key, time.Time](1024)
	return &gater{allow: allow, banned: banned}
}

// Ban disconnects a peer and refuses it for a while.
func (h *Host) Ban(key chain.Key) {
	h.gater.banned.Add(key, time.Now().Add(banTime))
	_ = h.Network().ClosePeer(key.PeerID())
}

func (g *gater) admits(id peer.ID) bool {
	key, ok := chain.KeyOf(id)
	until, _ := g.banned.Peek(key)
	return ok && time.Now().After(until) && (g.allow == nil || g.allow(key))
}

func (g *gater) InterceptPeerDial(id peer.ID) bool            { return g.admits(id) }
func (g *gater) InterceptAddrDial(peer.ID, ma.Multiaddr) bool { return true }
func (g *gater) InterceptAccept(network.ConnMultiaddrs) bool  { return true }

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
