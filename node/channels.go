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
	"idrelay/chain/seal"
	"idrelay/eventstore"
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
	if keep := g.names.Channel(g.log.View(), name).KeepMs; keep > 0 {
		return Channel{name, Live, int64(keep)}
	}
	return Channel{name, Durable, 0}
}

// Channels returns the default channel and those that have been given a mode. Any other is durable.
func (g *Group) Channels() []Channel {
	channels := []Channel{g.Channel(DefaultChannel)}
	for _, set := range g.names.Channels(g.log.View()) {
		if name := set.Spellings[0]; !names.Same(name, DefaultChannel) {
			channels = append(channels, g.Channel(name))
		}
	}
	slices.SortFunc(channels[1:], func(a, b Channel) int { return cmp.Compare(a.Name, b.Name) })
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
	subjects, err := g.subjectsOf(ctx, c.Name)
	for i := 0; i < len(subjects) && err == nil; i++ {
		err = g.set(ctx, group.ChannelKeep(subjects[i]), uint64(c.KeepMs))
	}
	return err
}

// subjectsOf returns what to set for a channel: each spelling or alias that has a setting, or an old one could outweigh the new.
func (g *Group) subjectsOf(ctx context.Context, channel string) (subjects []string, err error) {
	set, own := g.names.Channel(g.log.View(), channel), g.spelling(channel)
	if !g.Encrypted() {
		if subjects = set.Spellings; !slices.Contains(subjects, own) {
			subjects = slices.Concat(subjects, []string{own})
		}
		return subjects, nil
	}
	self, hasOwn := g.state().Member(g.node.ID()), false
	for _, alias := range set.Aliases {
		subjects, hasOwn = append(subjects, names.Subject(alias.Ref)), hasOwn || self != nil && alias.Tenure == self.ID && alias.Spelling == own
	}
	if hasOwn {
		return subjects, nil
	}
	// Only an alias in this node's own chain is sure to count wherever its setting does.
	alias, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) {
		_, refusal := v.State().Set(g.node.ID(), group.ChannelKeep(""), 0)
		return chain.Draft{Kind: seal.KindChannel, Channel: own}, refusal
	})
	if err != nil {
		return nil, err
	}
	return append(subjects, names.Subject(alias.Ref())), nil
}

// goesLive reports whether a message travels as a frame. Kinds that must be durable never do.
func (g *Group) goesLive(d chain.Draft) bool {
	return g.Channel(d.Channel).Mode == Live && d.Expires == 0 && audit.HoldsMessages(session.Header{Kind: d.Kind})
}
