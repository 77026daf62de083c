//go:build !js

package p2p

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	madns "github.com/multiformats/go-multiaddr-dns"

	"idrelay/chain"
)

// A Pin is the one peer, at the one address, that a private host talks to.
//
// Pinning the ID is not enough: anyone can announce that ID at another address,
// or under a name whose lookup they would see. So the gater pins the address too,
// and since names are resolved before the gater is asked, so does the resolver.
type Pin struct {
	Key  chain.Key
	Addr ma.Multiaddr

	mu       sync.Mutex
	resolved []ma.Multiaddr
}

// ParsePin reads a multiaddr that ends in /p2p/ID.
func ParsePin(text string) (*Pin, error) {
	if info, err := peer.AddrInfoFromString(text); err == nil && len(info.Addrs) == 1 {
		key, ok := chain.KeyOf(info.ID)
		if addr := info.Addrs[0]; ok && Direct(addr) && (IsQUIC(addr) || has(addr, ma.P_TCP)) {
			return &Pin{Key: key, Addr: addr}, nil
		}
	}
	return nil, fmt.Errorf("%q is not a privacy relay's address; copy one that ends in /p2p/ID from [Node.Status] on the relay", text)
}

func (p *Pin) options() libp2p.Option {
	if p == nil {
		return libp2p.ChainOptions()
	}
	return libp2p.ChainOptions(libp2p.DisableIdentifyAddressDiscovery(), libp2p.MultiaddrResolver(p))
}

func (p *Pin) allows(addr ma.Multiaddr) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return addr.Equal(p.Addr) || slices.ContainsFunc(p.resolved, addr.Equal)
}

var errNotPinned = errors.New("a private node looks up no name but its relay's")

// ResolveDNSAddr refuses every name.
func (p *Pin) ResolveDNSAddr(context.Context, peer.ID, ma.Multiaddr, int, int) ([]ma.Multiaddr, error) {
	return nil, errNotPinned
}

// ResolveDNSComponent refuses every name but the pinned one.
func (p *Pin) ResolveDNSComponent(ctx context.Context, addr ma.Multiaddr, limit int) ([]ma.Multiaddr, error) {
	if !addr.Equal(p.Addr) {
		return nil, errNotPinned
	}
	resolved, err := swarm.ResolverFromMaDNS{Resolver: madns.DefaultResolver}.ResolveDNSComponent(ctx, addr, limit)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resolved = slices.Clone(resolved)
	return resolved, err
}
