package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/node/internal/audit"
	"idrelay/node/internal/live"
	"idrelay/node/internal/names"
	"idrelay/session"
)

// DefaultKeep is how long audit blobs are kept unless a channel says otherwise.
const DefaultKeep = live.DefaultKeep

const maxKeep = 36500 * 24 * time.Hour

// A Mode says how a channel's messages are sent and kept.
type Mode string

// The modes.
const (
	// Durable messages are each signed, and kept for ever. Every channel begins so.
	Durable Mode = "durable"
	// Live messages are frames of a session, and its audit blobs keep them for a while.
	Live Mode = "live"
)

// A Channel is a channel's policy.
type Channel struct {
	Name string `json:"name"`
	Mode Mode   `json:"mode"`
	// KeepMs is 0 for a durable channel.
	KeepMs int64 `json:"keep_ms"`
}

// Channel returns a channel's policy. Names that differ only in Unicode form, or in
// the spaces around them, are one channel. If their settings differ, the shortest time to keep holds.
func (g *Group) Channel(name string) Channel {
	if keep := g.names.Channel(g.state(), name).KeepMs; keep > 0 {
		return Channel{name, Live, int64(keep)}
	}
	return Channel{name, Durable, 0}
}

// Channels returns the default channel and those that have been given a mode. Any other is durable.
func (g *Group) Channels() []Channel {
	channels := []Channel{g.Channel(DefaultChannel)}
	state := g.state()
	for _, name := range state.Channels() {
		if !names.Same(name, DefaultChannel) && name == g.names.Channel(state, name).Spellings[0] {
			channels = append(channels, g.Channel(name))
		}
	}
	return channels
}

// SetChannel changes how a channel's later messages are sent; earlier ones stay
// as they are. A live channel's KeepMs of 0 means DefaultKeep. The founder and admins can.
func (g *Group) SetChannel(ctx context.Context, c Channel) error {
	switch {
	case c.Mode != Durable && c.Mode != Live:
		return fmt.Errorf("a channel's mode is %s or %s", Durable, Live)
	case c.KeepMs < 0 || c.Mode == Durable && c.KeepMs != 0:
		return errors.New("a durable channel keeps its messages for ever; only a live one has a time to keep them")
	case c.KeepMs > maxKeep.Milliseconds():
		return errors.New("a live channel keeps its messages for at most 36500d; make it durable to keep them for ever")
	case c.Mode == Live:
		c.KeepMs = cmp.Or(c.KeepMs, DefaultKeep.Milliseconds())
	}
	c.Name = cmp.Or(c.Name, DefaultChannel)
	if err := (chain.Draft{Kind: DefaultKind, Channel: c.Name}).Check(); err != nil {
		return err
	}
	// Each spelling that has a setting gets the new one, or an old one could outweigh it.
	spellings := g.names.Channel(g.state(), c.Name).Spellings
	if own := g.spelling(c.Name); !slices.Contains(spellings, own) {
		spellings = slices.Concat(spellings, []string{own})
	}
	for _, name := range spellings {
		if err := g.set(ctx, group.ChannelKeep(name), uint64(c.KeepMs)); err != nil {
			return err
		}
	}
	return nil
}

// goesLive reports whether a message travels as a frame. Kinds that must be durable never do.
func (g *Group) goesLive(d chain.Draft) bool {
	return g.Channel(d.Channel).Mode == Live && d.Expires == 0 && audit.HoldsMessages(session.Header{Kind: d.Kind})
}
