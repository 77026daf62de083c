package edge

import (
	"net/http"
	"net/netip"

	"idrelay/node/internal/proxied"
)

// addressOf returns the client's IPv4 address, or its IPv6 network, since one host has a whole /64.
func (h *Hub) addressOf(r *http.Request) netip.Prefix {
	address, value, ok := proxied.Client(r, h.options.AddressHeader)
	if !ok && h.dropped("edge_address_unknown") == 1 {
		h.options.Logger.Warn("the trusted header holds no address, so the client counts as the proxy", "header", h.options.AddressHeader, "value", value)
	}
	prefix, _ := address.Prefix(min(address.BitLen(), 64))
	return prefix
}
