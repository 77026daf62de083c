package node

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
	"idrelay/node/internal/names"
	"idrelay/session"
)

// DefaultKeep is how long audit blobs are kept unless a channel says otherwise.
const DefaultKeep = 90 * 24 * time.Hour

const (
	// channelIdle is how long a live channel's session stays open with nothing to send.
	channelIdle = time.Minute
	maxKeep     = 36500 * 24 * time.Hour

	domainMessage chain.Domain = "live-message"
)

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
	return g.Channel(d.Channel).Mode == Live && d.Expires == 0 && carriesMessages(session.Header{Kind: d.Kind})
}

// carriers holds the sessions that carry this node's messages on live channels, by channel and kind.
type carriers struct {
	lock *semaphore.Weighted
	open map[[2]string]*Session
}

func (g *Group) submitLive(ctx context.Context, d chain.Draft) (Pending, error) {
	if err := g.carriers.lock.Acquire(ctx, 1); err != nil {
		return Pending{}, err
	}
	defer g.carriers.lock.Release(1)
	key := [2]string{d.Channel, d.Kind}
	if s := g.carriers.open[key]; s != nil {
		if at, err := s.write(d.Payload); err == nil {
			return Pending{session: s, at: at}, nil
		}
	}
	for other, s := range g.carriers.open {
		if len(g.carriers.open) >= maxSessions/2 || s.sealed.Err() != nil {
			_, _ = s.Close() // its own messages' senders hear of a failure
			delete(g.carriers.open, other)
		}
	}
	s, err := g.openSession(ctx, SessionOptions{Channel: d.Channel, Audit: true, Window: 4 << 20}, d.Kind)
	if err != nil {
		return Pending{}, err
	}
	g.carriers.open[key] = s
	at, err := s.write(d.Payload)
	return Pending{session: s, at: at}, err
}

func messageID(session ID, index uint64) ID { return domainMessage.Hash(session[:], number(index)) }

// messageOrder puts a checkpoint's messages right after it. It has at most 65,536.
func messageOrder(checkpoint string, i uint64) string {
	return checkpoint + hex.EncodeToString(number(i)[6:])
}

// unfoldedBefore reports whether a checkpoint's messages have cursors below one, so that a reader may have seen them.
func unfoldedBefore(view *eventstore.View, c session.Checkpoint, cursor uint64) bool {
	id := messageID(c.Session, c.First)
	first, err := view.Find(id[:])
	return err == nil && first.Cursor < cursor
}

// eachMessage visits the messages that a live channel's checkpoint stands for.
// A retraction or a restoration of the checkpoint is one of each of them, under its one cursor.
func (g *Group) eachMessage(view *eventstore.View, sessions *openers, stored eventstore.Entry, base Entry, visit func(Entry) bool) bool {
	c, header, err := sessions.auditedBy(view, stored)
	if err != nil || !carriesMessages(header) || stored.Parts == 0 && !unfoldedBefore(view, c, stored.Cursor) {
		return true
	}
	_, frames, err := g.openAudit(stored.Event, &c)
	base.Kind, base.Files, base.Payload, base.Compacted = header.Kind, nil, nil, err != nil
	if expires := stored.Blobs[0].Expires; expires != 0 {
		base.Expires = time.UnixMilli(expires)
	}
	for i := stored.FirstPart; i < c.Count; i++ {
		e := base
		e.ID, e.Seq, e.Time = messageID(c.Session, c.First+i), c.First+i, time.UnixMilli(c.ToMs)
		if e.Order = messageOrder(base.Order, i); i == 0 {
			e.Time = time.UnixMilli(c.FromMs)
		}
		if stored.Parts > 0 {
			e.Cursor += i
		}
		if err == nil {
			e.Payload = frames[i]
		}
		if !visit(e) {
			return false
		}
	}
	return true
}
