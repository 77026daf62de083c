//go:build !js

package p2p

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"idrelay/chain"
)

const (
	mdnsService = "_idrelay._udp"
	lanRetry    = 2 * time.Second
)

// Discover announces the host on the local network, and tells found of the nodes there, until Close.
func (h *Host) Discover(found func(chain.Key, []ma.Multiaddr)) error {
	if len(h.options.Listen) == 0 {
		return errors.New("[Config.MDNS] needs a port to announce; leave out [Config.NoListen]")
	}
	ctx, cancel := context.WithCancel(context.Background())
	var browsing sync.WaitGroup
	browsing.Go(func() { h.browse(ctx, found) })
	h.leaveLAN = func() { cancel(); browsing.Wait() }
	return nil
}

// browse begins libp2p's mDNS again whenever the machine's addresses change, since it keeps those that it began with.
func (h *Host) browse(ctx context.Context, found func(chain.Key, []ma.Multiaddr)) {
	for ctx.Err() == nil {
		moved, addrs := h.addresses.changed(), h.lanAddrs()
		service := mdns.NewMdnsService(lanHost{h.Host, addrs}, mdnsService, lanFinder(found))
		var retry <-chan time.Time
		if service.Start() != nil { // it fails while there is no network
			retry = time.After(lanRetry)
		}
		select {
		case <-moved:
		case <-retry:
		case <-ctx.Done():
		}
		_ = service.Close() // it reports nothing
	}
}

func (h *Host) lanAddrs() []ma.Multiaddr {
	return slices.DeleteFunc(ma.Unique(h.addresses.resolve(h.Network().ListenAddresses())), offLAN)
}

func offLAN(addr ma.Multiaddr) bool {
	return !Direct(addr) || !manet.IsThinWaist(addr) || manet.IsIPLoopback(addr) || manet.IsIP6LinkLocal(addr)
}

// A lanHost gives mDNS the addresses of now, where libp2p's own list may be a minute old.
type lanHost struct {
	host.Host
	addrs []ma.Multiaddr
}

type lanNetwork struct {
	network.Network
	addrs []ma.Multiaddr
}

func (h lanHost) Network() network.Network { return lanNetwork{h.Host.Network(), h.addrs} }

func (n lanNetwork) InterfaceListenAddresses() ([]ma.Multiaddr, error) { return n.addrs, nil }

type lanFinder func(chain.Key, []ma.Multiaddr)

func (found lanFinder) HandlePeerFound(info peer.AddrInfo) {
	if key, ok := chain.KeyOf(info.ID); ok {
		found(key, slices.DeleteFunc(info.Addrs, offLAN))
	}
}
