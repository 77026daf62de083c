//go:build !js

package p2p

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"idrelay/chain"
)

const (
	punchDial = 3 * time.Second
	// punchWarmUp covers the 5 s that libp2p may take to notice an outside address.
	punchWarmUp = 6 * time.Second
)

// traversal returns libp2p's own parts for getting through NATs. A host that does not listen has no use for them.
func (h *Host) traversal() libp2p.Option {
	if len(h.options.Listen) == 0 || h.options.ListenUDP != nil {
		return libp2p.DisableRelay()
	}
	return libp2p.ChainOptions(
		libp2p.EnableRelay(), libp2p.EnableHolePunching(holepunch.DirectDialTimeout(punchDial)), libp2p.EnableAutoNATv2(),
		libp2p.NATManager(func(network.Network) basichost.NATManager { return h.mapper }))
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
	h.serving.Lock()
	defer h.serving.Unlock()
	if h.circuits == nil && !h.closed {
		resources := relay.DefaultResources()
		resources.ReservationTTL, resources.MaxReservations, resources.MaxReservationsPerIP = 2*time.Minute, 256, 64
		h.circuits, err = relay.New(h.Host, relay.WithResources(resources), relay.WithACL(membersOnly(h.options.Together)))
	}
	return err
}

// CanPunch reports whether the host has what hole punching needs.
func (h *Host) CanPunch() bool { return len(h.options.Listen) > 0 && h.options.ListenUDP == nil }

// AwaitPunching returns once the host knows an outside address. Until then
// libp2p lets a circuit come and go without a punch, and without an error.
func (h *Host) AwaitPunching(ctx context.Context) error {
	updates, err := h.EventBus().Subscribe(new(event.EvtLocalProtocolsUpdated))
	if err != nil {
		return err
	}
	defer func() { _ = updates.Close() }()
	ctx, cancel := context.WithTimeout(ctx, punchWarmUp)
	defer cancel()
	for !slices.Contains(h.Mux().Protocols(), holepunch.Protocol) {
		select {
		case <-updates.Out():
		case <-ctx.Done():
			return errors.New("no member has seen this node at a public address")
		}
	}
	return nil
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

// Close stops the host.
func (h *Host) Close() (err error) {
	h.gater.closing.Store(true)
	h.serving.Lock()
	circuits := h.circuits
	h.closed = true
	h.serving.Unlock()
	if circuits != nil {
		err = circuits.Close()
	}
	if h.leaveLAN != nil {
		h.leaveLAN()
	}
	h.addresses.close()
	return errors.Join(err, h.Host.Close())
}
