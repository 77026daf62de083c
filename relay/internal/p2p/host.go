//go:build !js

package p2p

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"math/big"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"
	"go.uber.org/fx"
)

// A Host is a libp2p host that knows its peers by key.
type Host struct {
	host.Host
	holds

	noise     *noise.Transport
	browsers  *browsers
	options   Options
	announced []ma.Multiaddr
	gater     *gater
	room      room
	mapper    *portMapper
	addresses addressWatch
	leaveLAN  func()

	// serving is held across calls into libp2p, so no callback may take it.
	serving  sync.Mutex
	circuits *relay.Relay
	closed   bool
}

// New starts a host. It dials nobody by itself.
func New(options Options) (_ *Host, err error) {
	h := &Host{options: options, gater: newGater(options), holds: newHolds(), browsers: newBrowsers()}
	if h.announced, err = parseEndpoints(options.Announce); err != nil {
		return nil, err
	}
	h.mapper = newPortMapper(h.announced)
	seed, key := options.Signer.Seed(), options.Signer.Key()
	identity, err := crypto.UnmarshalEd25519PrivateKey(append(seed[:], key[:]...))
	if err != nil {
		return nil, err
	}
	if h.noise, err = noise.New(noise.ID, identity, nil); err != nil {
		return nil, err
	}
	resources, err := newResourceManager(&h.room)
	if err != nil {
		return nil, err
	}
	h.Host, err = libp2p.New(
		libp2p.Identity(identity), libp2p.NoListenAddrs, libp2p.UserAgent("idrelay"), h.transports(),
		libp2p.ConnectionGater(h.gater), libp2p.ResourceManager(resources), libp2p.ConnectionManager(keepAll{}),
		libp2p.SwarmOpts(swarm.WithDialRanker(quicFirst)), libp2p.UDPBlackHoleSuccessCounter(nil), libp2p.IPv6BlackHoleSuccessCounter(nil),
		libp2p.DisableMetrics(), libp2p.Ping(false), h.traversal(), options.Pin.options(),
		libp2p.AddrsFactory(func(own []ma.Multiaddr) []ma.Multiaddr {
			return slices.Concat(slices.DeleteFunc(own, forBrowsers.Equal), h.announced)
		}))
	if err != nil {
		return nil, err
	}
	h.Network().Notify(&network.NotifyBundle{
		ConnectedF:    func(_ network.Network, c Conn) { h.connected(c) },
		DisconnectedF: func(_ network.Network, c Conn) { h.disconnected(c) },
	})
	for _, endpoint := range options.Listen {
		if err := h.listen(endpoint); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	if options.Browsers {
		if err := h.Network().Listen(forBrowsers); err != nil {
			return nil, errors.Join(err, h.Close())
		}
	}
	if err := h.followMoves(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) transports() libp2p.Option {
	// libp2p's certificates begin an hour ago, which would shut out a peer whose clock is wrong.
	timeless := p2ptls.WithCertTemplate(&x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{SerialNumber: "1"},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	})
	options := []libp2p.Option{
		libp2p.Transport(libp2pquic.NewTransport, libp2pquic.WithTLSIdentityOption(timeless)),
		libp2p.Security(noise.ID, noise.New), libp2p.Muxer(yamux.ID, slowYamux()),
		libp2p.WithFxOption(fx.Invoke(widenQUIC)), libp2p.Transport(h.browsers.transport),
	}
	if h.options.ListenUDP != nil {
		return libp2p.ChainOptions(append(options, packetsThrough(h.options.ListenUDP))...)
	}
	// With port reuse a second node would silently share a port that is taken.
	return libp2p.ChainOptions(append(options, libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()))...)
}

func packetsThrough(listen func(*net.UDPAddr) (net.PacketConn, error)) libp2p.Option {
	return libp2p.QUICReuse(
		func(life fx.Lifecycle, reset quic.StatelessResetKey, token quic.TokenGeneratorKey, options ...quicreuse.Option) (*quicreuse.ConnManager, error) {
			manager, err := quicreuse.NewConnManager(reset, token, options...)
			if err == nil {
				life.Append(fx.StopHook(manager.Close))
			}
			return manager, err
		},
		quicreuse.OverrideListenUDP(func(_ string, addr *net.UDPAddr) (net.PacketConn, error) { return listen(addr) }),
		quicreuse.OverrideSourceIPSelector(func() (quicreuse.SourceIPSelector, error) { return nil, errors.ErrUnsupported }))
}

func newResourceManager(r *room) (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:      rcmgr.ResourceLimits{Conns: 1024, ConnsInbound: 768, Streams: 16384, Memory: 512 << 20},
		Transient:   rcmgr.ResourceLimits{ConnsInbound: 128, StreamsInbound: 2048},
		PeerDefault: rcmgr.ResourceLimits{Conns: 16, StreamsInbound: peerStreams, Memory: 96 << 20},
	}
	// A household or an office has many members behind one address.
	const perAddress = 64
	r.Limiter, r.links = rcmgr.NewFixedLimiter(limits.Build(rcmgr.InfiniteLimits)), map[peer.ID]int{}
	return rcmgr.NewResourceManager(r, rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: perAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: perAddress}}),
		rcmgr.WithConnRateLimiters(connectionRate(perAddress)))
}
