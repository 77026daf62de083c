package node

import (
	"context"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

const (
	// A joiner gives the reach notes routeTime to show a reader, and a reader welcomeTime to act.
	routeTime   = time.Second
	welcomeTime = 15 * time.Second
	// mostWaitingShown is how many people the warnings name.
	mostWaitingShown = 8
)

// A waitError is eventstore.ErrWaiting, with the cause.
type waitError string

func (e waitError) Error() string { return string(e) }
func (waitError) Unwrap() error   { return eventstore.ErrWaiting }

// IsBridge reports whether this node is a member of an encrypted group that carries its messages, and can never read them.
func (g *Group) IsBridge() bool {
	own := g.state().Member(g.node.ID())
	return own != nil && own.Role == group.Bridge && g.IsMember()
}

// Unreadable returns nil if Read gives all the messages that have reached this node. Otherwise it says why
// not, and what ends that: the node is a bridge, or it waits for a welcome, for an approval or for a key.
func (g *Group) Unreadable() error {
	view := g.log.View()
	if g.IsBridge() {
		return eventstore.ErrBridge
	} else if err := g.ownWait(view); err != nil || !g.IsMember() {
		return err
	}
	n, err := view.Unopened()
	if err != nil || n == 0 {
		return err
	}
	if missed := g.waits.Missed(view, personOf(view, g.node.ID())); len(missed) > 0 {
		return fmt.Errorf("some messages of the private channel %q were written while you were shut out; "+
			"its maker can let you read them with [Group.AddToChannel]", g.addressOf(missed[0]))
	}
	subject := fmt.Sprint(n, " messages wait")
	if n == 1 {
		subject = "1 message waits"
	}
	return fmt.Errorf("%s for a key, which comes by itself once a reader who has it is online; keep this node running", subject)
}

// addressOf returns that of a private channel.
func (g *Group) addressOf(c chain.Circle) string {
	atlas, _ := g.rooms.Atlas() // a store that cannot be read has a warning of its own
	return atlas.Address(atlas.Room(c, ""))
}

func (g *Group) ownWait(view *eventstore.View) error {
	if p := personOf(view, g.node.ID()); p != nil {
		if wait := g.waits.Of(view, p, g.node.config.Now()); wait != nil {
			return waitError("this node " + wait.String())
		}
	}
	return nil
}

func waitWarnings(g *Group, view *eventstore.View) (warnings []string) {
	state := view.State().People()
	if state == nil || !g.IsMember() {
		return nil
	}
	if err := g.Unreadable(); err != nil && !g.IsBridge() {
		warnings = append(warnings, err.Error())
	}
	self, waiting := personOf(view, g.node.ID()), 0
	for _, p := range state.People() {
		if wait := g.waits.Of(view, p, g.node.config.Now()); p != self && wait != nil && wait.Cause != "" {
			if waiting++; waiting <= mostWaitingShown {
				warnings = append(warnings, fmt.Sprintf("%q %v, or run [Group.Remove for %s]", g.names.Roster(view.State()).Label(wait.Device), wait, wait.Device))
			}
		}
		for _, c := range g.waits.Missed(view, p) {
			if p != self && state.Maker(c) == self && len(warnings) < mostWaitingShown {
				warnings = append(warnings, fmt.Sprintf("%q cannot read what was written in your private channel %q while they were shut out; [Group.AddToChannel] lets them",
					g.names.Roster(view.State()).Label(p.Lead().Key), g.addressOf(c)))
			}
		}
	}
	if waiting > mostWaitingShown {
		warnings = append(warnings, fmt.Sprintf("%d more people wait for approval; see [Group.Members]", waiting-mostWaitingShown))
	}
	return warnings
}

// awaitWelcome returns once a newcomer reads all that it holds, or has no reason to expect that soon.
func awaitWelcome(ctx context.Context, g *Group) {
	if !g.Encrypted() {
		return
	}
	routed, late := time.After(routeTime), time.After(welcomeTime)
	for ctx.Err() == nil {
		changed, view := g.Changed(), g.log.View()
		self := personOf(view, g.node.ID())
		if self == nil || g.IsBridge() || g.Unreadable() == nil || routed == nil && !reachesReader(g) {
			return
		}
		if wait := g.waits.Of(view, self, g.node.config.Now()); wait != nil && wait.Cause != "" {
			return
		}
		select {
		case <-changed:
		case <-view.Replaced():
		case <-routed:
			routed = nil
		case <-late:
			return
		case <-ctx.Done():
		}
	}
}

func reachesReader(g *Group) bool {
	for member := range g.mesh.Routes() {
		if member != g.node.ID() && g.state().May(member, group.Read) {
			return true
		}
	}
	return false
}
