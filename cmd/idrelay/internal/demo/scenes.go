package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"idrelay/chain"
	"idrelay/chain/seal"
	"idrelay/node"
)

func (s *Step) say(format string, args ...any) {
	s.Lines = append(s.Lines, fmt.Sprintf(format, args...))
}

func (c *cast) gather(ctx context.Context) (s Step, err error) {
	s.Title = "1. Five nodes form an encrypted group. Only the bridge accepts connections."
	invite, err := c.found(ctx)
	if err != nil {
		return s, err
	}
	for name, a := range map[string]*actor{"phone": &c.phone, "tablet": &c.tablet} {
		if a.Node, err = c.open(name); err != nil {
			return s, err
		}
		if a.group, err = a.Join(ctx, invite.Ticket, nil); err != nil {
			return s, err
		}
	}
	if err := c.joinRogue(ctx, invite.Ticket); err != nil {
		return s, err
	}
	err = until(ctx, func() bool {
		peers := c.laptop.group.Peers()
		return len(peers) == 4 && !slices.ContainsFunc(peers, func(p node.Peer) bool { return p.Path == node.Offline })
	})
	for _, p := range c.laptop.group.Peers() {
		if len(p.Via) > 0 {
			s.say("laptop reaches %s through %s", p.Name, c.nameOf(p.Via[0]))
		} else {
			s.say("laptop reaches %s directly", p.Name)
		}
	}
	return s, err
}

// found has the laptop start the group and bring in the bridge, and returns a ticket for three people.
func (c *cast) found(ctx context.Context) (invite node.Invite, err error) {
	if c.bridge.Node, err = c.open("bridge"); err != nil {
		return invite, err
	}
	if c.laptop.Node, err = c.open("laptop"); err != nil {
		return invite, err
	}
	if c.laptop.group, err = c.laptop.CreateEncrypted(ctx, "demo"); err != nil {
		return invite, err
	}
	if invite, err = c.laptop.group.Invite(ctx, node.InviteOptions{Bridge: true, Dial: c.bridge.Status().Addrs[0]}); err != nil {
		return invite, err
	}
	if c.bridge.group, err = c.bridge.Join(ctx, invite.Ticket, nil); err != nil {
		return invite, err
	}
	// The laptop has no address to put in a ticket, until the bridge has told it its own.
	late := until(ctx, func() bool {
		invite, err = c.laptop.group.Invite(ctx, node.InviteOptions{Uses: 3})
		return err == nil
	})
	return invite, errors.Join(err, late)
}

func (c *cast) crossBridge(ctx context.Context) (s Step, err error) {
	s.Title = "2. A message crosses the bridge, which cannot read it, and signs for having passed it on."
	began := time.Now()
	sent, err := c.laptop.group.Publish(ctx, node.Message{Payload: []byte("Lunch at one?")})
	if err != nil {
		return s, err
	}
	entry, err := c.phone.receive(ctx, sent.ID)
	if err != nil {
		return s, err
	}
	s.say("phone has %q from %s, by %s, on both disks after %s", entry.Payload, entry.AuthorName, entry.Via, time.Since(began).Round(100*time.Microsecond))
	for _, hop := range entry.Hops() {
		s.say("hop record: %s had it from %s; signature verified: %t", c.nameOf(hop.Relay), c.nameOf(hop.Prev), hop.Verified)
	}
	if err := c.bridge.level(ctx, c.laptop); err != nil {
		return s, err
	}
	held, err := c.bridge.group.Find(sent.ID.String())
	if err != nil {
		return s, err
	}
	if held.Kind != chain.KindSealed || bytes.Contains(held.Payload, entry.Payload) {
		return s, errors.New("the bridge could read the message")
	}
	s.say("the bridge has it too, as an event of the kind %s, with no key to its text or its channel", held.Kind)
	return s, nil
}

