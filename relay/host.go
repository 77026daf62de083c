package relay

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/eventstore"
	"idrelay/relay/internal/p2p"
)

const domainTag chain.Domain = "topic"

// A Config describes a Host. Signer and Store are required.
type Config struct {
	Signer *chain.Signer
	Store  *eventstore.Store
	// Listen holds HOST:PORT pairs, each for QUIC and TCP. An empty host means
	// all interfaces. With none, the host only dials.
	Listen []string
	// Ports holds the port to try first for each Listen entry with port 0. Open
	// puts there the ports that it picked.
	Ports map[string]int
	// Announce holds further HOST:PORT pairs at which others can reach the host.
	Announce []string
	// MDNS finds members on the local network, and PortMap asks the router to forward the port.
	MDNS, PortMap bool
	// PrivacyRelay is the multiaddr, ending in /p2p/ID, of the only member to talk
	// to. It overrides all of the above. ServePrivacyRelay agrees to be such a member.
	PrivacyRelay      string
	ServePrivacyRelay bool
	// WebURL is where browsers find this host's page, if it serves one. Their WebSockets go to Accept.
	WebURL string
	// Allow limits whom the host connects to directly.
	Allow func(chain.Key) bool
	// ListenUDP replaces the operating system's network, for simulations.
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)

	// Newcomer says who the host is to be in an encrypted group that it joins.
	Newcomer func(name string, bridge bool) (people.Newcomer, error)
	// AdoptRecovery makes the host a device of the person who has these words, or says why it cannot be one.
	AdoptRecovery func(people.Recovery) error
	// OnGroup hears of each group before it serves anyone.
	OnGroup func(*Group)
	// OnForget hears of each group that Forget is about to stop.
	OnForget func(*Group)
	// Forgotten holds what SaveForgotten was last given: the tags of the groups that members may not bring back.
	Forgotten     []chain.ID
	SaveForgotten func(tags []chain.ID) error
	// Dropped is told of each message or stream that is let go of, and why.
	Dropped func(reason string)
	// Now is the clock for claims and expiry. Timeouts do not use it.
	Now    func() time.Time
	Logger *slog.Logger
}

// A Host is one node on the network.
type Host struct {
	*scope
	config Config
	self   chain.Key
	p2p    *p2p.Host
	pin    *p2p.Pin // nil unless the host is private
	lanes  lanes
	// These bound the streams being served for peers who are in no group. Keys cost nothing, so addresses count too.
	strangers, strangersByAddress quota
	// slack counts the blocks that splices have read ahead.
	slack quota
	// fetches is for all groups, since they share the line.
	fetches crowd
	// parent holds the link tickets that this host has made.
	parent parent

	// opening is held while a group is taken up or forgotten, and guards config.Forgotten.
	opening sync.Mutex
	mu      sync.Mutex
	groups  map[chain.ID]*Group // by tag
	// consented is the connection on which a private host's relay agreed to be one.
	consented    p2p.Conn
	privacyFault error
}

