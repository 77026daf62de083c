package p2p

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-libp2p/core/network"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-netroute"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	routerPatience = 2 * time.Second
	mappingRenewal = time.Minute
	// mappingSeconds outlasts two renewals that fail.
	mappingSeconds = 200
)

// A portMapper tells libp2p at which outside address each listener is reached.
// Announced addresses pass through it too, or AutoNAT would never test them.
//
// It speaks NAT-PMP itself, and leaves only UPnP to libp2p, whose NAT-PMP finds
// no gateway on Linux and ignores the port that the router grants.
type portMapper struct {
	announced []ma.Multiaddr
	ctx       context.Context
	cancel    context.CancelFunc
	renewing  sync.WaitGroup

	mu      sync.Mutex
	granted map[port]grant
	upnp    basichost.NATManager
}

type port struct {
	protocol string
	number   int
}

type grant struct {
	ip     net.IP
	number int
}

func newPortMapper(announced []ma.Multiaddr) *portMapper {
	m := &portMapper{announced: announced}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// portOf returns the port of a listener that a router could forward to.
func portOf(listener ma.Multiaddr) (p port, ok bool) {
	if len(listener) < 2 || listener[0].Code() != ma.P_IP4 || manet.IsIPLoopback(listener) {
		return p, false
	}
	number, err := strconv.Atoi(listener[1].Value())
	return port{listener[1].Protocol().Name, number}, err == nil
}

func (m *portMapper) GetMapping(listener ma.Multiaddr) ma.Multiaddr {
	inside, ok := portOf(listener)
	if !ok {
		return nil
	}
	if i := slices.IndexFunc(m.announced, func(a ma.Multiaddr) bool { return has(a, ma.P_IP4) && IsQUIC(a) == IsQUIC(listener) }); i >= 0 {
		return m.announced[i]
	}
	m.mu.Lock()
	outside, granted := m.granted[inside]
	upnp := m.upnp
	m.mu.Unlock()
	if addrs, err := multiaddrs(outside.ip.String(), outside.number); granted && err == nil {
		return addrs[slices.IndexFunc(addrs, func(a ma.Multiaddr) bool { return IsQUIC(a) == IsQUIC(listener) })]
	}
	if upnp != nil {
		return upnp.GetMapping(listener)
	}
	return nil
}

func (m *portMapper) HasDiscoveredNAT() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.granted) > 0 || m.upnp != nil && m.upnp.HasDiscoveredNAT()
}

func (m *portMapper) Close() error {
	m.cancel()
	m.renewing.Wait()
	return nil
}

// keepMapped asks afresh each time, since the router may have restarted or the machine moved.
func (m *portMapper) keepMapped(listeners network.Network) {
	renew, ports := time.NewTicker(mappingRenewal), listeners.ListenAddresses()
	defer renew.Stop()
	for {
		granted := m.askRouter(ports, mappingSeconds)
		m.mu.Lock()
		m.granted = granted
		m.mu.Unlock()
		if !m.HasDiscoveredNAT() {
			m.replaceUPnP(basichost.NewNATManager(listeners)) // each looks only once
		}
		select {
		case <-renew.C:
		case <-m.ctx.Done():
			if m.replaceUPnP(nil); len(granted) > 0 {
				m.askRouter(ports, 0)
			}
			return
		}
	}
}

func (m *portMapper) replaceUPnP(next basichost.NATManager) {
	m.mu.Lock()
	old := m.upnp
	m.upnp = next
	m.mu.Unlock()
	if old != nil {
		_ = old.Close() // it reports nothing
	}
}

// askRouter maps ports by NAT-PMP, or with 0 seconds gives them back.
func (m *portMapper) askRouter(listeners []ma.Multiaddr, seconds int) map[port]grant {
	gateway, err := defaultGateway()
	if err != nil {
		return nil
	}
	router := natpmp.NewClientWithTimeout(gateway, routerPatience)
	outside, err := router.GetExternalAddress()
	if err != nil {
		return nil
	}
	granted := map[port]grant{}
	for _, listener := range listeners {
		inside, ok := portOf(listener)
		if !ok {
			continue
		}
		wish := inside.number
		if earlier, ok := m.granted[inside]; ok { // only this goroutine writes it
			wish = earlier.number
		}
		if seconds == 0 {
			wish = 0
		}
		if mapping, err := router.AddPortMapping(inside.protocol, inside.number, wish, seconds); err == nil {
			granted[inside] = grant{outside.ExternalIPAddress[:], int(mapping.MappedExternalPort)}
		}
	}
	return granted
}

func defaultGateway() (gateway net.IP, err error) {
	table, err := netroute.New()
	if err == nil {
		// Only looked up in the routing table. No network uses it, so the default route answers.
		_, gateway, _, err = table.Route(net.IPv4(192, 0, 2, 1))
	}
	if err == nil && gateway == nil {
		err = errors.New("there is no gateway")
	}
	return gateway, err
}

// PortMapped reports whether a router has answered a request to forward ports.
func (h *Host) PortMapped() bool { return h.mapper.HasDiscoveredNAT() }
