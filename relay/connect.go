package relay

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
)

const (
	// A member that is dialled waits a second, then opens each group that it shares with the dialler.
	// It may first have to finish a dial of its own, to an old address.
	firstGroupTime = 15 * time.Second
	nextGroupTime  = 2 * time.Second
)

// dialAddress connects to a node that the user has named.
func (h *Host) dialAddress(ctx context.Context, address string) (*p2p.Pin, p2p.Conn, error) {
	target, err := h.p2p.Locate(ctx, strings.TrimSpace(address))
	switch {
	case err != nil:
		return nil, nil, err
	case h.pin != nil:
		return nil, nil, errPrivate
	case target.Key == h.self:
		return nil, nil, errors.New("that is this node's own address; copy one from [Node.Status] on the other node")
	}
	conn, err := h.p2p.Dial(ctx, target.Key, []ma.Multiaddr{target.Addr})
	if errors.Is(err, p2p.ErrOtherNode) {
		return nil, nil, fmt.Errorf("%w at %s; copy the address again from [Node.Status] there", err, target.Addr)
	} else if err != nil {
		return nil, nil, fmt.Errorf("that node does not answer at %s; check that it is running, and that the port is open", target.Addr)
	}
	return target, conn, nil
}

// Connect dials a member at an address, remembers that, and returns the groups in which the two have
// a route and this node has caught up. It says nothing of groups in which it does not count that member.
// The member itself brings up any that this node has lost, as it does for whoever it counts.
func (h *Host) Connect(ctx context.Context, address string, progress func(done, total uint64)) (chain.Key, []*Group, error) {
	began := time.Now()
	member, conn, err := h.dialAddress(ctx, address)
	if err != nil {
		return chain.Key{}, nil, err
	}
	defer h.p2p.Hold(conn)()
	// cursors holds the shared groups, and how far each had come while it was catching up.
	cursors := map[*Group]uint64{}
	for news := time.Now(); pause(ctx, progressEvery); {
		var ready []*Group
		for _, g := range h.Groups() {
			cursor, known := cursors[g]
			if !g.may(group.Carry, member.Key, h.self) {
				continue
			} else if !known {
				if err := g.remember(member); err != nil {
					return member.Key, nil, err
				}
			}
			if known && g.topology.routed(member.Key) && g.syncer.syncedSince(began) {
				ready = append(ready, g)
			} else if now := g.log.View().Cursor(); now != cursor {
				cursors[g], news = now, time.Now()
			}
			if done, total := g.Progress(); total > 0 && progress != nil {
				progress(done, total)
			}
		}
		if quiet := time.Since(news); quiet > firstGroupTime || quiet > nextGroupTime && len(ready) > 0 && len(ready) == len(cursors) {
			return member.Key, ready, nil
		}
	}
	return member.Key, nil, context.Cause(ctx)
}

// remember keeps a member's address, and compares digests so that it shows when this node has caught up.
func (g *Group) remember(member *p2p.Pin) error {
	g.dialler.tell(func(p *dial.Planner) { p.Add(member.Key, time.Now()).Found(member.Addr) })
	g.links.sendDigests(true)
	return g.dialler.saveBook()
}
