package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/eventstore/bell"
	"idrelay/node/internal/home"
	"idrelay/node/internal/keeper"
	"idrelay/node/internal/marks"
	"idrelay/relay"
)

const (
	anyInterface = ":0"
	usualPort    = 7420
)

// PrivacyOff is the Config.PrivacyRelay that ends privacy mode.
const PrivacyOff = "off"

// A Config says how to run a node. Only Home is required.
type Config struct {
	// Home is the directory for the node's key and store. It is made on first use.
	Home string
	// Name is what other members see. It is remembered; the default is the host name.
	Name string
	// Listen holds HOST:PORT pairs, each used for QUIC and TCP. Port 0 picks a
	// port and keeps to it across restarts. The default is all interfaces, on
	// port 7420 if that is free.
	Listen []string
	// NoListen makes a node that only dials out.
	NoListen bool
	// Announce holds the HOST:PORT pairs at which others reach the node, where
	// those differ from Listen. The hosts may be DNS names.
	Announce []string
	// MDNS finds members on the local network, and makes this node known there.
	MDNS bool
	// PortMap asks the router, by UPnP or NAT-PMP, to forward the node's port.
	PortMap bool
	// PrivacyRelay is the multiaddr, ending in /p2p/ID, of a member that has agreed
	// to hide this node's address. The node then listens nowhere and talks only to
	// that member, whatever the fields above say. It is remembered until it is PrivacyOff.
	PrivacyRelay string
	// ServePrivacyRelay agrees to be such a member for others.
	ServePrivacyRelay bool
	// KeepFiles is how many bytes of others' files the node fetches unasked, in all its groups together, so that
	// members who are never online at once still get them. The oldest make way. It is remembered until it is KeepNoFiles.
	KeepFiles int64
	// WebURL is where browsers find the page that this node serves with package web. Members put it in their links.
	WebURL string
	// Allow, if set, limits whom the node connects to directly. It reaches
	// everyone else through bridges.
	Allow func(MemberID) bool
	// Now replaces the clock that stamps events and expires payloads.
	Now func() time.Time
	// Logger receives the node's log, which never holds a secret or a payload.
	Logger *slog.Logger

	listenUDP  func(*net.UDPAddr) (net.PacketConn, error)
	freeSpace  func() (uint64, error)
	auditQuota uint64
}

// A Node is one member: a key, a store and a place on the network. It can be in many groups.
type Node struct {
	lifetime
	// erased is rung when a body is to be deleted at once.
	erased bell.Bell
	config Config
	home   *home.Home
	store  *eventstore.Store
	host   *relay.Host
	stock  *keeper.Stock
	close  func() error
	// founding keeps two groups from being given one name at once.
	founding *semaphore.Weighted
	// name is empty unless the owner has chosen one.
	name     atomic.Pointer[string]
	renaming sync.Mutex

	mu     sync.Mutex
	groups map[ID]*Group
	// grown is closed and replaced when a group is added.
	grown chan struct{}
	drops map[string]uint64
}

// Open starts the node in config.Home. It finds its groups and their members
// again by itself, and contacts nobody else.
func Open(config Config) (*Node, error) {
	if config.Home == "" {
		return nil, errors.New("Config.Home is required")
	}
	if config.Name != "" {
		if err := group.CheckName(config.Name); err != nil {
			return nil, err
		}
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	n := &Node{config: config, founding: semaphore.NewWeighted(1), groups: map[ID]*Group{}, grown: make(chan struct{}), drops: map[string]uint64{}}
	var err error
	if n.home, err = home.Open(config.Home); err != nil {
		return nil, err
	}
	n.ctx, n.cancel = context.WithCancelCause(context.Background())
	n.close = sync.OnceValue(func() error { return errors.Join(n.stop(), n.home.Close()) })
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.stop(), n.home.Discard(), n.home.Close())
	}
	return n, nil
}

