package p2p

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"runtime"
	"strings"

	ma "github.com/multiformats/go-multiaddr"
)

const (
	// InBrowser says that this host can dial only the members that serve the page.
	InBrowser = runtime.GOOS == "js"
	// SocketPath is where such a member takes WebSockets, below its page.
	SocketPath = "link"

	maxWebURL = 200
)

func isWeb(addr ma.Multiaddr) bool { return has(addr, ma.P_WS) }

// WebAddr returns where a browser dials the member that serves the page at a URL.
func WebAddr(page string) (ma.Multiaddr, error) {
	malformed := fmt.Errorf("%.200q is not the address of a page, such as https://chat.example/", page)
	u, err := url.Parse(page)
	if err != nil || len(page) > maxWebURL || u.Hostname() == "" || u.User != nil || strings.ContainsFunc(page, unfitForURL) {
		return nil, malformed
	}
	scheme, known := map[string]struct{ port, layers string }{"http": {"80", "/ws"}, "https": {"443", "/tls/ws"}}[u.Scheme]
	text := fmt.Sprintf("/%s/%s/tcp/%s%s", familyOf(u.Hostname()), u.Hostname(), cmp.Or(u.Port(), scheme.port), scheme.layers)
	if folder := strings.Trim(u.Path, "/"); folder != "" {
		text += "/http-path/" + url.QueryEscape(folder)
	}
	addr, err := ma.NewMultiaddr(text)
	if err != nil || !known {
		return nil, malformed
	}
	return addr, nil
}

// A member's URL is printed in others' terminals and has a fragment put after it.
func unfitForURL(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("#?\"'`<>\\$", r) }

func familyOf(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		return "ip4"
	} else if err == nil {
		return "ip6"
	}
	return "dns"
}

// SocketURL is the inverse of WebAddr, as far as the WebSocket.
func SocketURL(addr ma.Multiaddr) string {
	u := url.URL{Scheme: "ws", Path: "/" + SocketPath}
	for i, c := range addr {
		switch {
		case i == 0:
			u.Host = c.Value()
		case c.Code() == ma.P_TCP:
			u.Host = net.JoinHostPort(u.Host, c.Value())
		case c.Code() == ma.P_TLS:
			u.Scheme = "wss"
		case c.Code() == ma.P_HTTP_PATH:
			u.Path = "/" + string(c.RawValue()) + u.Path
		}
	}
	return u.String()
}