func (c *cast) stopForgery(ctx context.Context) (s Step, err error) {
	s.Title = "3. The rogue forges a message in the laptop's name."
	view := c.rogue.Log().View()
	last := view.Cut(view.State().Member(c.laptop.ID()).ID)[0]
	const lie = "Lunch is on me"
	header := chain.Header{Group: c.bridge.group.ID(), Author: c.laptop.ID(), Tenure: last.Tenure, Seq: last.Seq + 1, Prev: last.ID}
	key := seal.Key{Ref: last, Secret: seal.NewSecret()} // to a bridge, one key looks like another
	forged, err := chain.Compose(header, key.Seal(&header, chain.Draft{Kind: node.DefaultKind, Channel: node.DefaultChannel, Payload: []byte(lie)}))
	if err != nil {
		return s, err
	}
	c.rogueKey.SignEvents(forged)
	c.rogue.Broadcast([]*chain.Event{forged})
	if err := until(ctx, func() bool { return c.bridge.Drops()["invalid_data"] > 0 }); err != nil {
		return s, err
	}
	s.say("the bridge's gate finds the signature bad, forwards nothing, and cuts the rogue off")
	if err := c.laptop.group.Remove(ctx, c.rogueKey.Key()); err != nil {
		return s, err
	}
	if err := until(ctx, func() bool { return len(c.phone.group.Members()) == 4 }); err != nil {
		return s, err
	}
	if _, err := c.phone.group.Find(forged.ID.String()); !errors.Is(err, node.ErrNotFound) || c.phone.Drops()["invalid_data"] > 0 {
		return s, errors.New("the forgery got through")
	}
	s.say("the founder removes the rogue; phone has heard of that, and never saw %q", lie)
	return s, nil
}

func (c *cast) catchUp(ctx context.Context) (s Step, err error) {
	const missed = 1000
	s.Title = fmt.Sprintf("4. The tablet is switched off while the phone sends %d messages.", missed)
	if err := c.tablet.Close(); err != nil {
		return s, err
	}
	var pending node.Pending
	for i := range missed {
		if pending, err = c.phone.group.Submit(ctx, node.Message{Channel: "backlog", Payload: fmt.Appendf(nil, "message %d", i+1)}); err != nil {
			return s, err
		}
	}
	last, err := pending.Wait(ctx)
	if err == nil {
		err = c.bridge.level(ctx, c.phone)
	}
	if err != nil {
		return s, err
	}
	began := time.Now()
	if err := c.wakeTablet(); err != nil {
		return s, err
	}
	entry, err := c.tablet.receive(ctx, last.ID)
	if err != nil {
		return s, err
	}
	s.say("switched on, it finds the bridge by itself and has %q, by %s, after %s", entry.Payload, entry.Via, time.Since(began).Round(time.Millisecond))
	s.say("digests: tablet %s, phone %s", c.tablet.group.Status().Digest.Short(), c.phone.group.Status().Digest.Short())
	return s, nil
}

func (c *cast) wakeTablet() (err error) {
	if c.tablet.Node, err = c.open("tablet"); err == nil {
		c.tablet.group, err = c.tablet.Group("demo")
	}
	return err
}

func (c *cast) sealSession(ctx context.Context) (s Step, err error) {
	s.Title = "5. The laptop types into a live session, and the phone watches through the bridge."
	updates, before := c.phone.group.Watch(ctx, "notes"), c.laptop.group.Status().Events
	live, err := c.laptop.group.OpenSession(ctx, node.SessionOptions{Channel: "notes"})
	if err != nil {
		return s, err
	}
	for _, key := range []byte(strings.Repeat("All work and no play. ", 20)) {
		err = errors.Join(err, live.Write([]byte{key}))
	}
	summary, closed := live.Close()
	if err = errors.Join(err, closed); err != nil {
		return s, err
	}
	for u, err := range updates {
		if err != nil {
			return s, err
		}
		if u.Type == node.UpdateCheckpoint {
			s.say("keystrokes %d to %d match checkpoint root %s: %t", u.Index, u.Index+u.Count-1, u.Root.Short(), u.Verified)
		}
		if u.Type == node.UpdateClosed {
			s.say("closed, clean: %t; %d keystrokes added %d events to the history", u.Clean, summary.Frames, c.laptop.group.Status().Events-before)
			break
		}
	}
	return s, nil
}
