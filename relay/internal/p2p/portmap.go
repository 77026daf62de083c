//go:build !js

package p2p

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// uplinkCheck is how often the default route is looked at, which can change while the addresses do not.
const uplinkCheck = 2 * time.Second

// A portMapper tells libp2p at which outside address each listener is reached.
// Announced addresses pass through it too, or AutoNAT would never test them.
type portMapper struct {
	announced []ma.Multiaddr

	// These are keepMapped's own.
	uplink uplink
	router router

	mu     sync.Mutex
	leases leases
}

func newPortMapper(announced []ma.Multiaddr) *portMapper { return &portMapper{announced: announced} }

// portOf returns the port of a listener that a router could forward to.
func portOf(listener ma.Multiaddr) (p port, ok bool) {
	if len(listener) < 2 || listener[0].Code() != ma.P_IP4 || manet.IsIPLoopback(listener) {
		return p, false
	}
	number, err := strconv.ParseUint(listener[1].Value(), 10, 16)
	return port{listener[1].Protocol().Name, uint16(number)}, err == nil
}

func (m *portMapper) GetMapping(listener ma.Multiaddr) ma.Multiaddr {
	inside, ok := portOf(listener)
	if !ok {
		return nil
	}
	if i := slices.IndexFunc(m.announced, func(a ma.Multiaddr) bool { return has(a, ma.P_IP4) && IsQUIC(a) == IsQUIC(listener) }); i >= 0 {
		return m.announced[i]
	}
	if outside, granted := m.standing()[inside]; granted {
		addrs, _ := multiaddrs(outside.Addr().String(), int(outside.Port())) // an IP address always has them
		return addrs[slices.IndexFunc(addrs, func(a ma.Multiaddr) bool { return IsQUIC(a) == IsQUIC(listener) })]
	}
	return nil
}

func (m *portMapper) HasDiscoveredNAT() bool { return len(m.standing()) > 0 }

// Close has nothing to do, since keepMapped ends with its context.
func (m *portMapper) Close() error { return nil }

// standing returns the outside address of each port that is forwarded now.
func (m *portMapper) standing() map[port]netip.AddrPort {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[port]netip.AddrPort{}
	for inside := range m.leases.held {
		if held, ok := m.leases.standing(inside, time.Now()); ok {
			all[inside] = held.outside
		}
	}
	return all
}

// keepMapped has the listeners' ports forwarded until ctx ends, and calls tell when their outside addresses change.
func (m *portMapper) keepMapped(ctx context.Context, listeners func() []ma.Multiaddr, moves func() <-chan struct{}, tell func()) {
	defer m.release(ctx)
	check, due := time.NewTicker(uplinkCheck), time.NewTimer(0)
	defer check.Stop()
	defer due.Stop()
	var told map[port]netip.AddrPort
	for moved := moves(); ctx.Err() == nil; {
		if now := currentUplink(); now != m.uplink {
			m.uplink, m.router = now, nil
			m.mu.Lock()
			m.leases.leave()
			m.mu.Unlock()
			due.Reset(0)
		}
		if now := m.standing(); !maps.Equal(now, told) {
			told = now
			tell()
		}
		select {
		case <-due.C:
			due.Reset(m.renew(ctx, listeners()))
		case <-moved:
			moved = moves()
			due.Reset(0)
		case <-check.C:
		case <-ctx.Done():
		}
	}
}

// renew makes one round of requests, and returns the time until the next.
func (m *portMapper) renew(ctx context.Context, listeners []ma.Multiaddr) time.Duration {
	var granted map[port]lease
	fault := errNoAnswer
	if m.router != nil {
		granted, fault = m.ask(ctx, m.router, listeners)
	}
	// NAT-PMP is always at one place, where UPnP comes back from a restart on another port.
	if _, fixed := m.router.(pmpRouter); len(granted) == 0 && (!fixed || !m.HasDiscoveredNAT()) {
		for r := range m.uplink.routers(ctx) {
			var err error
			if granted, err = m.ask(ctx, r, listeners); len(granted) > 0 {
				m.router, fault = r, err
				break
			} else if isRefusal(err) {
				fault = err
			}
		}
	}
	var protocol string
	if m.router != nil {
		protocol = m.router.protocol()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.leases.settle(protocol, granted, fault)
	return m.leases.wait(time.Now())
}

// ask returns what a router grants, and why that is not all.
func (m *portMapper) ask(ctx context.Context, r router, listeners []ma.Multiaddr) (granted map[port]lease, fault error) {
	ip, err := r.outsideIP(ctx)
	if err != nil {
		return nil, err
	} else if !ip.Is4() || !ip.IsGlobalUnicast() {
		return nil, refusal{errors.New("the router has no outside address")}
	}
	granted = map[port]lease{}
	for _, listener := range listeners {
		inside, ok := portOf(listener)
		if !ok || ctx.Err() != nil {
			continue
		}
		m.mu.Lock()
		wish := cmp.Or(m.leases.held[inside].outside.Port(), inside.number)
		m.mu.Unlock()
		asked := time.Now()
		if number, life, err := r.forward(ctx, inside, wish); err == nil {
			granted[inside] = lease{netip.AddrPortFrom(ip, number), life, asked.Add(life)}
		} else {
			fault = err
		}
	}
	return granted, fault
}

func (m *portMapper) release(ended context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), routerPatience)
	defer cancel()
	var releasing sync.WaitGroup
	for inside, outside := range m.standing() {
		releasing.Go(func() { m.router.release(ctx, inside, outside.Port()) })
	}
	releasing.Wait()
}

// Mapping returns how the request to forward ports stands.
func (h *Host) Mapping() Mapping {
	h.mapper.mu.Lock()
	defer h.mapper.mu.Unlock()
	return h.mapper.leases.report(time.Now())
}
