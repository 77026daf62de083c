//go:build !js

package p2p

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

func splitEndpoint(endpoint string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(endpoint)
	number, failure := strconv.ParseUint(text, 10, 16)
	if err != nil || failure != nil {
		return "", 0, fmt.Errorf("%q is not HOST:PORT, such as 192.0.2.7:7420", endpoint)
	}
	return host, int(number), nil
}

// multiaddrs returns the QUIC and TCP addresses of a host and port.
func multiaddrs(host string, port int) ([]ma.Multiaddr, error) {
	base, err := ma.NewComponent(familyOf(host), host)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address or a DNS name", host)
	}
	return []ma.Multiaddr{
		base.Multiaddr().Encapsulate(ma.StringCast(fmt.Sprintf("/udp/%d/quic-v1", port))),
		base.Multiaddr().Encapsulate(ma.StringCast(fmt.Sprintf("/tcp/%d", port))),
	}, nil
}

func parseEndpoints(endpoints []string) (all []ma.Multiaddr, err error) {
	for _, endpoint := range endpoints {
		host, port, err := splitEndpoint(endpoint)
		if err == nil && port == 0 {
			err = fmt.Errorf("cannot announce %s: others need a real port", endpoint)
		}
		if err != nil {
			return nil, err
		}
		addrs, err := multiaddrs(host, port)
		if err != nil {
			return nil, err
		}
		all = append(all, addrs...)
	}
	return all, nil
}

// listen takes one port for both QUIC and TCP. For port 0 it first tries the
// one that it picked last time, which is where other members will look.
func (h *Host) listen(endpoint string) error {
	host, port, err := splitEndpoint(endpoint)
	if err != nil {
		return err
	}
	ip := cmp.Or(host, "0.0.0.0")
	if host == "localhost" {
		ip = "127.0.0.1"
	}
	if _, err := netip.ParseAddr(ip); err != nil {
		return fmt.Errorf("cannot listen on %s: give an IP address of this machine, and use [Config.Announce] for a name", endpoint)
	}
	got, err := h.listenBoth(ip, cmp.Or(port, h.options.Ports[endpoint]))
	for try := 0; err != nil && port == 0 && try < 8; try++ {
		got, err = h.listenBoth(ip, 0)
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w; choose another with [Config.Listen]", endpoint, err)
	}
	if port == 0 && h.options.Ports != nil {
		h.options.Ports[endpoint] = got
	}
	if host == "" {
		_, _ = h.listenBoth("::", got) // a machine may have no IPv6
	}
	return nil
}

func (h *Host) listenBoth(ip string, port int) (int, error) {
	network := h.Network().(*swarm.Swarm)
	before := network.ListenAddresses()
	addrs, err := multiaddrs(ip, port)
	if err == nil {
		err = network.AddListenAddr(addrs[0])
	}
	if err != nil {
		return 0, err
	}
	bound := slices.DeleteFunc(network.ListenAddresses(), func(a ma.Multiaddr) bool {
		return slices.ContainsFunc(before, a.Equal)
	})[0]
	text, _ := bound.ValueForProtocol(ma.P_UDP)
	port, _ = strconv.Atoi(text)
	if h.options.ListenUDP != nil {
		return port, nil
	}
	if addrs, err = multiaddrs(ip, port); err == nil {
		err = network.AddListenAddr(addrs[1])
	}
	if err != nil {
		network.ListenClose(bound)
	}
	return port, err
}

// Advertised returns where others may reach this host, the likeliest first.
func (h *Host) Advertised() []ma.Multiaddr {
	own := h.addresses.resolve(h.Network().ListenAddresses())
	// libp2p drops a mapped address that AutoNAT fails to reach, as it does from behind the same router.
	for _, listener := range h.Network().ListenAddresses() {
		if outside := h.mapper.GetMapping(listener); outside != nil {
			own = append(own, outside)
		}
	}
	own = slices.DeleteFunc(ma.Unique(append(own, h.Addrs()...)), func(a ma.Multiaddr) bool {
		return a.Equal(forBrowsers) || manet.IsIP6LinkLocal(a) || !Direct(a) || h.addresses.stale(a) || slices.ContainsFunc(h.announced, a.Equal)
	})
	slices.SortStableFunc(own, func(a, b ma.Multiaddr) int { return cmp.Compare(Distance(b), Distance(a)) })
	return slices.Concat(h.announced, own)
}
