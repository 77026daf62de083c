package p2p

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"idrelay/chain"
)

const (
	mdnsService = "_idrelay._udp"
	punchDial   = 3 * time.Second
)

// traversal returns libp2p's own parts for getting through NATs. A host that does not listen has no use for them.
func (h *Host) traversal() libp2p.Option {
	if len(h.options.Listen) == 0 || h.options.ListenUDP != nil {
		return libp2p.DisableRelay()
	}
	options := []libp2p.Option{libp2p.EnableRelay(), libp2p.EnableHolePunching(holepunch.DirectDialTimeout(punchDial)), libp2p.EnableAutoNATv2()}
	if h.options.PortMap {
		options = append(options, libp2p.NATPortMap())
	}
	return libp2p.ChainOptions(options...)
}

// Reachability returns the public addresses at which AutoNAT has reached the host, and those at which it has failed to.
func (h *Host) Reachability() (reached, failed []ma.Multiaddr) {
	if probed, ok := h.Host.(interface {
		ConfirmedAddrs() (reachable, unreachable, unknown []ma.Multiaddr)
	}); ok {
		reached, failed, _ = probed.ConfirmedAddrs()
	}
	return reached, failed
}

// Public reports whether the host has a public address that is not known to be out of reach.
func (h *Host) Public() bool {
	_, failed := h.Reachability()
	return slices.ContainsFunc(h.Advertised(), func(addr ma.Multiaddr) bool {
		return manet.IsPublicAddr(addr) && !slices.ContainsFunc(failed, addr.Equal)
	})
}

// membersOnly lets a circuit join only two members of one group.
type membersOnly func(a, b chain.Key) bool

func (together membersOnly) AllowReserve(id peer.ID, addr ma.Multiaddr) bool {
	return together.AllowConnect(id, addr, id)
}

func (together membersOnly) AllowConnect(from peer.ID, _ ma.Multiaddr, to peer.ID) bool {
	a, _ := chain.KeyOf(from)
	b, _ := chain.KeyOf(to)
	return together(a, b)
}

// ServeCircuits makes the host a circuit relay, if it is not one yet. The default
// limits stay, since a circuit only has to last for a hole punch.
func (h *Host) ServeCircuits() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.circuits == nil && !h.closed {
		resources := relay.DefaultResources()
		resources.ReservationTTL, resources.MaxReservations, resources.MaxReservationsPerIP = 2*time.Minute, 256, 64
		h.circuits, err = relay.New(h.Host, relay.WithResources(resources), relay.WithACL(membersOnly(h.options.Together)))
	}
	return err
}

// CanPunch reports whether the host has what hole punching needs.
func (h *Host) CanPunch() bool { return len(h.options.Listen) > 0 && h.options.ListenUDP == nil }

// Reserve lets others reach the host through a circuit relay that it is connected to.
func (h *Host) Reserve(ctx context.Context, through chain.Key) error {
	_, err := client.Reserve(network.WithNoDial(ctx, "reserve"), h.Host, peer.AddrInfo{ID: through.PeerID()})
	return err
}

// Circuit connects to a peer that has reserved, which then begins a hole punch.
func (h *Host) Circuit(ctx context.Context, through, to chain.Key) (network.Conn, error) {
	addr, err := ma.NewMultiaddr("/p2p/" + through.String() + "/p2p-circuit")
	if err != nil {
		return nil, err
	}
	h.Peerstore().ClearAddrs(to.PeerID()) // the direct ones have just failed
	h.Peerstore().AddAddr(to.PeerID(), addr, peerstore.TempAddrTTL)
	h.Network().(*swarm.Swarm).Backoff().Clear(to.PeerID())
	return h.Network().DialPeer(network.WithAllowLimitedConn(ctx, "hole punch"), to.PeerID())
}

type lanFinder func(chain.Key, []ma.Multiaddr)

func (found lanFinder) HandlePeerFound(info peer.AddrInfo) {
	if key, ok := chain.KeyOf(info.ID); ok {
		found(key, slices.DeleteFunc(info.Addrs, func(addr ma.Multiaddr) bool { return !Direct(addr) }))
	}
}

// Discover announces the host on the local network, and tells found of the nodes there.
func (h *Host) Discover(found func(chain.Key, []ma.Multiaddr)) error {
	h.lan = mdns.NewMdnsService(h.Host, mdnsService, lanFinder(found))
	return h.lan.Start()
}

// Close stops the host.
func (h *Host) Close() (err error) {
	h.mu.Lock()
	circuits := h.circuits
	h.closed = true
	h.mu.Unlock()
	if circuits != nil {
		err = circuits.Close()
	}
	if h.lan != nil {
		err = errors.Join(err, h.lan.Close())
	}
	return errors.Join(err, h.Host.Close())
}
