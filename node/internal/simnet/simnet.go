// Package simnet is a network for tests, with partitions, loss and delay. No
// packet leaves the process, and it runs on the clock of a testing/synctest bubble.
package simnet

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/marcopolo/simnet"
)

const queuedPackets = 4096

// A Network carries packets between the endpoints that listen on it.
type Network struct {
	mu        sync.Mutex
	random    *rand.Rand
	endpoints map[netip.AddrPort]*endpoint
	passes    func(from, to netip.Addr) bool
	latency   time.Duration
	loss      float64
	// A throttled endpoint takes bitRate, and what would wait longer than buffer is lost.
	bitRate    int
	buffer     time.Duration
	sent       map[netip.Addr]int
	renumbered map[netip.Addr]netip.Addr
}

// New returns a network on which everything arrives, after 5 ms.
func New(seed uint64) *Network {
	return &Network{
		random: rand.New(rand.NewPCG(seed, 0)), latency: 5 * time.Millisecond,
		endpoints: map[netip.AddrPort]*endpoint{}, sent: map[netip.Addr]int{}, renumbered: map[netip.Addr]netip.Addr{},
	}
}

// Route sets which packets get through. Nil lets all of them.
func (n *Network) Route(passes func(from, to netip.Addr) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.passes = passes
}

// Degrade sets the delay of every packet, and the share that is lost.
func (n *Network) Degrade(latency time.Duration, loss float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.latency, n.loss = latency, loss
}

// Throttle limits what each socket receives, behind a queue that holds so long. A rate of 0 lifts the limit.
func (n *Network) Throttle(bitsPerSecond int, buffer time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.bitRate, n.buffer = bitsPerSecond, buffer
}

// Renumber gives a running host another address, as joining another network
// does. Its sockets stay as they are, and what is sent to the old address is lost.
func (n *Network) Renumber(host, to netip.Addr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.renumbered[host] = to
	for addr, e := range n.endpoints {
		if addr.Addr() == host {
			delete(n.endpoints, addr)
			n.endpoints[netip.AddrPortFrom(to, addr.Port())] = e
		}
	}
}

// Sent returns how many bytes a host has sent.
func (n *Network) Sent(host netip.Addr) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sent[host]
}

type timedPacket struct {
	*simnet.Packet
	due time.Time
}

type endpoint struct {
	*simnet.SimConn
	network *Network
	addr    netip.AddrPort
	queue   chan timedPacket
	closed  chan struct{}
	close   func()
	// free is when a throttled line has delivered all that it holds.
	free time.Time
	// size is that of the packet being written, which does not tell.
	writing sync.Mutex
	size    int
}

func addrOf(addr net.Addr) netip.AddrPort {
	at := addr.(*net.UDPAddr).AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
}

// Host returns the function by which a host with this address opens its sockets.
func (n *Network) Host(ip netip.Addr) func(*net.UDPAddr) (net.PacketConn, error) {
	return func(wanted *net.UDPAddr) (net.PacketConn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		addr := netip.AddrPortFrom(ip, uint16(wanted.Port))
		if wanted.Port == 0 {
			addr = netip.AddrPortFrom(ip, uint16(20000+n.random.IntN(40000)))
		}
		e := &endpoint{
			SimConn: simnet.NewBlockingSimConn(net.UDPAddrFromAddrPort(addr)), network: n, addr: addr,
			queue: make(chan timedPacket, queuedPackets), closed: make(chan struct{}),
		}
		e.close = sync.OnceFunc(func() { close(e.closed) })
		e.SetUpPacketReceiver(uplink{e})
		n.endpoints[addr] = e
		go e.deliver()
		return e, nil
	}
}

type uplink struct{ *endpoint }

func (u uplink) RecvPacket(p *simnet.Packet) { u.network.carry(p, u.size) }

func (n *Network) carry(p *simnet.Packet, size int) {
	from, to := addrOf(p.From), addrOf(p.To)
	n.mu.Lock()
	defer n.mu.Unlock()
	if now, moved := n.renumbered[from.Addr()]; moved {
		p.From = net.UDPAddrFromAddrPort(netip.AddrPortFrom(now, from.Port()))
	}
	if e := n.endpoints[to]; e != nil && (n.passes == nil || n.passes(from.Addr(), to.Addr())) && n.random.Float64() >= n.loss {
		wait := max(time.Until(e.free), 0)
		if n.bitRate > 0 && wait > n.buffer {
			return
		} else if n.bitRate > 0 {
			wait += time.Duration(8*size) * time.Second / time.Duration(n.bitRate)
			e.free = time.Now().Add(wait)
		}
		select {
		case e.queue <- timedPacket{p, time.Now().Add(wait + n.latency)}:
		default:
		}
	}
}

func (e *endpoint) WriteTo(p []byte, to net.Addr) (int, error) {
	e.network.mu.Lock()
	e.network.sent[e.addr.Addr()] += len(p)
	e.network.mu.Unlock()
	e.writing.Lock()
	defer e.writing.Unlock()
	e.size = len(p)
	return e.SimConn.WriteTo(p, to)
}

func (e *endpoint) deliver() {
	for {
		select {
		case p := <-e.queue:
			time.Sleep(time.Until(p.due))
			e.RecvPacket(p.Packet)
		case <-e.closed:
			return
		}
	}
}

func (e *endpoint) Close() error {
	e.close()
	return e.SimConn.Close()
}
