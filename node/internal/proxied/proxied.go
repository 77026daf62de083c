// Package proxied finds the address of a client that may be behind a reverse proxy.
package proxied

import (
	"mime"
	"net/http"
	"net/netip"
	"strings"
)

// Client returns the address that a header tells, or else the connection's own.
// If a header is named and holds no address, ok is false, and value is the start of what it held.
func Client(r *http.Request, header string) (address netip.Addr, value string, ok bool) {
	address, _ = parseNode(r.RemoteAddr)
	if header == "" {
		return address.Unmap(), "", true
	}
	// Only the last item is the proxy's own word.
	items := strings.Join(r.Header.Values(header), ",")
	last := strings.TrimSpace(items[strings.LastIndexByte(items, ',')+1:])
	told, ok := parseForwarded(last)
	if ok {
		address = told
	}
	return address.Unmap(), last[:min(len(last), 100)], ok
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
