// Package p2p makes the connections between members. On a machine it sets up libp2p: what it listens on, whom it
// may talk to, and for how long. In a browser it speaks libp2p's protocols over a WebSocket, with package leaf.
package p2p

import (
	"errors"
	"net"
	"net/netip"
	"time"

	"idrelay/chain"
)

const (
	// MaxLinks is how many groups may have a link to one peer.
	MaxLinks = 1024

	dialTimeout = 8 * time.Second
	banTime     = time.Minute
)

// Options describe a host. See relay.Config for their meaning.
type Options struct {
	Signer    *chain.Signer
	Listen    []string
	Ports     map[string]int
	Announce  []string
	Allow     func(chain.Key) bool
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	PortMap   bool
	// Browsers lets Accept take connections.
	Browsers bool
	// Pin, if set, is all that the host may talk to.
	Pin *Pin
	// Together reports whether two peers are in one group with the host.
	Together func(a, b chain.Key) bool
}

// Handlers hear what happens to a host. Connected runs under one of libp2p's locks, and so may wait for none of its caller's.
type Handlers struct {
	Stream    func(Conn, Stream)
	Connected func(Conn)
	// Moved hears that the host's addresses, or its network, have changed.
	Moved func()
}

// ProtocolID names every stream between members.
const ProtocolID = "/idrelay/1"

// A Mapping says how the request to forward ports stands.
type Mapping struct {
	// Protocol is NAT-PMP or UPnP, once a router on this network has granted a port.
	Protocol string
	// Outside is the address of a lease that stands, if any. It was granted for Life, of which Left remains.
	Outside    netip.AddrPort
	Life, Left time.Duration
	// Fault says why the latest request was not granted in full, and Refused that a router answered it.
	Fault   string
	Refused bool
	// Moved says that a mapping was left behind on another network, and none has replaced it.
	Moved bool
}

// ErrOtherNode is a dial's failure when the node at one of the addresses has another key.
var ErrOtherNode = errors.New("a node with another ID answers")