func (n *Node) start() (err error) {
	if err := n.settlePrivacy(); err != nil {
		return err
	}
	settings := n.home.Settings()
	n.name.Store(new(cmp.Or(n.config.Name, settings.Name)))
	if n.config.PrivacyRelay == PrivacyOff {
		settings.PrivacyRelay = ""
	}
	if n.config.KeepFiles != 0 {
		settings.KeepFiles = uint64(max(n.config.KeepFiles, 0))
	}
	n.stock = keeper.NewStock(settings.KeepFiles)
	options := marks.Options()
	options.Now, options.Dropped, options.FreeSpace, options.Logger = n.config.Now, n.dropped, n.config.freeSpace, n.config.Logger
	n.erased = bell.New()
	options.Erased = n.erased.Ring
	if n.store, err = eventstore.Open(n.home.Path("store"), n.home.Signer, options); err != nil {
		return err
	}
	listen := n.config.Listen
	if n.config.NoListen {
		listen = nil
	} else if len(listen) == 0 {
		listen = []string{anyInterface}
		settings.Ports[anyInterface] = cmp.Or(settings.Ports[anyInterface], usualPort)
	}
	n.host, err = relay.Open(relay.Config{
		Signer: n.home.Signer, Store: n.store, Listen: listen, Ports: settings.Ports, Announce: n.config.Announce,
		MDNS: n.config.MDNS, PortMap: n.config.PortMap, PrivacyRelay: settings.PrivacyRelay, ServePrivacyRelay: n.config.ServePrivacyRelay,
		WebURL: n.config.WebURL, Allow: n.config.Allow, ListenUDP: n.config.listenUDP,
		Newcomer: n.newcomer, AdoptRecovery: func(r people.Recovery) error { return n.adoptRecovery(r, false) },
		OnGroup: n.adopt, OnForget: n.disown, Forgotten: settings.Forgotten, SaveForgotten: n.saveForgotten,
		Dropped: n.dropped, Now: n.config.Now, Logger: n.config.Logger,
	})
	if err != nil {
		return err
	}
	n.spawn(n.keepCompacting)
	return n.home.ChangeSettings(func(s *home.Settings) {
		s.Name, s.PrivacyRelay, s.KeepFiles, s.Ports = *n.name.Load(), settings.PrivacyRelay, settings.KeepFiles, settings.Ports
	})
}

// settlePrivacy saves a new relay before anything else can fail, so that no later start is public by accident.
func (n *Node) settlePrivacy() error {
	address := n.config.PrivacyRelay
	if address == "" || address == PrivacyOff {
		return nil
	}
	if err := relay.CheckPrivacyRelay(address); err != nil {
		return err
	}
	return n.home.ChangeSettings(func(s *home.Settings) { s.PrivacyRelay = address })
}

// ID returns the node's identity.
func (n *Node) ID() MemberID { return n.home.Signer.Key() }

// Name returns the name that the node gives itself.
func (n *Node) Name() string {
	if name := *n.name.Load(); name != "" {
		return name
	}
	if host, _ := os.Hostname(); group.CheckName(host) == nil {
		return host
	}
	return "unnamed"
}

// Home returns the node's directory.
func (n *Node) Home() string { return n.home.Dir }

func (n *Node) dropped(reason string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drops[reason]++
}

// Drops returns how many messages, events and streams the node has let go of
// since it started, by reason.
func (n *Node) Drops() map[string]uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.drops)
}

func (n *Node) allGroups() []*Group {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.groups))
}

// Close stops the node. What it has just written gets a moment to reach a neighbour.
func (n *Node) Close() error { return n.close() }

// Closed returns a channel that is closed when Close begins.
func (n *Node) Closed() <-chan struct{} { return n.ctx.Done() }

func (n *Node) stop() (err error) {
	n.mu.Lock()
	n.cancel(ErrClosed)
	n.mu.Unlock()
	n.tasks.Wait()
	for _, g := range n.allGroups() {
		g.calls.Close()
	}
	if n.host != nil {
		err = n.host.Close()
	}
	for _, g := range n.allGroups() { // only now, since the host hands over what was written last
		g.delivery.close()
	}
	if n.store != nil {
		err = errors.Join(err, n.store.Close())
	}
	return err
}
