package edge

import (
	"mime"
	"net/http"
	"net/netip"
	"strings"
)

// addressOf returns the client's IPv4 address, or its IPv6 network, since one host has a whole /64.
func (h *Hub) addressOf(r *http.Request) netip.Prefix {
	address, _ := parseNode(r.RemoteAddr)
	if header := h.options.AddressHeader; header != "" {
		// Only the last item is the proxy's own word.
		items := strings.Join(r.Header.Values(header), ",")
		last := strings.TrimSpace(items[strings.LastIndexByte(items, ',')+1:])
		if told, ok := parseForwarded(last); ok {
			address = told
		} else if h.dropped("edge_address_unknown") == 1 {
			h.options.Logger.Warn("the trusted header holds no address, so the client counts as the proxy", "header", header, "value", last[:min(len(last), 100)])
		}
	}
	address = address.Unmap()
	prefix, _ := address.Prefix(min(address.BitLen(), 64))
	return prefix
}

// parseForwarded reads one item of X-Forwarded-For and its like, or of Forwarded (RFC 7239).
func parseForwarded(item string) (netip.Addr, bool) {
	if strings.Contains(item, "=") {
		_, parameters, _ := mime.ParseMediaType("forwarded;" + item) // the same grammar
		item = parameters["for"]
	}
	return parseNode(strings.Trim(item, `"`))
}

// parseNode reads an IP address, which may have brackets and a port.
func parseNode(node string) (netip.Addr, bool) {
	if bracketed, ok := strings.CutPrefix(node, "["); ok {
		node, _, _ = strings.Cut(bracketed, "]")
	} else if strings.Count(node, ":") == 1 {
		node, _, _ = strings.Cut(node, ":")
	}
	address, err := netip.ParseAddr(node)
	return address, err == nil
}
