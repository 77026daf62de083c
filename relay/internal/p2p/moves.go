//go:build !js

package p2p

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	// addressCheck is how often the machine's addresses are looked at. Asking works
	// alike on every system, and costs less than the heartbeats of a few links.
	addressCheck = time.Second
	// staleTime outlasts libp2p's own list of them, which may be over a minute old.
	staleTime = 2 * time.Minute
)

// An addressWatch knows the machine's addresses, and which of them each connection uses.
type addressWatch struct {
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex
	current []ma.Multiaddr
	lost    map[netip.Addr]time.Time
	sources map[network.Conn]netip.Addr
	next    chan struct{}
}

// followMoves makes the host act on each change of the machine's addresses, and keeps its ports mapped.
func (h *Host) followMoves() error {
	if h.options.ListenUDP != nil {
		return nil // a simulated host has none of the machine's addresses
	}
	// The host's owner already listens for this event, which libp2p would send late.
	events, err := h.EventBus().Emitter(new(event.EvtLocalAddressesUpdated))
	if err != nil {
		return err
	}
	tell := func() { _ = events.Emit(event.EvtLocalAddressesUpdated{}) }
	ctx, cancel := context.WithCancel(context.Background())
	w := &h.addresses
	w.stop, w.lost, w.sources = cancel, map[netip.Addr]time.Time{}, map[network.Conn]netip.Addr{}
	w.look()
	h.Network().Notify(&network.NotifyBundle{ConnectedF: w.connected, DisconnectedF: w.disconnected})
	w.watching.Go(func() {
		defer func() { _ = events.Close() }()
		var mapping sync.WaitGroup
		defer mapping.Wait()
		if h.options.PortMap && h.CanPunch() {
			mapping.Go(func() { h.mapper.keepMapped(ctx, h.Network().ListenAddresses, w.changed, tell) })
		}
		w.run(ctx, tell)
	})
	return nil
}

func (w *addressWatch) run(ctx context.Context, tell func()) {
	check := time.NewTicker(addressCheck)
	defer check.Stop()
	for {
		select {
		case <-check.C:
		case <-ctx.Done():
			return
		}
		if dead, moved := w.look(); moved {
			for _, conn := range dead {
				_ = conn.Close() // or it would be used until it had been silent for long
			}
			tell()
		}
	}
}

func (w *addressWatch) close() {
	if w.stop != nil {
		w.stop()
		w.watching.Wait()
	}
}

// look records the machine's addresses, and returns the connections from those that it has lost.
func (w *addressWatch) look() (dead []network.Conn, moved bool) {
	addrs, err := manet.InterfaceMultiaddrs()
	addrs = ma.Unique(slices.DeleteFunc(addrs, manet.IsIP6LinkLocal))
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || slices.EqualFunc(addrs, w.current, ma.Multiaddr.Equal) {
		return nil, false
	}
	for _, addr := range w.current {
		w.lost[ipOf(addr)] = time.Now()
	}
	for _, addr := range addrs {
		delete(w.lost, ipOf(addr))
	}
	for conn, source := range w.sources {
		if _, gone := w.lost[source]; gone {
			dead = append(dead, conn)
		}
	}
	maps.DeleteFunc(w.lost, func(_ netip.Addr, when time.Time) bool { return time.Since(when) > staleTime })
	if w.current = addrs; w.next != nil {
		close(w.next)
		w.next = nil
	}
	return dead, true
}

// changed returns a channel that is closed at the next change.
func (w *addressWatch) changed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil {
		w.next = make(chan struct{})
	}
	return w.next
}

// resolve puts the machine's addresses in place of "any interface".
func (w *addressWatch) resolve(listeners []ma.Multiaddr) []ma.Multiaddr {
	w.mu.Lock()
	current := w.current
	w.mu.Unlock()
	var all []ma.Multiaddr
	for _, listener := range listeners {
		resolved, _ := manet.ResolveUnspecifiedAddress(listener, current) // it fails if there are none of that family
		all = append(all, resolved...)
	}
	return all
}

// stale reports whether an address is one that the machine has lately lost.
func (w *addressWatch) stale(addr ma.Multiaddr) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	when, gone := w.lost[ipOf(addr)]
	return gone && time.Since(when) <= staleTime
}

func (w *addressWatch) connected(_ network.Network, conn network.Conn) {
	if !Direct(conn.RemoteMultiaddr()) {
		return
	}
	source := ipOf(conn.LocalMultiaddr())
	if source.IsUnspecified() { // QUIC's socket serves all interfaces
		source = sourceFor(ipOf(conn.RemoteMultiaddr()))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sources[conn] = source
}

func (w *addressWatch) disconnected(_ network.Network, conn network.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.sources, conn)
}

func ipOf(addr ma.Multiaddr) netip.Addr {
	ip, _ := manet.ToIP(addr)
	parsed, _ := netip.AddrFromSlice(ip)
	return parsed.Unmap()
}

// sourceFor returns the address from which the system would send to another, if any. It sends nothing.
func sourceFor(remote netip.Addr) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(remote, 9)))
	if err != nil {
		return netip.Addr{}
	}
	defer func() { _ = conn.Close() }()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}
