// Package edge makes a node a complete Quickring v1 hub for WebSocket clients.
//
// One node alone is a hub, and several in a group are one hub with no centre.
// Accounts are durable events, so a device can move between an account's hosts
// with the token it has. A publish is an event that expires after seven days.
// Presence travels between hosts on streams, and is never stored in the history.
//
// A [Hub] is an http.Handler. [Admin] manages accounts, with or without one, and
// [Messages] lets an app read what clients publish.
//
// With [idrelay/node], this package is the API for apps, and later releases only add to it.
package edge

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"

	"idrelay/node"
)

// Path is where a hub serves its WebSocket.
const Path = "/v1"

const attachSpacing = time.Second

// Options describe a hub.
type Options struct {
	// URL is where clients reach the hub, such as wss://example.org/v1. Pairing codes carry it.
	URL string
	// Group names the group to serve, and is remembered. Empty means the group that was served
	// last, or else the node's only one, the only one with accounts, or the first that it enters.
	Group string
	// Unlimited lifts the rates, the counts of subscriptions and pair sessions, and abuse detection.
	Unlimited bool
	// AddressHeader names the header in which a trusted reverse proxy gives the
	// client's address, such as X-Forwarded-For or Forwarded. Its last value is used.
	AddressHeader string
	// CheckSignatures makes a hello whose device_key_signature is wrong count as a wrong token. Otherwise that is only counted.
	CheckSignatures bool
	// Version names the hub's build to clients, for display.
	Version string
	// Now replaces the clock that stamps messages.
	Now    func() time.Time
	Logger *slog.Logger
}

// A Hub serves Quickring clients from one node.
type Hub struct {
	node    *node.Node
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup
	abuse   *abuseWatch

	attaching sync.Mutex
	service   *service
	// groupless says that the node was in no group at the last look.
	groupless bool

	mu          sync.Mutex
	connections int
	strangers   map[netip.Prefix]int
	waiting     list.List // of the strangers, oldest first
	drops       map[string]uint64
}

// New starts a hub. It serves a group that the node founds or joins later, if it has none yet.
func New(n *node.Node, options Options) (*Hub, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.AddressHeader = strings.TrimSuffix(strings.TrimSpace(options.AddressHeader), ":")
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	h := &Hub{
		node: n, options: options, abuse: newAbuseWatch(),
		strangers: map[netip.Prefix]int{}, drops: map[string]uint64{},
	}
	if g, err := chooseGroup(n, ""); err == nil && options.Group == "" {
		if err := checkChoice(n, g); err != nil {
			return nil, err
		}
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	if _, err := h.attach(); err != nil && !errors.Is(err, node.ErrNotFound) && !errors.Is(err, node.ErrNotMember) {
		h.cancel()
		return nil, err
	}
	h.tasks.Go(h.keepAttached)
	return h, nil
}

// attach returns the service for the hub's group, starting it if need be.
func (h *Hub) attach() (*service, error) {
	h.attaching.Lock()
	defer h.attaching.Unlock()
	if h.service != nil && mayHost(h.service.group) {
		return h.service, nil
	}
	if h.service != nil {
		h.service.stop()
		h.service = nil
	}
	g, err := h.choose()
	switch {
	case err != nil:
	case h.ctx.Err() != nil:
		err = node.ErrClosed
	case !mayHost(g):
		err = node.ErrNotMember
	default:
		unsaved := remember(h.node, g)
		if unsaved == nil && h.options.Group != "" {
			unsaved = confirm(g)
		}
		if unsaved != nil {
			h.options.Logger.Warn("the edge cannot remember its group", "error", unsaved)
		}
		h.service, err = startService(h, g)
	}
	return h.service, err
}

func (h *Hub) choose() (*node.Group, error) {
	g, err := chooseGroup(h.node, h.options.Group)
	if err != nil && h.groupless && h.options.Group == "" { // it may have entered several since
		if first := firstEntered(h.ctx, h.node); first != nil {
			g, err = first, nil
		}
	}
	h.groupless = errors.Is(err, node.ErrNotFound) || g != nil && !mayHost(g)
	return g, err
}

func (h *Hub) keepAttached() {
	for {
		// While a group is served, only a change to it can call for another.
		var changed <-chan struct{}
		retry := time.After(attachSpacing)
		if s, _ := h.attach(); s != nil {
			if changed = s.group.Changed(); mayHost(s.group) {
				retry = nil
			}
		}
		select {
		case <-changed:
		case <-retry:
		case <-h.ctx.Done():
			return
		}
	}
}

// Group returns the group that the hub serves, or nil while it has none.
func (h *Hub) Group() *node.Group {
	if s, _ := h.attach(); s != nil {
		return s.group
	}
	return nil
}

// CheckChoice returns why [New] would have to be told which group to serve, or nil. That is so when the
// group was founded for the first account, was never named in [Options], and the node has founded another since.
func (h *Hub) CheckChoice() error {
	if g := h.Group(); g != nil && h.options.Group == "" {
		return checkChoice(h.node, g)
	}
	return nil
}

func (h *Hub) dropped(reason string) (times uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drops[reason]++
	return h.drops[reason]
}

// Stats returns the number of open connections, and how many requests and connections were turned away, by reason.
// The reason edge_address_unknown counts connections that were served, but whose AddressHeader held no address.
// And edge_hello_signature counts wrong signatures in hellos, whether or not those were served.
func (h *Hub) Stats() (connections int, drops map[string]uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.connections, maps.Clone(h.drops)
}

// Close ends every connection. Close the hub before its node.
func (h *Hub) Close() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.tasks.Wait()
	h.attaching.Lock()
	defer h.attaching.Unlock()
	if h.service != nil {
		h.service.stop()
		h.service = nil
	}
}
