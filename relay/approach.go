package relay

import (
	"context"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"idrelay/chain"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/ticket"
)

const (
	approachTime = time.Hour
	// approachSpacing is how soon a connection that was closed as unused is made again.
	approachSpacing = 250 * time.Millisecond
)

// Approach connects to a node that is about to join and cannot dial this one, as when
// the first public member joins a group behind NATs. Its join then uses that
// connection, which is kept up until there is a link, for an hour at most.
func (g *Group) Approach(ctx context.Context, address string) error {
	joiner, _, err := g.host.dialAddress(ctx, address)
	if err != nil {
		return err
	}
	addrs := []ma.Multiaddr{joiner.Addr}
	g.spawn(func() {
		ctx, cancel := context.WithTimeout(g.ctx, approachTime)
		defer cancel()
		for pause(ctx, approachSpacing) {
			if via, routed := g.Routes()[joiner.Key]; routed && len(via) == 0 {
				return
			}
			if _, err := g.host.p2p.Dial(ctx, joiner.Key, addrs); err != nil {
				pause(ctx, dial.LongestBackoff)
			}
		}
	})
	return nil
}

// reach connects to a ticket's contact. One with no address approaches this node, and its connection may be on its way.
func (h *Host) reach(ctx context.Context, tag chain.ID, c ticket.Contact) (p2p.Conn, error) {
	if len(c.Addrs) == 0 {
		waiting, cancel := context.WithTimeout(ctx, 8*approachSpacing)
		defer cancel()
		for h.p2p.Conn(c.Member) == nil {
			if !pause(waiting, approachSpacing/10) {
				break
			}
		}
	}
	return h.dial(ctx, tag, c.Member, p2p.DecodeAddrs(c.Addrs))
}
