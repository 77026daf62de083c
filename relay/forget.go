package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

const (
	// maxForgotten is how many of the groups that it forgot last a host turns away.
	maxForgotten = 256
	// farewellTime is long enough for a member who must dial this node to have tried.
	farewellTime = longestBackoff
)

// farewellKey holds the leaves that this node had written when a member last said that it had left.
var farewellKey = []byte("relay/farewell")

var errStillMember = errors.New("this node is a member of the group")

func (g *Group) ownLeaves() (records []byte) {
	_, events := g.state().Verdict(g.host.self)
	for _, e := range events {
		if e.Author == g.host.self && e.Kind == group.Leave().Kind {
			records = chain.Append(records, e)
		}
	}
	return records
}

// leaveUnheard reports whether this node has left, and none of the members that remain has confirmed it.
func (g *Group) leaveUnheard() bool {
	if g.Ended() != group.ReasonLeft || g.state().Size() == 0 {
		return false
	}
	confirmed, _ := g.log.Get(farewellKey)
	return !bytes.Equal(confirmed, g.ownLeaves())
}

// Farewell gives a leave that no member has confirmed up to 10 s to reach one. It reports whether
// members may still count this node: for want of that leave, or because its join never finished.
func (g *Group) Farewell(ctx context.Context) (counted bool) {
	if g.Ended() == "" {
		join, _ := g.log.Get(joinKey)
		return join != nil
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	if g.leaveUnheard() {
		g.moved()
	}
	for {
		changed := g.Changed()
		if !g.leaveUnheard() {
			return false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return true
		case <-g.ctx.Done():
			return true
		}
	}
}

// Forget stops a group that this node is not a member of, and deletes it from the store.
// Members cannot bring it back, as they do for a node that has lost its store; only Join or Group does.
func (h *Host) Forget(g *Group) (bytesFreed uint64, err error) {
	if !h.enter() {
		return 0, eventstore.ErrClosed
	}
	defer h.exit()
	h.opening.Lock()
	defer h.opening.Unlock()
	switch {
	case h.tagged(g.tag) != g:
		return 0, errors.New("the group has been forgotten already")
	case g.counts(h.self) && g.Ended() == "":
		return 0, errStillMember
	}
	// Saved first: after a crash the group is either still in the store, or turned away.
	tags := slices.Concat(h.config.Forgotten, []chain.ID{g.tag})
	if err := h.setForgotten(tags[max(len(tags)-maxForgotten, 0):]); err != nil {
		return 0, err
	}
	if h.config.OnForget != nil {
		h.config.OnForget(g)
	}
	g.end()
	g.tasks.Wait()
	h.mu.Lock()
	delete(h.groups, g.tag)
	h.mu.Unlock()
	g.announce()

	if bytesFreed, err = h.config.Store.Forget(g.log.ID()); err != nil {
		return 0, fmt.Errorf("the group has stopped, but not all of it is deleted: %w; restart the node, and forget it again if it is still there", err)
	}
	return bytesFreed, nil
}

// setForgotten needs h.opening to be held.
func (h *Host) setForgotten(tags []chain.ID) error {
	if slices.Equal(tags, h.config.Forgotten) {
		return nil
	}
	if h.config.SaveForgotten != nil {
		if err := h.config.SaveForgotten(tags); err != nil {
			return err
		}
	}
	h.config.Forgotten = tags
	return nil
}