// Open starts a host, and a Group for each log in the store.
func Open(config Config) (_ *Host, err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.Logger = slog.New(redactor{config.Logger.Handler()})
	if config.Dropped == nil {
		config.Dropped = func(string) {}
	}
	var pin *p2p.Pin
	if config.PrivacyRelay != "" {
		if pin, err = p2p.ParsePin(config.PrivacyRelay); err != nil {
			return nil, err
		}
		config.Listen, config.Announce, config.MDNS, config.PortMap, config.ServePrivacyRelay = nil, nil, false, false, false
	}
	if config.WebURL != "" {
		config.WebURL = strings.TrimSuffix(config.WebURL, "/") + "/"
		if err := CheckPage(config.WebURL); err != nil {
			return nil, err
		} else if pin != nil {
			return nil, errors.New("a node that hides its address cannot serve browsers")
		}
	}
	h := &Host{pin: pin, config: config, self: config.Signer.Key(), groups: map[chain.ID]*Group{}, strangers: quota{each: 4, all: 128}}
	h.strangersByAddress.each, h.strangersByAddress.all = 32, h.strangers.all
	h.slack.each, h.slack.all = neighbourSlack/blockSize, allSlack/blockSize
	h.lanes.takers, h.lanes.reading = map[laneKey]func([]byte){}, map[p2p.Datagrams]bool{}
	h.p2p, err = p2p.New(p2p.Options{
		Signer: config.Signer, Listen: config.Listen, Ports: config.Ports, Announce: config.Announce,
		Allow: config.Allow, ListenUDP: config.ListenUDP, PortMap: config.PortMap, Pin: pin, Browsers: config.WebURL != "",
		Together: h.sharesGroup,
	})
	if err != nil {
		return nil, err
	}
	h.scope = newScope(nil)
	if err := h.start(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Host) start() error {
	for _, log := range h.config.Store.Logs() {
		if _, err := h.Group(log.ID()); err != nil {
			return err
		}
	}
	watch, err := h.p2p.Serve(p2p.Handlers{Stream: h.handleStream, Connected: h.connected, Moved: h.moved})
	if err != nil {
		return err
	}
	h.spawn(func() { watch(h.ctx) })
	if h.config.MDNS {
		return h.p2p.Discover(h.foundOnLAN)
	}
	return nil
}

func (h *Host) moved() {
	for _, g := range h.Groups() {
		g.moved()
	}
}

func (h *Host) connected(conn p2p.Conn) {
	if peer := p2p.PeerOf(conn); p2p.Direct(conn.RemoteMultiaddr()) {
		h.spawn(func() {
			for _, g := range h.Groups() {
				g.dialler.connected(peer)
			}
		})
	}
}

// Group returns the host's presence in a group, starting one if there is none.
func (h *Host) Group(id chain.ID) (*Group, error) {
	h.opening.Lock()
	defer h.opening.Unlock()
	return h.takeUp(id)
}

// takeUp needs h.opening to be held.
func (h *Host) takeUp(id chain.ID) (*Group, error) {
	if g := h.tagged(tagOf(id)); g != nil {
		return g, nil
	}
	if err := h.setForgotten(slices.DeleteFunc(slices.Clone(h.config.Forgotten), func(tag chain.ID) bool { return tag == tagOf(id) })); err != nil {
		return nil, err
	}
	log, err := h.config.Store.Log(id)
	if err != nil {
		return nil, err
	}
	g, err := newGroup(h, log)
	if err != nil {
		return nil, err
	}
	if h.config.OnGroup != nil {
		h.config.OnGroup(g)
	}
	h.mu.Lock()
	h.groups[g.tag] = g
	h.mu.Unlock()
	g.start()
	return g, nil
}

// tagOf names a group on the wire without giving its ID away.
func tagOf(id chain.ID) chain.ID { return domainTag.Hash(id[:]) }

func (h *Host) tagged(tag chain.ID) *Group {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.groups[tag]
}

// Groups returns every group of the host.
func (h *Host) Groups() []*Group {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.groups))
}

// knows reports whether a peer is a member of any of the host's groups.
func (h *Host) knows(peer chain.Key) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, g := range h.groups {
		if g.may(group.Carry, peer) {
			return true
		}
	}
	return false
}

// Addrs returns the host's multiaddrs, each ending in its ID.
func (h *Host) Addrs() []string {
	addrs := []string{}
	for _, addr := range h.p2p.Advertised() {
		addrs = append(addrs, addr.String()+"/p2p/"+h.self.String())
	}
	return addrs
}

// punish cuts off a peer if err is a fault that no honest node could commit.
func (h *Host) punish(peer chain.Key, err error) {
	if errors.Is(err, chain.ErrMalformed) || errors.Is(err, chain.ErrSignature) {
		h.config.Logger.Warn("cut off a peer that sent invalid data", "peer", peer, "fault", err)
		h.config.Dropped("invalid_data")
		h.spawn(func() { h.p2p.Ban(peer) })
	}
}

// Close gives what was just written a moment to reach a neighbour, then stops
// the host. The store stays open.
func (h *Host) Close() error {
	ctx, cancel := context.WithTimeout(h.ctx, handOverTime)
	defer cancel()
	for _, g := range h.Groups() {
		g.HandOver(ctx)
	}
	for _, g := range h.Groups() {
		g.handOverBlob(ctx)
	}
	h.end()
	err := h.p2p.Close()
	h.tasks.Wait()
	return err
}
