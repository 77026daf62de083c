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
	family := "dns"
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		family = "ip4"
	} else if err == nil {
		family = "ip6"
	}
	base, err := ma.NewComponent(family, host)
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
		return manet.IsIP6LinkLocal(a) || !Direct(a) || h.addresses.stale(a) || slices.ContainsFunc(h.announced, a.Equal)
	})
	slices.SortStableFunc(own, func(a, b ma.Multiaddr) int { return cmp.Compare(Distance(b), Distance(a)) })
	return slices.Concat(h.announced, own)
}

// Distance ranks an address by how far away a peer could be and still use it.
func Distance(addr ma.Multiaddr) int {
	switch {
	case manet.IsIPLoopback(addr):
		return 0
	case manet.IsPrivateAddr(addr):
		return 1
	}
	return 2
}

// Direct reports whether an address leads to a peer without a circuit.
func Direct(addr ma.Multiaddr) bool { return len(addr) > 0 && !has(addr, ma.P_CIRCUIT) }

// IsQUIC reports whether an address is one for QUIC.
func IsQUIC(addr ma.Multiaddr) bool { return has(addr, ma.P_QUIC_V1) }

func has(addr ma.Multiaddr, protocol int) bool {
	return slices.ContainsFunc(addr, func(c ma.Component) bool { return c.Code() == protocol })
}

// EncodeAddrs returns the binary form of up to limit addresses.
func EncodeAddrs(addrs []ma.Multiaddr, limit int) (encoded [][]byte) {
	for _, addr := range addrs[:min(len(addrs), limit)] {
		encoded = append(encoded, addr.Bytes())
	}
	return encoded
}

// DecodeAddrs returns those of a peer's addresses that make sense.
func DecodeAddrs(encoded [][]byte) (addrs []ma.Multiaddr) {
	for _, raw := range encoded {
		if addr, err := ma.NewMultiaddrBytes(raw); err == nil && len(raw) <= 300 && Direct(addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}
