package p2p

import (
	"net/netip"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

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

// DecodeAddrs returns those of a peer's addresses that make sense, and are for this kind of host.
func DecodeAddrs(encoded [][]byte) []ma.Multiaddr { return decodeAddrs(encoded, InBrowser) }

// MachineAddrs is DecodeAddrs for a host that is no browser.
func MachineAddrs(encoded [][]byte) []ma.Multiaddr { return decodeAddrs(encoded, false) }

func decodeAddrs(encoded [][]byte, web bool) (addrs []ma.Multiaddr) {
	for _, raw := range encoded {
		if addr, err := ma.NewMultiaddrBytes(raw); err == nil && len(raw) <= 300 && Direct(addr) && isWeb(addr) == web {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// Subnet returns what counts as one address at the far end of a connection.
func Subnet(c Conn) (subnet netip.Prefix) {
	if ip, err := manet.ToIP(c.RemoteMultiaddr()); err == nil {
		addr, _ := netip.AddrFromSlice(ip)
		subnet, _ = addr.Unmap().Prefix(min(addr.Unmap().BitLen(), 56))
	}
	return subnet
}
